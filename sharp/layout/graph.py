"""The neighbour graphs that a fit lays out."""

import torch
from torch import Tensor

from sharp.hardware import single_precision_pays
from sharp.layout.cells import few, near_rows
from sharp.layout.neighbours import blended, nearest_among, neighbour_graph

CHECKED_ROWS = 200
LEAST_RECALL = 0.9


def plain_graph(
    features: Tensor, count: int, device: torch.device, asked: Tensor | None = None
) -> Tensor:
    """Many rows are searched by cells, if a sample shows that this finds nearly all neighbours."""
    asked, guess = torch.arange(len(features)) if asked is None else asked, None
    if not few(asked, features) and single_precision_pays(device):
        single = (features - features.mean(0)).float()
        found = near_rows(single[asked], single, count + 1)
        checked = torch.randperm(len(asked))[:CHECKED_ROWS]
        exact = nearest_among(features, asked[checked], count + 1)
        recall = (exact[:, :, None] == found[checked, None]).any(2).double().mean()
        guess = found if recall >= LEAST_RECALL else None
    return neighbour_graph(features, count, device, asked=asked, guess=guess)


def blended_graph(
    features: Tensor, graph: Tensor, classes: Tensor, blend: float, device: torch.device
) -> Tensor:
    """The graph of the `blended` rows. Only those with a neighbour of another class change."""
    mixed = (classes[graph] != classes[:, None]).any(1).nonzero()[:, 0]
    found = plain_graph(blended(features, classes, blend), graph.shape[1], device, mixed)
    return graph.index_copy(0, mixed, found)
