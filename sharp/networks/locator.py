"""Placing a row in the layout among the prototypes that are nearest to it.

    z = Σ_j w_j p_j / Σ_j w_j,    w_j = (1 − d_j² / d_last²)³

The weights fade to 0 at the last neighbour, so z is continuous. A layout has tears, and the mean of
two sides would lie in neither, so prototypes far from z are then weighed down.

Where many rows share each prototype they would pile up on it. They are spread over its
surroundings by a few short waves across the features, which is continuous too.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from sharp.blocks import in_blocks
from sharp.layout.distances import as_queries, as_references, least
from sharp.layout.neighbours import nearest, nearest_among
from sharp.networks.radial import MIXED_ROWS, mixtures

NEIGHBOURS = 12
ROUNDS = 3
ROUNDING = 1e-9
"""Squared distances under this share of a row's squared length aren't told apart."""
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
        return in_blocks(self._locate, rows - self.origin, 8 * NEIGHBOURS)

    @cached_property
    def _references(self) -> Tensor:
        return as_references(self.centres)

    def _locate(self, rows: Tensor) -> Tensor:
        # Rows run along the last axis, where sums over neighbours and coordinates are quickest.
        found = in_blocks(self._neighbourhood, rows, len(self.centres) // 2).permute(2, 1, 0)
        found = found.contiguous()
        weights, positions = found[0], found[1:]
        point = _mean(positions, weights)
        for _ in range(ROUNDS):
            strayed = (positions - point[:, None]).square_().sum(0)
            point = _mean(positions, weights / strayed.add_(self.reach))
        return (point + self.amplitudes.T @ (self.waves.T @ rows.T).sin()).T

    def _neighbourhood(self, rows: Tensor) -> Tensor:
        """Each near prototype's weight and position: (rows, NEIGHBOURS, 1 + dims)."""
        queries = as_queries(rows)
        squares = queries @ self._references
        near = least(squares, NEIGHBOURS)
        squares = squares.gather(1, near)
        # Slightly past the last one, so that equally distant prototypes share the weight.
        rims = 1.001 * squares.amax(1, keepdim=True).abs() + ROUNDING * queries[:, -2:-1] + 1e-30
        weights = (1 - squares / rims).clamp_(1e-3, 1) ** 3
        return torch.cat([weights[..., None], embedding(near, self.positions)], dim=2)


def fit_locator(rows: Tensor, targets: Tensor, count: int, crowd: float, *, exact: bool) -> Locator:
    """About `count` prototypes, each a mixture of a row and its neighbours, at the row's target.

    Each of these rows stands for `crowd` that will be placed. With `exact`, the prototypes
    make up for the averaging, so that a plot which users already know isn't smoothed.
    """
    if len(rows) < MIXED_ROWS:  # too few to hide among each other, so the locator is a constant
        rows = torch.zeros_like(rows)
    origin, seeds = rows.mean(0), torch.randperm(len(rows))[:count]
    seeds = seeds.repeat(math.ceil(NEIGHBOURS / len(seeds)))
    rows, positions = rows - origin, targets[seeds]
    centres = mixtures(rows, nearest_among(rows, seeds, MIXED_ROWS))
    probes, dims = rows[seeds[:PROBES]], targets.shape[1]
    near = nearest(probes, centres, NEIGHBOURS)
    reach = (positions[near] - positions[:PROBES, None]).square().sum(2).median() + 1e-18
    width = (probes - centres[near[:, -1]]).norm(dim=1).median().clamp(min=1e-12)
    waves = FREQUENCY / width * torch.randn(rows.shape[1], dims * WAVES, dtype=rows.dtype)
    spread = float(np.interp(crowd * len(rows) / len(seeds), CROWDS, SPREADS)) * reach.sqrt()
    amplitudes = spread * torch.eye(dims, dtype=rows.dtype).repeat(WAVES, 1)
    locator = Locator(origin, centres, positions, reach, waves, amplitudes)
    # Where neighbours lie no closer than any two rows do, corrections would only chase noise.
    follows = bool(reach < positions.var(0).sum())
    for _ in range(CORRECTIONS * (exact and follows)):
        errors = positions - locator(rows[seeds] + origin)
        steps = errors * (reach.sqrt() / errors.norm(dim=1, keepdim=True)).clamp(max=1)
        locator = replace(locator, positions=locator.positions + steps)
    return locator


def _mean(positions: Tensor, weights: Tensor) -> Tensor:
    return (weights * positions).sum(1) / weights.sum(0)
