"""The automatic clusters of a table that holds more than numbers.

There is a gap between any two levels of a category, so there a gap shows nothing. The categories
give latent classes instead, and each class is then split where its numbers have a gap.
"""

import torch
from torch import Tensor

from sharp.clusters.communities import NEIGHBOURS, Cloud, natural_clusters
from sharp.clusters.group import thinned
from sharp.clusters.latent_classes import latent_classes
from sharp.data.dependence import are_related
from sharp.data.groups import first_rows, members
from sharp.data.hashing import copy_numbers, row_keys
from sharp.data.levels import MixedTable
from sharp.data.preparation import WORD_COMPONENTS, fit_preparation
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
    numbers, copies = cloud.features[:, :0], cloud.copies
    scaled = table.blurred()[:, others]
    if len(others):
        width = min(cloud.features.shape[1], WORD_COMPONENTS)
        numbers = fit_preparation(scaled, None, worded, width).features(scaled)
    classes = latent_classes(levels, numbers.numpy(), copies.double().numpy(), resolution, most)
    if not len(others):
        return torch.from_numpy(classes).unique(return_inverse=True)[1]
    clusters, count = torch.empty_like(copies), 0
    for rows in members(torch.from_numpy(classes)).values():
        # Rows that differ only in their levels are now one node.
        nodes = copy_numbers(row_keys(numbers[rows].float().numpy(), 0))
        features, sizes = numbers[rows[first_rows(nodes)]], nodes.bincount(copies[rows]).long()
        related = are_related(scaled[thinned(rows.numpy(), 600)])
        own = Cloud(features, knn_graph(features, graph_width(NEIGHBOURS)), sizes, related)
        clusters[rows] = count + natural_clusters(own, fineness)[nodes]
        count = int(clusters[rows].max()) + 1
    return clusters
