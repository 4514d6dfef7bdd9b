"""How the rows are tied to the nodes that move in the plain layout, and those to each other."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from torch import Tensor

from sharp.data.groups import group_means
from sharp.layout.cost import Cost
from sharp.live.following import Attachment, Following
from sharp.methods.nodes import Partition
from sharp.methods.transport.engine import merged_nodes, plain_cost
from sharp.neighbors.graph import Graph


@dataclass(frozen=True, eq=False)
class Coupling:
    """Nothing is computed until it is asked for."""

    partition: Partition
    blend: float
    following: Following
    attachment: Attachment

    @classmethod
    def of(cls, partition: Partition, blend: float, clusters: Tensor, layout: Tensor) -> Self:
        """For rows that are in these clusters, and whose sample is at its places in this layout."""
        following, nodes = Following(partition, clusters), partition.nodes
        attachment = following.attached(layout[nodes.rows][nodes.copies])
        return cls(partition, blend, following, attachment)

    @cached_property
    def copies(self) -> Tensor:
        """Each row's node."""
        return self._sampled[self.attachment.guides]

    @property
    def edges(self) -> Graph:
        return self._terms[0]

    @property
    def cost(self) -> Cost:
        return self._terms[1]

    def by_node(self, values: Tensor) -> Tensor:
        """From a value for each row, the mean of each node's sampled rows."""
        return group_means(values[self.partition.nodes.sampled], self._sampled)

    def placed(self, nodes: Tensor) -> Tensor:
        """The rows' places, for nodes at these."""
        places = nodes.index_select(0, self.copies)
        return places if self.blend == 1 else places.add_(self.attachment.steps)

    def features(self) -> Tensor:
        return group_means(self.partition.nodes.features, merged_nodes(self.partition, self.blend))

    def with_followers_at(self, layout: Tensor) -> Self:
        sampled = layout[self.partition.nodes.sampled]
        return replace(self, attachment=self.attachment.at(layout, sampled))

    @cached_property
    def _sampled(self) -> Tensor:
        return merged_nodes(self.partition, self.blend)[self.partition.nodes.copies]

    @cached_property
    def _terms(self) -> tuple[Graph, Cost]:
        return plain_cost(self.partition, self.blend)
