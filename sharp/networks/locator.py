"""Placing a row in the layout among the prototypes that are nearest to it.

    z = Σ_j w_j p_j / Σ_j w_j,    w_j = (1 − d_j² / d_last²)³

The weights fade to 0 at the last neighbour, so z is continuous. A layout has tears, and the mean of
two sides would lie in neither, so prototypes far from z are then weighed down.

Where many rows share each prototype they would pile up on it. They are spread over its
surroundings by a few short waves across the features, which is continuous too.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from sharp.blocks import in_blocks
from sharp.layout.neighbours import nearest
from sharp.networks.radial import MIXED_ROWS, mixtures

NEIGHBOURS = 12
ROUNDS = 3
PROBES = 200
CORRECTIONS = 3
WAVES = 2
FREQUENCY = 6.0
"""In radians across a neighbourhood."""
CROWDS = (2.5, 6, 20)
SPREADS = (0.15, 0.35, 0.95)
"""At those numbers of rows for each prototype, in the usual distance between prototypes."""


@dataclass(frozen=True)
class Locator:
    """`reach` is the squared distance in the layout at which a prototype counts half."""

    origin: Tensor
    centres: Tensor
    positions: Tensor
    reach: Tensor
    waves: Tensor
    """(features, dims × WAVES)"""
    amplitudes: Tensor
    """(dims × WAVES, dims)"""

    def __call__(self, rows: Tensor) -> Tensor:
        return in_blocks(self._locate, rows - self.origin, self.centres.shape[1] + 64)

    def _locate(self, rows: Tensor) -> Tensor:
        near = nearest(rows, self.centres, NEIGHBOURS)
        squares = self.centres[near].sub_(rows[:, None]).square_().sum(2)
        # Slightly past the last one, so that equally distant prototypes share the weight.
        weights = (1 - squares / (squares.amax(1, keepdim=True) * 1.001 + 1e-30)) ** 3
        positions = self.positions[near]
        point = _mean(positions, weights)
        for _ in range(ROUNDS):
            strayed = (positions - point[:, None]).square().sum(2)
            point = _mean(positions, weights / (self.reach + strayed))
        return point + (rows @ self.waves).sin() @ self.amplitudes


def fit_locator(rows: Tensor, targets: Tensor, count: int, crowd: float, *, exact: bool) -> Locator:
    """About `count` prototypes, each a mixture of a row and its neighbours, at the row's target.

    Each of these rows stands for `crowd` that will be placed. With `exact`, the prototypes
    make up for the averaging, so that targets which a locator gave aren't smoothed again.
    """
    if len(rows) < MIXED_ROWS:  # too few to hide among each other, so the locator is a constant
        rows = torch.zeros_like(rows)
    origin, seeds = rows.mean(0), torch.randperm(len(rows))[:count]
    seeds = seeds.repeat(math.ceil(NEIGHBOURS / len(seeds)))
    rows, positions = rows - origin, targets[seeds]
    centres = mixtures(rows, nearest(rows[seeds], rows, MIXED_ROWS))
    probes, dims = rows[seeds[:PROBES]], targets.shape[1]
    near = nearest(probes, centres, NEIGHBOURS)
    reach = (positions[near] - positions[:PROBES, None]).square().sum(2).median() + 1e-18
    width = (probes - centres[near[:, -1]]).norm(dim=1).median().clamp(min=1e-12)
    waves = FREQUENCY / width * torch.randn(rows.shape[1], dims * WAVES, dtype=rows.dtype)
    spread = float(np.interp(crowd * len(rows) / len(seeds), CROWDS, SPREADS)) * reach.sqrt()
    amplitudes = spread * torch.eye(dims, dtype=rows.dtype).repeat(WAVES, 1)
    locator = Locator(origin, centres, positions, reach, waves, amplitudes)
    for _ in range(CORRECTIONS * exact):
        errors = positions - locator(rows[seeds] + origin)
        steps = errors * (reach.sqrt() / errors.norm(dim=1, keepdim=True)).clamp(max=1)
        locator = replace(locator, positions=locator.positions + steps)
    return locator


def _mean(positions: Tensor, weights: Tensor) -> Tensor:
    return (weights[..., None] * positions).sum(1) / weights.sum(1, keepdim=True)
