"""What shapes hide: joins between clusters, and gaps within them."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from sharp.clusters.natural import Gaps, size_ranks
from sharp.layout.neighbours import class_means, nearest, neighbour_graph
from sharp.shaping.sketch import members
from sharp.threads import one_thread

LINKED = 0.25
"""Clusters count as joined from this connectivity up."""
APART = 0.05
"""Under this one, parts have hardly an edge between them."""
WHOLE = 0.5
"""From this one up they are one, however far their middles lie apart, as on a bent sheet."""
FAR = 2.5
"""A separation that speaks for itself: adjoining pieces of an even body have 1.5."""
NEEDED = {True: FAR, None: 1.9, False: 1.0}
"""The separation asked of parts with hardly an edge between them, by whether they touch."""
LONG_EDGE = 2.0
"""Times the length that three quarters of a cluster's edges stay under, in the layout."""
MIN_PART_ROWS = 15
MIN_PART_SHARE = 0.02
MAX_PARTS = 8
PART_POINTS = 256


@one_thread()
def connectivity(features: Tensor, neighbours: Tensor, clusters: Tensor, count: int) -> Tensor:
    """The edges between each two clusters, over those across the middle of the narrower one.

    So a continuum that labels cut into stages scores about 1, whatever its dimension and size.
    """
    strengths, gaps = _crossings(features, neighbours, clusters, count), Gaps(features, neighbours)
    # Along a line, a chance gap can leave a border with no edge at all.
    present = clusters.unique()
    centres = class_means(features, clusters)[present]
    for cluster, others in zip(present, present[neighbour_graph(centres, 2)], strict=True):
        for other in others[(strengths[cluster, others] < LINKED) & (others != cluster)]:
            sides = clusters == cluster, clusters == other
            if _separation(*(features[side] for side in sides)) < FAR and gaps.touching(*sides):
                strengths[cluster, other] = strengths[other, cluster] = LINKED
    return strengths


def _separation(first: Tensor, second: Tensor) -> float:
    """The distance between two groups, over the sum of their standard deviations that way."""
    axis = second.mean(0) - first.mean(0)
    levels = axis.new_tensor([0.16, 0.5, 0.84])
    (low, middle, high) = torch.stack(
        [(side @ axis).quantile(levels) for side in (first, second)]
    ).T
    return float(2 * (middle[1] - middle[0]) / (high - low).sum().clamp(min=1e-300))


def _crossings(features: Tensor, neighbours: Tensor, clusters: Tensor, count: int) -> Tensor:
    halves, mutual = 2 * clusters + _upper_half(features, clusters), _mutual(neighbours)
    pairs = (2 * count * halves[:, None] + halves[neighbours])[mutual]
    edges = pairs.bincount(minlength=4 * count**2).view(2 * count, 2 * count).double()
    inner = edges.diagonal(1)[::2].clamp(min=neighbours.shape[1] / 2)
    between = edges.view(count, 2, count, 2).sum((1, 3))
    between = torch.maximum(between, between.T)
    return (between / torch.minimum(inner, inner[:, None])).clamp(max=1).fill_diagonal_(0)


def _mutual(neighbours: Tensor) -> Tensor:
    """Which edges run both ways. An outlier's edges don't, and they reach any nearby cluster."""
    starts = torch.arange(len(neighbours))[:, None]
    return torch.isin(starts * len(starts) + neighbours, neighbours * len(starts) + starts)


def _upper_half(features: Tensor, clusters: Tensor) -> Tensor:
    """Which side of its cluster's median each row is on, along the cluster's longest axis."""
    centred = features - class_means(features, clusters)[clusters]
    along = centred[:, 0] + 1e-3 * centred.sum(1)
    for _ in range(5):  # power iteration, for all clusters at once
        axes = class_means(centred * along[:, None], clusters)
        along = (centred * torch.nn.functional.normalize(axes)[clusters]).sum(1)
    upper = torch.zeros_like(clusters)
    for rows in members(clusters).values():
        upper[rows[along[rows].argsort()[len(rows) // 2 :]]] = 1
    return upper


@dataclass(frozen=True)
class Parts:
    """Points of one cluster's layout, each with the number of its part; 0 is the largest."""

    points: Tensor
    numbers: Tensor

    def __call__(self, positions: Tensor) -> Tensor:
        return self.numbers[nearest(positions, self.points, 1)[:, 0]]


@one_thread()
def separate_parts(
    features: Tensor, neighbours: Tensor, clusters: Tensor, layout: Tensor
) -> dict[int, Parts]:
    """The clusters that fall into islands in the layout, where the data bears that out."""
    islands = _islands(neighbours, clusters, layout)
    candidates = dict(_candidates(features, islands, clusters, layout))
    if not candidates:
        return {}
    # Every candidate part gets a number of its own, and 0 is left for all other rows.
    groups, spans = torch.zeros_like(clusters), {}
    for cluster, parts in candidates.items():
        first = int(groups.max()) + 1
        groups[clusters == cluster] = first + parts(layout[clusters == cluster])
        spans[cluster] = slice(first, first + int(parts.numbers.max()) + 1)
    # Strays join the nearest part, but their edges say nothing about it.
    cores = groups * (islands.bincount()[islands] >= MIN_PART_ROWS)
    strengths = _crossings(features, neighbours, cores, max(s.stop for s in spans.values()))
    gaps, found = Gaps(features, neighbours), {}
    for cluster, span in spans.items():
        # A layout also tears what is whole, so the data must show the gap too.
        joined = torch.ones_like(strengths[span, span], dtype=torch.bool).triu(1)
        for pair in joined.nonzero():
            sides = [groups == span.start + part for part in pair]
            if (strength := strengths[*span.start + pair]) < WHOLE:
                needed = NEEDED[gaps.touching(*sides)] if strength < APART else FAR
                joined[*pair] = _separation(*(features[side] for side in sides)) < needed
        count, merged = connected_components(joined.numpy())
        if count > 1:
            parts, own = candidates[cluster], groups[clusters == cluster] - span.start
            numbers = torch.from_numpy(merged).long()
            ranks = size_ranks(numbers[own])
            found[cluster] = Parts(parts.points, ranks[numbers][parts.numbers])
    return found


def _candidates(
    features: Tensor, islands: Tensor, clusters: Tensor, layout: Tensor
) -> Iterator[tuple[int, Parts]]:
    for cluster, rows in members(clusters).items():
        names, sizes = islands[rows].unique(return_counts=True)
        large = int((sizes >= max(MIN_PART_ROWS, MIN_PART_SHARE * len(rows))).sum())
        if large > 1:
            order = sizes.argsort(descending=True, stable=True)[: (sizes >= MIN_PART_ROWS).sum()]
            found = [rows[islands[rows] == name] for name in names[order]]
            cores = _gathered(features, found, min(large, MAX_PARTS))
            cores = [core[:: len(core) // PART_POINTS + 1] for core in cores]
            numbers = [torch.full_like(core, number) for number, core in enumerate(cores)]
            parts = Parts(layout[torch.cat(cores)], torch.cat(numbers))
            # Islands that lie on one spot, as at class_blend=1, can't be told apart.
            if len(parts(layout[rows]).unique()) == len(cores):
                yield cluster, parts


def _gathered(features: Tensor, islands: list[Tensor], count: int) -> list[Tensor]:
    """The first `count` islands, each with those of the rest that lie nearest it in the data."""
    middles = torch.stack([features[rows].mean(0) for rows in islands])
    owners = torch.cat([torch.full_like(rows, n) for n, rows in enumerate(islands[:count])])
    hosts = owners[nearest(middles, features[torch.cat(islands[:count])], 1)[:, 0]]
    hosts[:count] = torch.arange(count)
    return [torch.cat([islands[i] for i in (hosts == n).nonzero()]) for n in range(count)]


def _islands(neighbours: Tensor, clusters: Tensor, layout: Tensor) -> Tensor:
    lengths = (layout[:, None] - layout[neighbours]).norm(dim=2)
    short = (clusters[:, None] == clusters[neighbours]) & _mutual(neighbours)
    for rows in members(clusters).values():
        if short[rows].any():
            short[rows] &= lengths[rows] <= LONG_EDGE * lengths[rows][short[rows]].quantile(0.75)
    # Rows must reach each other both ways, or a stray between two islands would join them.
    starts, ends = short.nonzero()[:, 0].numpy(), neighbours[short].numpy()
    edges = sparse.csr_array((starts >= 0, (starts, ends)), shape=(len(layout),) * 2)
    return torch.from_numpy(connected_components(edges, connection="strong")[1])
