"""Small pieces of mathematics that many shapes need."""

from itertools import combinations

import torch
from torch import Tensor


def rotate(points: Tensor, angles: Tensor, *, inverse: bool = False) -> Tensor:
    """Turn points, (*batch, dims), by one angle for each pair of axes: one in 2-D, three in 3-D."""
    coordinates = list(points.unbind(-1))
    planes = list(enumerate(combinations(range(len(coordinates)), 2)))
    for index, (first, second) in planes[::-1] if inverse else planes:
        angle = -angles[..., index] if inverse else angles[..., index]
        cos, sin = angle.cos(), angle.sin()
        x, y = coordinates[first], coordinates[second]
        coordinates[first], coordinates[second] = cos * x - sin * y, sin * x + cos * y
    return torch.stack(coordinates, dim=-1)


def scale_divergence(scale: Tensor) -> Tensor:
    """Σ(s² − log s² − 1): twice the KL divergence of a centred Gaussian from the unit one."""
    return (scale.square() - 2 * scale.log() - 1).sum(-1)
