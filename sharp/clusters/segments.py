"""The automatic clusters of a table that holds more than numbers.

There is a gap between any two levels of a category, so there a gap shows nothing. The categories
give latent classes instead, and each class is then split where its numbers have a gap.
"""

import numpy as np
import torch
from torch import Tensor

from sharp.clusters.communities import NEIGHBOURS, Cloud, natural_clusters
from sharp.clusters.group import thinned
from sharp.clusters.latent_classes import latent_classes
from sharp.clusters.valleys import LEAST_ISLAND
from sharp.data.dependence import RELATED_ROWS, are_related
from sharp.data.groups import first_rows, members
from sharp.data.hashing import copy_numbers, row_keys
from sharp.data.levels import MixedTable
from sharp.data.preparation import WORD_COMPONENTS, fit_preparation
from sharp.data.rows import Rows
from sharp.neighbors.graph import graph_width, knn_graph
from sharp.threads import one_thread

DOCUMENTS = 1.5
"""Times the resolution, since topics shade into each other. With less, most would be one."""


@one_thread()
def segments(cloud: Cloud, table: MixedTable, resolution: float, most: int | None = None) -> Tensor:
    """Each node's cluster. Latent classes are merged until there are no more than `most`."""
    levels, others = table.split()
    worded = len(others) > 0 and not table.encoding.is_number[others].any()
    fineness = resolution * (DOCUMENTS if worded else 1)
    if not table.encoding.categories or not len(levels.widths):
        return natural_clusters(cloud, fineness)
    nodes = _observations(cloud.copies)
    scaled = table._replace(rows=table.rows[nodes.numpy()]).blurred()[:, others]
    numbers = torch.zeros(len(nodes), 0, dtype=torch.float64)
    if len(others):
        width = min(cloud.features.shape[1], WORD_COMPONENTS)
        numbers = fit_preparation(scaled, None, worded, width).features(scaled)
    classes = latent_classes(levels.of_rows(nodes.numpy()), numbers.numpy(), resolution, most)
    clusters = torch.from_numpy(classes)
    for rows in members(clusters).values() if len(others) else ():
        some = scaled[thinned(rows.numpy(), RELATED_ROWS)]
        clusters[rows] = clusters.max() + 1 + _split_at_gaps(numbers[rows], some, fineness)
    return clusters[first_rows(nodes)].unique(return_inverse=True)[1]


def _observations(copies: Tensor) -> Tensor:
    """Each node's number, once for each of its copies that counts.

    Where most of many rows are repeated, the repeats would make chance patterns look certain.
    """
    usual = np.clip(len(copies) / LEAST_ISLAND, 1, int(copies.median()))
    return torch.repeat_interleave((copies / usual).round().long().clamp(min=1))


def _split_at_gaps(numbers: Tensor, some: Rows, resolution: float) -> Tensor:
    """`some` are a few of the same rows, before any PCA."""
    nodes = copy_numbers(row_keys(numbers.float().numpy(), 0))
    features = numbers[first_rows(nodes)]
    graph = knn_graph(features, graph_width(NEIGHBOURS))
    cloud = Cloud(features, graph, nodes.bincount(), are_related(some))
    return natural_clusters(cloud, resolution)[nodes]
