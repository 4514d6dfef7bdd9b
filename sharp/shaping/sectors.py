"""Shapes that can't be moved fan out from the origin, each in a sector of its own."""

import math

import torch
from torch import Tensor

GUTTER = 0.2
"""The share of a sector that stays empty. A wider one leaves the shapes thinner."""


def fan_sectors(centres: Tensor, areas: Tensor) -> tuple[Tensor, Tensor]:
    """Where each shape's middle belongs, and the outward normals of its sector's two sides.

    Sectors keep the clusters' order around the origin, and their angles follow the areas.
    """
    order = bearings(centres).argsort()
    angles = math.tau * areas / areas.sum()
    middles = torch.empty_like(angles)
    middles[order] = angles[order].cumsum(0) - angles[order] / 2
    middles += torch.polar(areas, bearings(centres) - middles).sum().angle()
    half = (1 - GUTTER) * angles.clamp(max=math.pi / 2) / 2
    reach = 2 / 3 * (areas / half).sqrt()
    normals = torch.stack([_unit(middles + side * (half + math.pi / 2)) for side in (-1, 1)], dim=2)
    return reach[:, None] * _unit(middles), normals


def bearings(points: Tensor) -> Tensor:
    return torch.atan2(points[:, 1], points[:, 0])


def _unit(angles: Tensor) -> Tensor:
    return torch.stack([angles.cos(), angles.sin()], dim=1)
