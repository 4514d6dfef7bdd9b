"""A weighted neighbour graph that changes continuously with the features.

An edge's weight falls to zero at the rim of its neighbourhood, so nothing jumps when one neighbour
takes another's place.
"""

import torch
from torch import Tensor

from sharp.blocks import in_blocks
from sharp.layout.attraction import popularity
from sharp.layout.cells import near_rows
from sharp.layout.neighbours import neighbour_graph

TAPER = 1.5
"""The outer neighbours weigh little, so this many are taken for each that should count."""
SPARE = 2
"""A search may misrank near ties, which would make the rim jump, so it is asked for more."""
TIE_FLOOR = 1e-6


def tapered_width(n_neighbors: int, n_rows: int) -> int:
    return min(round(TAPER * n_neighbors) + 1, n_rows - 1)


def tapered_graph(features: Tensor, n_neighbors: int) -> tuple[Tensor, Tensor]:
    """Each row's neighbours, (rows, count), nearest first, and their weights, (count, rows)."""
    count = tapered_width(n_neighbors, len(features))
    features = features - features.mean(0)
    single = features.float()
    asked = min(count + SPARE, len(features) - 1)
    neighbours = neighbour_graph(features, asked, guess=near_rows(single, single, asked + 1))
    ranked = squared_lengths(features, neighbours).sort(dim=1)
    lengths, order = (each[:, : max(count, 1)] for each in ranked)
    neighbours = neighbours.gather(1, order)
    return neighbours, edge_weights(neighbours, lengths)


def squared_lengths(features: Tensor, neighbours: Tensor) -> Tensor:
    def measure(rows: Tensor) -> Tensor:
        ends = features.index_select(0, neighbours[rows].flatten()).unflatten(0, (len(rows), -1))
        return ends.sub_(features[rows, None]).square_().sum(2)

    return in_blocks(measure, torch.arange(len(features)), neighbours.shape[1] * features.shape[1])


def edge_weights(neighbours: Tensor, lengths: Tensor) -> Tensor:
    slack = ((1 + TIE_FLOOR) * lengths.amax(1, keepdim=True) - lengths).add_(1e-300)
    weights = (slack / slack.sum(1, keepdim=True)).T.contiguous()
    # Edges into a hub are weakened, so that one step size suits every row.
    return weights * 2 / (1 + popularity(neighbours, weights)[neighbours.T])
