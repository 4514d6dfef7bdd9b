"""Directions around a circle, and the corners that stand for a smooth outline."""

import math

import torch
from torch import Tensor

CORNERS = 96


def heading(turns: Tensor) -> Tensor:
    """The unit vector at each angle: from (*batch, 1) to (*batch, 2)."""
    return torch.cat([turns.cos(), turns.sin()], dim=-1)


def rays() -> Tensor:
    """Unit vectors at equal steps around the circle: (corners, 2)."""
    return heading(torch.arange(CORNERS, dtype=torch.double)[:, None] * math.tau / CORNERS)


def superellipse(radius: float, power: float) -> Tensor:
    """The curve |x|^power + |y|^power = radius^power."""
    boxed = rays() / rays().abs().amax(1, keepdim=True)
    return radius * boxed / boxed.norm(p=power, dim=1, keepdim=True)
