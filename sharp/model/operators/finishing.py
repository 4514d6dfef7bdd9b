"""The last steps to a row's point: into a concave shape, out of all shapes, or onto the sphere."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from sharp.blocks import in_blocks
from sharp.neighbors.exact import nearest

_TINY = 1e-9
"""Gives a direction to a point that is exactly at a centre."""


@dataclass(frozen=True)
class Confinement:
    """An average of places can fall outside a concave shape. This moves it into the nearest ball.

    The balls lie inside the shape, and stand in for its plugin. `k` of them are tried.
    """

    centres: Tensor
    radii: Tensor
    k: int

    def __call__(self, points: Tensor) -> Tensor:
        near = nearest(points, self.centres, self.k)
        excess = (points[:, None] - self.centres[near]).norm(dim=2) - self.radii[near]
        ball = near.gather(1, excess.argmin(1, keepdim=True))[:, 0]
        offsets = points - self.centres[ball]
        shrink = (self.radii[ball] / offsets.norm(dim=1).clamp(min=1e-30)).clamp(max=1)
        return self.centres[ball] + shrink[:, None] * offsets


@dataclass(frozen=True)
class NoiseBand:
    """Noise moves with the clusters around it. What a shape would cover goes to a band outside it.

    `walls`, (shapes, directions, dims), are scaled so that a shape ends where walls · offset = 1.
    `clearance` is the share of the band that stays empty.
    """

    sources: Tensor
    centres: Tensor
    walls: Tensor
    band: float
    radius: float
    clearance: float

    def __call__(self, points: Tensor) -> Tensor:
        return in_blocks(self._moved, points, self.walls[..., 0].numel())

    def _moved(self, points: Tensor) -> Tensor:
        squares = (points[:, None] - self.sources).square().sum(2) + self.band**2
        points = points + (-2 * squares.log()).softmax(1) @ (self.centres - self.sources)
        offsets, lengths, edges = self._bearings(points)
        depths = (lengths / (edges + self.band)).clamp(max=1)
        wanted = edges + self.band * (self.clearance + (1 - self.clearance) * depths)
        pushes = (wanted / lengths - 1).clamp(min=0)[..., None] * offsets
        nearest = (lengths - edges).argmin(1)[:, None, None].expand(-1, 1, points.shape[1])
        points = points + _TINY + pushes.gather(1, nearest)[:, 0]
        # Where shapes nearly touch, as in a fan, there is no band, so the row leaves the plot.
        _, lengths, edges = self._bearings(points)
        caught = (lengths - edges).amin(1, keepdim=True) < self.clearance * self.band / 2
        radii = points.norm(dim=1, keepdim=True)
        outside = points / radii * (self.radius + self.band * (1 + radii / self.radius))
        return torch.where(caught, outside, points)

    def _bearings(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From each shape's centre: the offset, its length, and the edge's distance that way."""
        offsets = points[:, None] - self.centres + _TINY
        lengths = offsets.norm(dim=2)
        return offsets, lengths, lengths / (offsets[:, :, None] * self.walls).sum(3).amax(2)


@dataclass(frozen=True)
class SphereCharts:
    """A patch is filled in a flat chart at the pole. `frames`, by cluster, turn that into place."""

    frames: Tensor

    def __call__(self, clusters: Tensor, points: Tensor) -> Tensor:
        return (wrapped(points)[:, :, None] * self.frames[clusters]).sum(1)


@dataclass(frozen=True)
class Blend:
    """`strength` of the way from the plain layout to the shapes.

    With a `sphere_scale`, the layout is enlarged by it and wrapped, and points stay on the sphere.
    """

    strength: float
    sphere_scale: float | None = None

    def __call__(self, layout: Tensor, shaped: Tensor) -> Tensor:
        if self.sphere_scale is None:
            return torch.lerp(layout, shaped, self.strength)
        plain = wrapped(self.sphere_scale * layout[:, :2])
        return normalize(torch.lerp(plain, shaped, self.strength))


def wrapped(chart: Tensor) -> Tensor:
    """From the plane to the sphere, with the origin at (0, 0, 1). It keeps angles."""
    square = chart.square().sum(1, keepdim=True)
    return torch.cat([2 * chart, 1 - square], dim=1) / (1 + square)
