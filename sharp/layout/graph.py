"""The neighbour graphs that a fit lays out."""

import torch
from torch import Tensor

from sharp.hardware import single_precision_pays
from sharp.layout.cells import EXACT_ROWS, near_rows
from sharp.layout.neighbours import blended, nearest_among, neighbour_graph

CHECKED_ROWS = 200
LEAST_RECALL = 0.95


def plain_graph(features: Tensor, count: int, device: torch.device) -> Tensor:
    """Many rows are searched by cells, if a sample shows that this finds nearly all neighbours."""
    guess = None
    if len(features) > EXACT_ROWS and single_precision_pays(device):
        single = (features - features.mean(0)).float()
        found = near_rows(single, single, count + 1)
        checked = torch.randperm(len(features))[:CHECKED_ROWS]
        exact = nearest_among(features, checked, count + 1)
        recall = (exact[:, :, None] == found[checked, None]).any(2).double().mean()
        guess = found if recall >= LEAST_RECALL else None
    return neighbour_graph(features, count, device, guess=guess)


def blended_graph(
    features: Tensor, graph: Tensor, classes: Tensor, blend: float, device: torch.device
) -> Tensor:
    """The graph of the `blended` rows. Only those with a neighbour of another class change."""
    mixed = (classes[graph] != classes[:, None]).any(1).nonzero()[:, 0]
    found = neighbour_graph(blended(features, classes, blend), graph.shape[1], device, asked=mixed)
    return graph.index_copy(0, mixed, found)
