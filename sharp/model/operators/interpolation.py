"""Placing a row among the prototypes that are nearest to it.

Each gets the weight (1 − q) / (q + softening)², where q is its squared distance over that of the
last. So the weights fade to 0 at the last one, which keeps the place continuous, and rise steeply
near a prototype, so that a training row lands at the place of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import embedding, pad

from sharp.blocks import in_blocks, product
from sharp.data.groups import members
from sharp.neighbors.distances import as_queries, as_references, least


@dataclass(frozen=True)
class InvertedFile:
    """A row searches only the candidates of its cell: `candidates[starts[c] : starts[c + 1]]`."""

    centres: Tensor
    starts: Tensor
    candidates: Tensor

    def __call__(self, queries: Tensor, references: Tensor, count: int) -> tuple[Tensor, Tensor]:
        if torch.compiler.is_exporting() or not queries.is_cpu:  # one large product suits both
            return _nearest(queries, references, count, self._barred_for)
        squares = queries.new_empty(len(queries), count)
        near, starts = torch.empty_like(squares, dtype=torch.long), self.starts.tolist()
        for cell, rows in members(self.cells(queries)).items():
            own = self.candidates[starts[cell] : starts[cell + 1]]
            squares[rows], found = _nearest(
                queries[rows], references.T.index_select(0, own).T, count
            )
            near[rows] = own[found].long()
        return squares, near

    def cells(self, queries: Tensor) -> Tensor:
        return least(product(queries, as_references(self.centres)), 1)[:, 0]

    def _barred_for(self, queries: Tensor) -> Tensor:
        return embedding(self.cells(queries), self._barred)

    @cached_property
    def _barred(self) -> Tensor:
        candidates, sizes = self.candidates.cpu().long(), self.starts.cpu().diff()
        barred = torch.ones(len(sizes), int(candidates.max()) + 1, dtype=torch.bool)
        barred[torch.repeat_interleave(sizes), candidates] = False
        return barred.to(self.centres.device)


@dataclass(frozen=True)
class KnnSearch:
    """Gives the nodes of each row's `k` nearest prototypes, and their weights: (rows, width).

    Attributes:
        prototypes: Their features, less `origin`.
        nodes: Each one's number among those of all clusters.
        scales: What each one's squared distances are multiplied by, so that hubs draw fewer rows.
        width: A cluster that has fewer prototypes fills up with weights of 0.
    """

    origin: Tensor
    prototypes: Tensor
    nodes: Tensor
    scales: Tensor
    index: InvertedFile | None
    k: int
    width: int
    softening: float

    def __call__(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        queries, spare = as_queries(rows - self.origin), (0, self.width - self.k)
        squares, near = (self.index or _nearest)(queries, self._references, self.k)
        shares = squares.clamp(min=0) / rims(squares, queries)
        weights = (1 - shares) / (shares + self.softening).square()
        return self.nodes[pad(near, spare)], pad(weights, spare)

    @cached_property
    def _references(self) -> Tensor:
        # Each prototype's numbers lie together, so that those of a cell are quick to gather.
        return (as_references(self.prototypes.double()) * self.scales).T.contiguous().T


def rims(squares: Tensor, queries: Tensor) -> Tensor:
    """Slightly past the last neighbour and past rounding, so that ties share the weight."""
    return 1.001 * squares.amax(1, keepdim=True).abs() + 1e-9 * queries[:, -2:-1] + 1e-30


@dataclass(frozen=True)
class ModalMean:
    """A weighted mean of the places of each row's `near` nodes, where most of the weight lies.

    A layout has tears, and the plain mean of their sides would lie on neither. In many dimensions
    nearly every row has some, so plain means would crowd into the middle of the shape.

    Attributes:
        reaches: For each cluster, the squared distance at which a node counts half.
    """

    places: Tensor
    reaches: Tensor
    sharpness: int

    def __call__(self, clusters: Tensor, near: Tensor, weights: Tensor) -> Tensor:
        def mean(clusters: Tensor, near: Tensor, weights: Tensor) -> Tensor:
            # Rows run along the last axis, where sums over neighbours and coordinates are quickest.
            found = embedding(near, self.places).permute(2, 1, 0).contiguous()
            own, reach = weights.T.contiguous(), self.reaches[clusters]
            apart = (found[:, None] - found[:, :, None]).square_().sum(0)
            support = (own / apart.add_(reach)).sum(1)
            backed = own * (support / support.amax(0)) ** self.sharpness
            mode = (backed * found).sum(1) / backed.sum(0)
            damped = own / (found - mode[:, None]).square_().sum(0).add_(reach)
            return ((damped * found).sum(1) / damped.sum(0)).T

        width = near.shape[1] ** 2 * self.places.shape[1]
        return in_blocks(mean, (clusters, near, weights), width)


def _nearest(
    queries: Tensor,
    references: Tensor,
    count: int,
    barred: Callable[[Tensor], Tensor] | None = None,
) -> tuple[Tensor, Tensor]:
    def search(block: Tensor) -> Tensor:
        squares = product(block, references)
        if barred:
            squares = squares.masked_fill_(barred(block), 1e300)
        near = least(squares, count)
        return torch.stack([squares.gather(1, near), near.double()], dim=1)

    found = in_blocks(search, queries, references.shape[1])
    return found[:, 0], found[:, 1].long()
