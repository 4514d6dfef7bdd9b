"""The weighted neighbour graph, which every stage of a fit and of live steering reads.

An edge's weight falls to zero at the rim of its neighbourhood. So the graph changes continuously
with the features: nothing jumps when one neighbour takes another's place.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from sharp.blocks import in_blocks
from sharp.data.groups import for_groups, group_means, members
from sharp.hardware import CPU, single_precision_pays
from sharp.kernels import Array, kernel
from sharp.neighbors.exact import nearest_others
from sharp.neighbors.inverted_file import approximate_nearest

TAPER = 1.5
"""The outer neighbours weigh little, so this many are taken for each that should count."""
EXACT_PAIRS = 12_000**2
"""Up to this many pairs of a query and a row, an exact search is about as quick as any."""


@dataclass(frozen=True)
class Graph:
    """Each row's neighbours, nearest first, and their squared distances. Both are (rows, width).

    A row that has too few neighbours fills up with edges to itself.
    """

    neighbours: Tensor
    lengths: Tensor

    @classmethod
    def of_ranks(cls, neighbours: Tensor) -> Self:
        """For neighbours that come only in an order. An edge to the row itself is the rim."""
        neighbours = torch.cat([neighbours, torch.arange(len(neighbours))[:, None]], dim=1)
        return cls(neighbours, torch.arange(neighbours.shape[1]).double().expand_as(neighbours))

    @property
    def weights(self) -> Tensor:
        """They sum to 1 for each row."""
        # Slightly past the last one, so that equally distant neighbours share the weight.
        slack = ((1 + 1e-6) * self.lengths.amax(1, keepdim=True) - self.lengths).add_(1e-300)
        return slack / slack.sum(1, keepdim=True)

    def narrowed(self, width: int) -> Self:
        return type(self)(self.neighbours[:, :width], self.lengths[:, :width])

    def thinned(self, width: int) -> Self:
        """With at most this many edges, at even ranks. They pull about as all of them would."""
        stride = -(-self.neighbours.shape[1] // width)
        kept = slice((self.neighbours.shape[1] - 1) % stride, None, stride)
        return type(self)(self.neighbours[:, kept], self.lengths[:, kept])

    def cut(self, clusters: Tensor) -> Self:
        """Without the edges from one cluster to another."""
        inside = clusters[self.neighbours] == clusters[:, None]
        own = torch.arange(len(clusters))[:, None]
        return type(self)(torch.where(inside, self.neighbours, own), self.lengths)


def graph_width(n_neighbors: int) -> int:
    return round(TAPER * n_neighbors) + 1


def knn_graph(
    features: Tensor, width: int, device: torch.device = CPU, asked: Tensor | None = None
) -> Graph:
    """The edges of every row, or of those `asked`."""
    asked = torch.arange(len(features)) if asked is None else asked
    # A search in float32 may misrank near ties, which would make the rim jump. So it finds more.
    found = _search(features, asked, min(width + 2, len(features) - 1), device)
    lengths, order = squared_lengths(features, found, asked).sort(dim=1)
    return Graph(found.gather(1, order), lengths).narrowed(width)


def graph_within(graph: Graph, features: Tensor, clusters: Tensor) -> Graph:
    """Each row's neighbours in its own cluster. Only rows with an edge to another are searched."""
    neighbours, lengths = graph.neighbours.clone(), graph.lengths.clone()
    mixed = (clusters[neighbours] != clusters[:, None]).any(1)

    def search(rows: Tensor) -> None:
        asked = mixed[rows].nonzero()[:, 0]
        own = knn_graph(features.index_select(0, rows), neighbours.shape[1], asked=asked)
        changed, width = rows[asked], own.neighbours.shape[1]
        neighbours[changed], lengths[changed] = changed[:, None], own.lengths[:, -1:]
        neighbours[changed, :width] = rows[own.neighbours]
        lengths[changed, :width] = own.lengths

    for_groups(search, [rows for rows in members(clusters).values() if mixed[rows].any()])
    return Graph(neighbours, lengths)


def blended_graph(
    graph: Graph, within: Graph, features: Tensor, clusters: Tensor, blend: float
) -> Graph:
    """The graph of [(1 − λ)x, λx̄], where x̄ is the mean of the row's cluster.

    Its edges are the shortest of those in `graph` and in `within`, so it needs no search.
    """
    both = Graph(*(torch.cat([getattr(within, it), getattr(graph, it)], 1) for it in vars(graph)))
    crossing = clusters[graph.neighbours] != clusters[:, None]
    real = torch.cat([within.neighbours != torch.arange(len(clusters))[:, None], crossing], 1)
    real[:, 0] |= len(clusters) == 1
    lengths = blended_lengths(both, features, clusters, blend).where(real, torch.inf)
    lengths, order = lengths.topk(graph.neighbours.shape[1], largest=False)
    return Graph(both.neighbours.gather(1, order), lengths)


def blended_lengths(graph: Graph, features: Tensor, clusters: Tensor, blend: float) -> Tensor:
    means = group_means(features, clusters)
    apart = torch.cdist(means, means, compute_mode="donot_use_mm_for_euclid_dist").square()
    between = apart[clusters[:, None], clusters[graph.neighbours]]
    return (1 - blend) ** 2 * graph.lengths + blend**2 * between


def squared_lengths(features: Tensor, neighbours: Tensor, starts: Tensor | None = None) -> Tensor:
    """Those of the edges from each row, or from each of `starts`."""
    starts = torch.arange(len(features)) if starts is None else starts
    points = features.contiguous().numpy()

    def measure(edges: Tensor) -> Tensor:
        return torch.from_numpy(_squared_lengths(points, edges.numpy()))

    edges = torch.cat([starts[:, None], neighbours], dim=1)
    return in_blocks(measure, edges, neighbours.shape[1] * features.shape[1] // 4 + 1)


@kernel
def _squared_lengths(points: Array, edges: Array) -> Array:
    """From the first of each row of `edges` to the others."""
    lengths = np.empty((len(edges), edges.shape[1] - 1), points.dtype)
    for row in range(len(edges)):
        for rank in range(1, edges.shape[1]):
            start, end, total = points[edges[row, 0]], points[edges[row, rank]], 0.0
            for axis in range(len(start)):
                total += (end[axis] - start[axis]) ** 2
            lengths[row, rank - 1] = total
    return lengths


def _search(features: Tensor, asked: Tensor, count: int, device: torch.device) -> Tensor:
    """Many rows are searched by cells, if a sample shows that this finds nearly all neighbours."""
    guess = None
    if len(asked) * len(features) > EXACT_PAIRS and device == CPU and single_precision_pays():
        guess = approximate_nearest(features, asked, count + 1)
    return nearest_others(features, count, device, asked=asked, guess=guess)
