"""From a context to the weighted graph whose edges attract."""

import copy
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from sharp.inputs.hashing import distinct_rows
from sharp.layout.affinities import edge_weights, squared_lengths, tapered_graph, tapered_width
from sharp.layout.attraction import Attraction
from sharp.layout.neighbours import blended, class_means
from sharp.live.following import Following
from sharp.live.metric import Metric
from sharp.randomness import seeded

MAX_EDGES = 2**24


class Graph:
    """Rows that the context can't tell apart are one node, so that nothing pushes them apart.

    Followers belong to their leaders' nodes. `clusters` matter only if `blend` isn't 0. Nothing is
    computed until it is asked for.
    """

    def __init__(
        self, metric: Metric, following: Following, clusters: Tensor | None, blend: float, size: int
    ) -> None:
        self.metric, self.following, self.clusters = metric, following, clusters
        self.blend, self.size = blend, size
        n_rows = min(len(metric.context.frame.ids), metric.context.settings.max_rows)
        if n_rows * tapered_width(size, n_rows) > MAX_EDGES:
            raise ValueError(
                f"{n_rows} rows with n_neighbors={size} make over {MAX_EDGES:,} edges, which is "
                "too many to steer. Lower n_neighbors or max_rows."
            )

    @cached_property
    def _nodes(self) -> tuple[Tensor, Tensor]:
        """Each node's input, and each leader's node."""
        inputs = self._inputs(self.metric.features_of(self.following.leaders), self.blend)
        # Rounded, because equal rows can leave a matrix product with different last digits.
        copies = distinct_rows(inputs.float().numpy())[1]
        return inputs[_first_rows(copies)], copies

    @property
    def nodes(self) -> Tensor:
        return self._nodes[0]

    @cached_property
    def copies(self) -> Tensor:
        """Each row's node."""
        return self._nodes[1][self.following.guides]

    def by_node(self, values: Tensor) -> Tensor:
        """From a value for each row, the mean of each node's leaders."""
        return class_means(values[self.following.leaders], self._nodes[1])

    def placed(self, nodes: Tensor) -> Tensor:
        """The rows' places, for nodes at these. Both are in the plot's units."""
        places = nodes.index_select(0, self.copies)
        return places if self.blend == 1 else places.add_(self.following.scatter)

    def unblended(self) -> Self:
        if self.clusters is None:
            return self
        return type(self)(self.metric, self.following, None, 0.0, self.size)

    def with_followers_at(self, layout: Tensor) -> Self:
        graph = copy.copy(self)
        graph.following = self.following.at(layout)
        return graph

    @cached_property
    def edges(self) -> tuple[Tensor, Tensor]:
        with seeded(self.metric.context.seed):
            return tapered_graph(self.nodes, self.size)

    @cached_property
    def attraction(self) -> Attraction:
        return Attraction(*self.edges)

    def weights_under(self, features: Tensor, blend: float) -> Tensor:
        """The weights that these same edges would have in a nearby context."""
        inputs, neighbours = self._inputs(features[self.following.leaders], blend), self.edges[0]
        nodes = inputs[_first_rows(self._nodes[1])]
        return edge_weights(neighbours, squared_lengths(nodes, neighbours))

    def _inputs(self, features: Tensor, blend: float) -> Tensor:
        if self.clusters is None:
            return features
        return blended(features, self.clusters[self.following.leaders], blend)


def _first_rows(copies: Tensor) -> Tensor:
    first = torch.full((int(copies.max()) + 1,), len(copies))
    return first.scatter_reduce_(0, copies, torch.arange(len(copies)), "amin")
