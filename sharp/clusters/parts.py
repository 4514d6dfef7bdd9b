"""Well-separated parts within a cluster, which its even filling hides."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from sharp.clusters.connectivity import crossings, mutual_edges
from sharp.clusters.gaps import FAR, separation, touching
from sharp.clusters.group import groups_of
from sharp.clusters.valleys import quantile
from sharp.data.groups import members, size_ranks
from sharp.model.operators.marks import Parts
from sharp.neighbors.exact import nearest
from sharp.threads import one_thread

APART = 0.05
"""Under this connectivity, parts have hardly an edge between them."""
WHOLE = 0.5
"""From this one up they are one, however far their middles lie apart, as on a bent sheet."""
NEEDED = {True: FAR, None: 1.9, False: 1.0}
"""The separation asked of parts with hardly an edge between them, by whether they touch."""
LONG_EDGE = 2.0
"""Times the length that three quarters of a cluster's edges stay under, in the layout."""
MIN_PART_ROWS = 15
MIN_PART_SHARE = 0.02
MAX_PARTS = 8
"""Smaller or more parts would clutter the figure."""


class _Candidate(NamedTuple):
    """Points of one cluster's layout, each with the number of its part."""

    points: Tensor
    numbers: Tensor

    def __call__(self, layout: Tensor) -> Tensor:
        return self.numbers[nearest(layout, self.points, 1)[:, 0]]


@one_thread()
def separate_parts(
    features: Tensor, neighbours: Tensor, clusters: Tensor, layout: Tensor, noise: int | None
) -> Parts:
    """The clusters that fall into islands in the layout, where the data bears that out."""
    islands = _islands(neighbours, clusters, layout)
    candidates = {c: it for c, it in _candidates(features, islands, clusters, layout) if c != noise}
    found = Parts({}, {})
    if not candidates:
        return found
    # Every candidate part gets a number of its own, and 0 is left for all other rows.
    groups, spans = torch.zeros_like(clusters), {}
    for cluster, parts in candidates.items():
        first = int(groups.max()) + 1
        groups[clusters == cluster] = first + parts(layout[clusters == cluster])
        spans[cluster] = slice(first, first + int(parts.numbers.max()) + 1)
    # Strays join the nearest part, but their edges say nothing about it.
    cores = groups * (islands.bincount()[islands] >= MIN_PART_ROWS)
    whole, inner = (groups_of(features, neighbours, it) for it in (groups, cores))
    inner.pop(0, None)
    strengths = crossings(features, neighbours, inner, max(s.stop for s in spans.values()))
    for cluster, span in spans.items():
        # A layout also tears what is whole, so the data must show the gap too.
        joined = torch.ones_like(strengths[span, span], dtype=torch.bool).triu(1)
        for pair in joined.nonzero():
            sides = [whole[span.start + part] for part in pair.tolist()]
            if (strength := strengths[*span.start + pair]) < WHOLE:
                needed = NEEDED[touching(*sides)] if strength < APART else FAR
                joined[*pair] = separation(*sides) < needed
        count, merged = connected_components(joined.numpy())
        if count > 1:
            parts, own = candidates[cluster], groups[clusters == cluster] - span.start
            numbers = torch.from_numpy(merged).long()
            ranks = size_ranks(numbers[own])
            found.points[cluster] = parts.points
            found.numbers[cluster] = ranks[numbers][parts.numbers]
    return found


def _candidates(
    features: Tensor, islands: Tensor, clusters: Tensor, layout: Tensor
) -> Iterator[tuple[int, _Candidate]]:
    for cluster, rows in members(clusters).items():
        names, sizes = islands[rows].unique(return_counts=True)
        large = int((sizes >= max(MIN_PART_ROWS, MIN_PART_SHARE * len(rows))).sum())
        if large > 1:
            order = sizes.argsort(descending=True, stable=True)[: (sizes >= MIN_PART_ROWS).sum()]
            found = [rows[islands[rows] == name] for name in names[order]]
            cores = _gathered(features, found, min(large, MAX_PARTS))
            cores = [core[:: len(core) // 256 + 1] for core in cores]
            numbers = [torch.full_like(core, number) for number, core in enumerate(cores)]
            parts = _Candidate(layout[torch.cat(cores)], torch.cat(numbers))
            # Islands that lie on one spot, as at class_blend=1, can't be told apart.
            if len(parts(layout[rows]).unique()) == len(cores):
                yield cluster, parts


def _gathered(features: Tensor, islands: list[Tensor], count: int) -> list[Tensor]:
    """The first `count` islands, each with those of the rest that lie nearest it in the data."""
    if len(islands) == count:
        return islands
    middles = torch.stack([features[rows].mean(0) for rows in islands[count:]])
    owners = torch.cat([torch.full_like(rows, n) for n, rows in enumerate(islands[:count])])
    hosts = owners[nearest(middles, features[torch.cat(islands[:count])], 1)[:, 0]]
    hosts = torch.cat([torch.arange(count), hosts])
    return [torch.cat([islands[i] for i in (hosts == n).nonzero()]) for n in range(count)]


def _islands(neighbours: Tensor, clusters: Tensor, layout: Tensor) -> Tensor:
    ends, numbers = np.ascontiguousarray(neighbours.numpy()), clusters.numpy()
    squares = np.zeros(ends.shape)
    for axis in layout.T.contiguous().numpy():
        squares += np.square(axis[ends] - axis[:, None])
    short = (numbers[:, None] == numbers[ends]) & mutual_edges(neighbours).numpy()
    limits = np.zeros(len(layout))
    for rows in map(np.asarray, members(clusters).values()):
        if len(own := squares[rows][short[rows]]):
            limits[rows] = LONG_EDGE**2 * quantile(own, 0.75)
    short &= squares <= limits[:, None]
    # Edges run both ways, or a stray between two islands would join them.
    starts = np.append(0, short.sum(1).cumsum())
    edges = sparse.csr_array((np.ones(starts[-1]), ends[short], starts), shape=(len(layout),) * 2)
    edges.sum_duplicates()  # on which that search never ends
    return torch.from_numpy(connected_components(edges, connection="strong")[1])
