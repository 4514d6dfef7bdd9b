"""From a context to the weighted graph whose edges attract."""

from functools import cached_property

import torch
from torch import Tensor

from sharp.inputs.hashing import distinct_rows
from sharp.layout.affinities import edge_weights, squared_lengths, tapered_graph, tapered_width
from sharp.layout.attraction import Attraction
from sharp.layout.neighbours import blended
from sharp.live.metric import Metric
from sharp.randomness import seeded

MAX_EDGES = 2**24


class Graph:
    """Rows that the context can't tell apart are one node, so that nothing pushes them apart.

    `clusters` matter only if `blend` isn't 0. Nothing is computed until it is asked for.
    """

    def __init__(self, metric: Metric, clusters: Tensor | None, blend: float, size: int) -> None:
        self.metric, self.clusters, self.blend, self.size = metric, clusters, blend, size
        n_rows = len(metric.context.frame.ids)
        if n_rows * tapered_width(size, n_rows) > MAX_EDGES:
            raise ValueError(
                f"{n_rows} rows with n_neighbors={size} make over {MAX_EDGES:,} edges, which is "
                "too many to steer. Lower n_neighbors, or take a sample of the rows."
            )

    def inputs(self, features: Tensor, blend: float) -> Tensor:
        return features if self.clusters is None else blended(features, self.clusters, blend)

    @cached_property
    def _nodes(self) -> tuple[Tensor, Tensor]:
        inputs = self.inputs(self.metric.features, self.blend)
        # Rounded, because equal rows can leave a matrix product with different last digits.
        copies = distinct_rows(inputs.float().numpy())[1]
        return inputs[_first_rows(copies)], copies

    @property
    def nodes(self) -> Tensor:
        return self._nodes[0]

    @property
    def copies(self) -> Tensor:
        """Each row's node."""
        return self._nodes[1]

    @cached_property
    def edges(self) -> tuple[Tensor, Tensor]:
        with seeded(self.metric.context.seed):
            return tapered_graph(self.nodes, self.size)

    @cached_property
    def attraction(self) -> Attraction:
        return Attraction(*self.edges)

    def weights_under(self, features: Tensor, blend: float) -> Tensor:
        """The weights that these same edges would have in a nearby context."""
        nodes, neighbours = self.inputs(features, blend)[_first_rows(self.copies)], self.edges[0]
        return edge_weights(neighbours, squared_lengths(nodes, neighbours))


def _first_rows(copies: Tensor) -> Tensor:
    first = torch.full((int(copies.max()) + 1,), len(copies))
    return first.scatter_reduce_(0, copies, torch.arange(len(copies)), "amin")
