"""A summary of the layout, of bounded size, from which shapes can be fitted without the data."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sharp.shapes.draws import thinned

POINTS_PER_CLUSTER = 4096
POINTS_IN_ALL = 2**16


@dataclass(frozen=True)
class Sketch:
    """For each cluster that has rows: its class number, its row count, and some of its points."""

    clusters: list[int]
    counts: Tensor
    points: list[Tensor]


def members(clusters: Tensor) -> dict[int, Tensor]:
    """The rows of each cluster that has any."""
    if len(clusters) == 1:  # as when a service places one row at a time
        return {int(clusters): torch.zeros_like(clusters)}
    present, counts = clusters.unique(return_counts=True)
    return dict(
        zip(present.tolist(), clusters.argsort(stable=True).split(counts.tolist()), strict=True)
    )


def sketch_of(clusters: Tensor, positions: Tensor) -> Sketch:
    groups = members(clusters)
    size = min(POINTS_PER_CLUSTER, 2 ** ((POINTS_IN_ALL // len(groups)).bit_length() - 1))
    points = [positions[rows][thinned(positions[rows], size)] for rows in groups.values()]
    return Sketch(list(groups), torch.tensor([len(rows) for rows in groups.values()]), points)
