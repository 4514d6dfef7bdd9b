"""How strongly clusters are joined in the data, which the gaps between their shapes hide."""

import torch
from torch import Tensor

from sharp.clusters.gaps import FAR, Gaps
from sharp.data.groups import group_means, members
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
    strengths, groups = crossings(features, neighbours, clusters, count), members(clusters)
    gaps = Gaps(features, neighbours)
    # Along a line, a chance gap can leave a border with no edge at all.
    present = clusters.unique()
    centres = group_means(features, clusters)[present]
    for cluster, others in zip(groups, present[nearest_others(centres, 2)].tolist(), strict=True):
        for other in (it for it in others if it != cluster and strengths[cluster, it] < LINKED):
            sides = groups[cluster], groups[other]
            if gaps.separation(*sides) < FAR and gaps.touching(*sides):
                strengths[cluster, other] = strengths[other, cluster] = LINKED
    # Edges also come of a few rows drawn in the wrong cluster, and of columns of noise.
    if telling is not None:
        gaps = Gaps(telling, knn_graph(telling, neighbours.shape[1]).neighbours)
    for first, second in (strengths >= LINKED).triu(1).nonzero().tolist():
        if gaps.sides_of_chasm(groups[first], groups[second]):
            strengths[first, second] = strengths[second, first] = 0
    return strengths


def crossings(features: Tensor, neighbours: Tensor, clusters: Tensor, count: int) -> Tensor:
    halves = 2 * clusters + _upper_half(features, clusters)
    counted = mutual_edges(neighbours) & _short_edges(features, neighbours, clusters, count)
    pairs = (2 * count * halves[:, None] + halves[neighbours])[counted]
    edges = pairs.bincount(minlength=4 * count**2).view(2 * count, 2 * count).double()
    inner = edges.diagonal(1)[::2].clamp(min=neighbours.shape[1] / 2)
    between = edges.view(count, 2, count, 2).sum((1, 3))
    between = torch.maximum(between, between.T)
    return (between / torch.minimum(inner, inner[:, None])).clamp(max=1).fill_diagonal_(0)


def mutual_edges(neighbours: Tensor) -> Tensor:
    """Which edges run both ways. An outlier's edges don't, and they reach any nearby cluster."""
    starts = torch.arange(len(neighbours), dtype=torch.int32)[:, None, None]
    return (neighbours.int()[neighbours] == starts).any(2)


def _short_edges(features: Tensor, neighbours: Tensor, clusters: Tensor, count: int) -> Tensor:
    """The rows of a cluster that is smaller than a neighbourhood reach out, however far."""
    small = clusters.bincount(minlength=count) <= neighbours.shape[1]
    if not small[clusters].any():
        return torch.ones_like(neighbours, dtype=torch.bool)
    lengths, ends = squared_lengths(features, neighbours), clusters[neighbours]
    inner = (lengths * (ends == clusters[:, None])).amax(1)
    longest = inner.new_zeros(count).scatter_reduce_(0, clusters, inner, "amax")
    return lengths <= LONG_EDGE**2 * torch.maximum(longest[clusters, None], longest[ends])


def _upper_half(features: Tensor, clusters: Tensor) -> Tensor:
    """Which side of its cluster's median each row is on, along the cluster's longest axis."""
    upper = torch.zeros_like(clusters)
    for rows in members(clusters).values():
        centred = features[rows] - features[rows].mean(0)
        along = centred[:, 0] + 1e-3 * centred.sum(1)
        for _ in range(5):  # power iteration
            along = centred @ torch.nn.functional.normalize(along @ centred, dim=0)
        upper[rows[along.argsort()[len(rows) // 2 :]]] = 1
    return upper
