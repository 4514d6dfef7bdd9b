"""The corners that stand for a smooth outline."""

import math

import torch
from torch import Tensor

CORNERS = 96


def rays() -> Tensor:
    """Unit vectors at equal steps around the circle: (corners, 2)."""
    turns = torch.arange(CORNERS, dtype=torch.double) * math.tau / CORNERS
    return torch.stack([turns.cos(), turns.sin()], dim=1)


def superellipse(radius: float, power: float) -> Tensor:
    """The curve |x|^power + |y|^power = radius^power."""
    boxed = rays() / rays().abs().amax(1, keepdim=True)
    return radius * boxed / boxed.norm(p=power, dim=1, keepdim=True)
