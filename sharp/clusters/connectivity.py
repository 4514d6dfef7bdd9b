"""How strongly clusters are joined in the data, which the gaps between their shapes hide."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.clusters.gaps import FAR, separation, sides_of_chasm, touching
from sharp.clusters.group import AXIS_ROWS, Group, Numbers, groups_of, thinned
from sharp.kernels import kernel
from sharp.neighbors.exact import nearest_others
from sharp.neighbors.graph import knn_graph, squared_lengths
from sharp.threads import one_thread

LINKED = 0.25
"""Clusters count as joined from this connectivity up."""
LONG_EDGE = 3.0
"""Times the longest edge within its two clusters. A longer one only fills a neighbourhood up."""


@one_thread()
def connectivity(
    features: Tensor,
    neighbours: Tensor,
    clusters: Tensor,
    count: int,
    telling: Tensor | None = None,
) -> Tensor:
    """The edges between each two clusters, over those across the middle of the narrower one.

    So a continuum that labels cut into stages scores about 1, whatever its dimension and size.
    `telling` are the features in which a gap is looked for, if others show more than the graph's.
    """
    groups = groups_of(features, neighbours, clusters)
    strengths = crossings(features, neighbours, groups, count)
    # Along a line, a chance gap can leave a border with no edge at all.
    present = torch.tensor(list(groups))
    centres = torch.from_numpy(np.array([it.sample.mean for it in groups.values()]))
    for cluster, others in zip(groups, present[nearest_others(centres, 2)].tolist(), strict=True):
        for other in (it for it in others if it != cluster and strengths[cluster, it] < LINKED):
            sides = groups[cluster], groups[other]
            if separation(*sides) < FAR and touching(*sides):
                strengths[cluster, other] = strengths[other, cluster] = LINKED
    # Edges also come of a few rows drawn in the wrong cluster, and of columns of noise.
    if telling is not None:
        groups = groups_of(telling, knn_graph(telling, neighbours.shape[1]).neighbours, clusters)
    for first, second in (strengths >= LINKED).triu(1).nonzero().tolist():
        if sides_of_chasm(groups[first], groups[second]):
            strengths[first, second] = strengths[second, first] = 0
    return strengths


def crossings(features: Tensor, neighbours: Tensor, groups: dict[int, Group], count: int) -> Tensor:
    """The connectivity that the edges alone give. Rows that are in no group don't count."""
    halves = torch.full((len(features),), 2 * count)
    for number, group in groups.items():
        halves[group.rows] = 2 * number
        halves[_upper_half(group)] += 1
    counted = mutual_edges(neighbours)
    if small := [it.rows for it in groups.values() if len(it) <= neighbours.shape[1]]:
        rows = torch.from_numpy(np.concatenate(small))
        counted[rows] &= _short_edges(features, neighbours[rows], halves // 2, rows)
    ends, size = halves.numpy(), 2 * count + 1
    pairs = (size * ends[:, None] + ends[neighbours.numpy()])[counted.numpy()]
    edges = (
        torch.from_numpy(np.bincount(pairs, minlength=size**2)).view(size, size)[:-1, :-1].double()
    )
    inner = edges.diagonal(1)[::2].clamp(min=neighbours.shape[1] / 2)
    between = edges.reshape(count, 2, count, 2).sum((1, 3))
    between = torch.maximum(between, between.T)
    return (between / torch.minimum(inner, inner[:, None])).clamp(max=1).fill_diagonal_(0)


def mutual_edges(neighbours: Tensor) -> Tensor:
    """Which edges run both ways. An outlier's edges don't, and they reach any nearby cluster."""
    mutual = np.zeros(neighbours.shape, bool)
    _mark_mutual(neighbours.int().contiguous().numpy(), mutual)
    return torch.from_numpy(mutual)


@kernel
def _mark_mutual(neighbours: NDArray[np.int32], mutual: NDArray[np.bool_]) -> None:
    count, width = neighbours.shape
    for start in range(count):
        for rank in range(width):
            end, found = neighbours[start, rank], False
            for back in range(width):
                found |= neighbours[end, back] == start
            mutual[start, rank] = found


def _short_edges(features: Tensor, neighbours: Tensor, clusters: Tensor, rows: Tensor) -> Tensor:
    """Of the `rows` in clusters smaller than a neighbourhood, which reach out, however far."""
    lengths = squared_lengths(features, neighbours, rows)
    own, ends = clusters[rows], clusters[neighbours]
    inner = (lengths * (ends == own[:, None])).amax(1)
    # A larger cluster has rows enough of its own, so an edge that it returns is never too long.
    longest = inner.new_full((int(clusters.max()) + 1,), torch.inf)
    longest.scatter_reduce_(0, own, inner, "amax", include_self=False)
    return lengths <= LONG_EDGE**2 * torch.maximum(longest[own, None], longest[ends])


def _upper_half(group: Group) -> Numbers:
    """The rows beyond the median, along the group's longest axis."""
    offsets = thinned(group.sample.offsets, AXIS_ROWS).astype(np.float64)
    axis = np.eye(1, offsets.shape[1])[0] + 1e-3
    for _ in range(5):  # power iteration
        axis = (offsets @ axis) @ offsets
        axis /= max(np.linalg.norm(axis), 1e-300)
    along = group.features.take(group.rows, 0) @ axis
    return group.rows[along.argpartition(len(group) // 2)[len(group) // 2 :]]
