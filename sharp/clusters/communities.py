"""Automatic clusters: communities of the neighbour graph, kept apart only by a real gap.

Community detection cuts up anything, a single blob too. So communities that touch are joined
again unless the density of the data has a valley between them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from sharp.clusters.gaps import has_gap, is_buried, is_remote, sides_of_chasm
from sharp.clusters.group import Group, Numbers, groups_of
from sharp.clusters.louvain import between_groups, louvain
from sharp.clusters.valleys import LEAST_ISLAND
from sharp.data.levels import MixedTable
from sharp.neighbors.graph import Graph
from sharp.threads import one_thread

NEIGHBOURS = 10
"""Clusters are found and predicted with this many, so that `n_neighbors` doesn't shift them."""
LONG_SQUARE = 10.0
"""Times the squared distance of a row's fourth neighbour. A longer edge leaves a tiny cluster."""
FINENESS = 0.7
"""Louvain's own resolution. A higher one can part more, but leaves fewer rows for each test."""
SMALL_PIECE = 100
"""Below this many rows a valley is hard to see, so such a piece can't join two others together."""
TOUCHING_SHARE = 0.1
"""Groups touch if this share of one's outgoing edges ends in the other."""
LEAKS = {False: 0.15, True: 0.3}
"""The share of a group's edges that may leave it, by whether the columns are related. With more,
sparse noise would fall to pieces; with less, the topics of short texts would run together."""
BORDER = 0.02
"""Borders are redrawn where this share of a cluster's edges crosses. Less would take longer."""


class Cloud(NamedTuple):
    """The nodes to cluster.

    Attributes:
        copies: How many equal rows each stands for.
        related: Whether the table's columns have anything to do with each other.
        table: Their rows, if those hold more than numbers.
    """

    features: Tensor
    graph: Graph
    copies: Tensor
    related: bool = False
    table: MixedTable | None = None


@one_thread()
def natural_clusters(cloud: Cloud, resolution: float = 1.0) -> Tensor:
    """Each node's cluster."""
    groups = _Groups(cloud, resolution)
    waiting = set(groups.groups)
    while waiting and groups.counts[small := min(waiting, key=groups.counts.item)] < SMALL_PIECE:
        waiting.remove(small)
        if (host := next(groups.joined(small), None)) is not None:
            groups.merge(small, host)
            waiting.add(host)

    joins = np.zeros_like(groups.links, dtype=bool)
    for group in waiting:
        joins[group, [*groups.joined(group)]] = True
    components = connected_components(joins)[1]
    hosts = np.unique(components, return_index=True)[1][components]
    for group in np.flatnonzero(hosts != np.arange(len(hosts))).tolist():
        groups.merge(group, int(hosts[group]))

    # The rows that share one value of a column have a gap around them, but are no cluster.
    for group in np.argsort([-groups.leak(it) for it in range(len(hosts))]).tolist():
        if groups.leak(group) > LEAKS[cloud.related] * max(resolution, 1):
            host = groups.touching(group)[0]
            if is_buried(groups.groups[group], groups.groups[host]):
                groups.merge(group, host)
    return _sorted_at_borders(groups)


def _sorted_at_borders(groups: _Groups) -> Tensor:
    """Edges can cross a plain gap where other columns are noisier. The gap then decides."""
    owners, links = groups.owners(), groups.links + groups.links.T
    busy = links > BORDER * np.minimum.outer(groups.counts, groups.counts)
    for pair in np.argwhere(np.triu(busy, 1)).tolist():
        both = [groups.groups[it] for it in pair]
        if all(map(len, both)) and (sides := sides_of_chasm(*both)):
            owners[sides[0]], owners[sides[1]] = pair
            groups.groups |= {it: both[0].beside(np.flatnonzero(owners == it)) for it in pair}
    return torch.from_numpy(np.unique(owners, return_inverse=True)[1])


def _edges(graph: Graph, sizes: Numbers) -> sparse.csr_array:
    """Near neighbours weigh most. A node's further copies are edges to itself."""
    (count, width), lengths, weights = graph.lengths.shape, graph.lengths, graph.weights
    weights *= weights.sqrt() * (lengths <= LONG_SQUARE * lengths[:, :4].amax(1, keepdim=True))
    weights /= weights.sum(1, keepdim=True).clamp(min=1e-12)
    values = np.column_stack([weights.numpy(), np.minimum(sizes - 1, NEIGHBOURS)])
    ends = np.column_stack([graph.neighbours.numpy(), np.arange(count)]).astype(np.int32)
    starts = np.arange(count + 1, dtype=np.int32) * (width + 1)
    return sparse.csr_array((values.ravel(), ends.ravel(), starts), (count, count))


class _Groups:
    """Louvain's communities, merged step by step. Each keeps the number of one of its pieces."""

    def __init__(self, cloud: Cloud, resolution: float) -> None:
        features, graph, copies = cloud[:3]
        # Where most rows are repeated, that says nothing of any one of them.
        self._sizes, self._resolution = (copies // copies.median()).clamp(min=1).numpy(), resolution
        self._verdicts: dict[frozenset[tuple[int, int]], bool] = {}
        edges = _edges(graph, self._sizes)
        pieces = louvain(edges, self._sizes, FINENESS * resolution, LEAST_ISLAND)
        self.groups = groups_of(
            features, graph.neighbours[:, :NEIGHBOURS], torch.from_numpy(pieces)
        )
        self.counts, self.links = np.bincount(pieces), between_groups(edges, pieces).toarray()
        self._means = np.array([it.sample.mean for it in self.groups.values()])

    def joined(self, group: int) -> Iterator[int]:
        """The groups that it touches with no gap between."""
        for other in self.touching(group):
            # A group only grows, so its number and size tell whether it has changed.
            pair = frozenset((it, len(self.groups[it])) for it in (group, other))
            if pair not in self._verdicts:
                self._verdicts[pair] = self._apart(self.groups[group], self.groups[other])
            if not self._verdicts[pair]:
                yield other

    def touching(self, group: int) -> list[int]:
        """The groups that it has many edges with, and its two nearest; the most linked first."""
        others = np.array([it for it in self.groups if it != group], dtype=int)
        links = self.links[group, others] + self.links[others, group]
        distances = np.square(self._means[others] - self._means[group]).sum(1)
        near = links > TOUCHING_SHARE * links.sum()
        near[distances.argsort()[:2]] = True
        near[links.argsort()[-1:]] |= links.any()
        return others[near][np.lexsort((distances[near], -links[near]))].tolist()

    def leak(self, group: int) -> float:
        """The share of its edges that end in another."""
        total = self.links[group].sum()
        return float(total and 1 - self.links[group, group] / total)

    def merge(self, group: int, host: int) -> None:
        pair = [group, host]
        self._means[host] = np.average(self._means[pair], 0, self.counts[pair])
        self.counts[host] += self.counts[group]
        rows = np.concatenate([self.groups[host].rows, self.groups.pop(group).rows])
        self.groups[host] = self.groups[host].beside(rows)
        for links in (self.links, self.links.T):
            links[host] += links[group]
            links[group] = 0

    def owners(self) -> Numbers:
        """Each node's group."""
        owners = np.empty_like(self._sizes)
        for number, group in self.groups.items():
            owners[group.rows] = number
        return owners

    def _apart(self, first: Group, second: Group) -> bool:
        fewer, more = sorted([first, second], key=len)
        if len(fewer) >= LEAST_ISLAND:
            return has_gap(fewer, more, self._resolution)
        # Too few for that test, but they may stand for many equal rows.
        return bool(self._sizes[fewer.rows].sum() >= LEAST_ISLAND) and is_remote(fewer, more)
