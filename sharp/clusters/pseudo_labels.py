"""Pseudo-labels from the clusterer that the user chose."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.base import clone
from torch import Tensor
from torch.nn.functional import normalize

from sharp.clusters.communities import NEIGHBOURS, Cloud, natural_clusters
from sharp.clusters.segments import segments
from sharp.data.groups import size_ranks
from sharp.data.labels import MAX_CLASSES, Labels
from sharp.neighbors.exact import nearest
from sharp.randomness import draw_seed, generator, permutation
from sharp.settings import Settings

AGGLOMERATIVE_ROWS = 5000
"""Agglomerative clustering needs memory for every pair of rows."""
NOISE = -1
OUTLYING = 2.0
"""An outlier's neighbourhood is this many times as wide as the usual one, and as a neighbour's."""


def pseudo_labels(
    cloud: Cloud,
    settings: Settings,
    layout: Callable[[], Tensor] | None = None,
) -> Labels:
    """Cluster the nodes. A clusterer that takes points gets the layout, or else the features."""
    (features, graph, copies), clusterer, count = cloud[:3], settings.clusterer, settings.n_clusters
    if clusterer == "auto" or (isinstance(clusterer, str) and count is None):
        if cloud.table is None:
            natural = natural_clusters(cloud, settings.resolution)
        else:
            natural = segments(cloud, cloud.table, settings.resolution, count)
        count = count or int(natural.max()) + 1
        if clusterer == "auto" and count == natural.max() + 1:
            return _labels(_largest_first(natural, copies))
    points = layout() if layout else features
    if not isinstance(clusterer, str):
        if layout:
            points = torch.cat([points, _lifts(features, graph.neighbours[:, :NEIGHBOURS])], dim=1)
        return _labels(_from_estimator(points, settings)).with_noise(NOISE)
    assert count is not None
    if count > len(points):
        raise ValueError(
            f"n_clusters={count} is more than the distinct rows (n_samples={len(points)})."
        )
    if count == 1:
        return _labels(torch.zeros(len(points), dtype=torch.long))
    if clusterer == "agglomerative":
        return _labels(_largest_first(_agglomerative(points, count), copies))
    return _labels(_largest_first(_k_means(points, count), copies))


def _k_means(points: Tensor, count: int) -> Tensor:
    from sklearn.cluster import KMeans  # slow to import, and not needed by default

    found = KMeans(count, n_init=3, random_state=draw_seed()).fit_predict(points.numpy())
    return torch.from_numpy(found)


def _agglomerative(points: Tensor, count: int) -> Tensor:
    from sklearn.cluster import AgglomerativeClustering

    merged = points[permutation(len(points))[:AGGLOMERATIVE_ROWS]]
    found = torch.from_numpy(AgglomerativeClustering(count).fit_predict(merged.numpy()))
    return found[nearest(points, merged, 1)[:, 0]]


def _lifts(features: Tensor, graph: Tensor) -> Tensor:
    """Further coordinates, 0 but for outliers. A layout pulls those into its clusters."""
    offsets = features - features[graph[:, -1]]
    reach = offsets.norm(dim=1)
    excess = reach / reach[graph].amin(1).maximum(reach.median()).clamp(min=1e-30) - OUTLYING
    bearings = normalize(
        offsets @ torch.randn(features.shape[1], 3, dtype=features.dtype, generator=generator())
    )
    return (excess > 0)[:, None] * (1 + excess.clamp(max=1))[:, None] * bearings


def _from_estimator(points: Tensor, settings: Settings) -> Tensor:
    clusterer = clone(settings.clusterer)
    own = clusterer.get_params(deep=False)
    if own.get("random_state", 0) is None:
        clusterer.set_params(random_state=draw_seed())
    if settings.n_clusters is not None:
        if "n_clusters" not in own:
            raise ValueError(f"{clusterer!r} takes no n_clusters, so leave n_clusters as None.")
        clusterer.set_params(n_clusters=settings.n_clusters)
    return torch.from_numpy(np.asarray(clusterer.fit_predict(points.numpy().copy())))


def _largest_first(clusters: Tensor, copies: Tensor) -> Tensor:
    return size_ranks(clusters.repeat_interleave(copies))[clusters]


def _labels(clusters: Tensor) -> Labels:
    classes, codes = clusters.long().unique(return_inverse=True)
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"The clusterer found {len(classes)} clusters; the limit is {MAX_CLASSES}. "
            "Ask for fewer, with n_clusters or a lower resolution."
        )
    return Labels(classes.numpy(), codes)
