"""How strongly clusters are joined in the data, which the gaps between their shapes hide."""

import torch
from torch import Tensor

from sharp.clusters.communities import Gaps
from sharp.data.groups import group_means, members
from sharp.neighbors.exact import nearest_others
from sharp.threads import one_thread

LINKED = 0.25
"""Clusters count as joined from this connectivity up."""
FAR = 2.5
"""A separation that speaks for itself: adjoining pieces of an even body have 1.5."""


@one_thread()
def connectivity(features: Tensor, neighbours: Tensor, clusters: Tensor, count: int) -> Tensor:
    """The edges between each two clusters, over those across the middle of the narrower one.

    So a continuum that labels cut into stages scores about 1, whatever its dimension and size.
    """
    strengths, gaps = crossings(features, neighbours, clusters, count), Gaps(features, neighbours)
    # Along a line, a chance gap can leave a border with no edge at all.
    present = clusters.unique()
    centres = group_means(features, clusters)[present]
    for cluster, others in zip(present, present[nearest_others(centres, 2)], strict=True):
        for other in others[(strengths[cluster, others] < LINKED) & (others != cluster)]:
            sides = clusters == cluster, clusters == other
            if separation(*(features[side] for side in sides)) < FAR and gaps.touching(*sides):
                strengths[cluster, other] = strengths[other, cluster] = LINKED
    return strengths


def separation(first: Tensor, second: Tensor) -> float:
    """The distance between two groups, over the sum of their standard deviations that way."""
    axis = second.mean(0) - first.mean(0)
    levels = axis.new_tensor([0.16, 0.5, 0.84])
    (low, middle, high) = torch.stack(
        [(side @ axis).quantile(levels) for side in (first, second)]
    ).T
    return float(2 * (middle[1] - middle[0]) / (high - low).sum().clamp(min=1e-300))


def crossings(features: Tensor, neighbours: Tensor, clusters: Tensor, count: int) -> Tensor:
    halves, mutual = 2 * clusters + _upper_half(features, clusters), mutual_edges(neighbours)
    pairs = (2 * count * halves[:, None] + halves[neighbours])[mutual]
    edges = pairs.bincount(minlength=4 * count**2).view(2 * count, 2 * count).double()
    inner = edges.diagonal(1)[::2].clamp(min=neighbours.shape[1] / 2)
    between = edges.view(count, 2, count, 2).sum((1, 3))
    between = torch.maximum(between, between.T)
    return (between / torch.minimum(inner, inner[:, None])).clamp(max=1).fill_diagonal_(0)


def mutual_edges(neighbours: Tensor) -> Tensor:
    """Which edges run both ways. An outlier's edges don't, and they reach any nearby cluster."""
    starts = torch.arange(len(neighbours), dtype=torch.int32)[:, None, None]
    return (neighbours.int()[neighbours] == starts).any(2)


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
