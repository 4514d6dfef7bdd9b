"""Where noise is drawn: unshaped, and never inside a shape."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sharp.blocks import in_blocks
from sharp.shapes.fitted import ClusterShape
from sharp.shaping.overlap import directions
from sharp.shaping.sketch import Sketch

BAND = 0.13
"""The width of the band around each shape, relative to the side of an average one."""
CLEARANCE = 0.3
"""The share of that band that stays empty."""
PADDING = 1.08
"""An outline leaves out a shape's faint edge."""
TINY = 1e-9
"""Gives a direction to a point that is exactly at a centre."""


@dataclass(frozen=True)
class NoiseMap:
    """Noise moves with the clusters around it. What a shape would cover goes to a band outside it.

    `walls`, (shapes, directions, dims), are scaled so that a shape ends where walls · offset = 1.
    """

    sources: Tensor
    centres: Tensor
    walls: Tensor
    band: float
    radius: float

    def __call__(self, points: Tensor) -> Tensor:
        return in_blocks(self._moved, points, self.walls[..., 0].numel())

    def _moved(self, points: Tensor) -> Tensor:
        squares = (points[:, None] - self.sources).square().sum(2) + self.band**2
        points = points + (-2 * squares.log()).softmax(1) @ (self.centres - self.sources)
        offsets, lengths, edges = self._bearings(points)
        depths = (lengths / (edges + self.band)).clamp(max=1)
        wanted = edges + self.band * (CLEARANCE + (1 - CLEARANCE) * depths)
        pushes = (wanted / lengths - 1).clamp(min=0)[..., None] * offsets
        nearest = (lengths - edges).argmin(1)[:, None, None].expand(-1, 1, points.shape[1])
        points = points + TINY + pushes.gather(1, nearest)[:, 0]
        # Where shapes nearly touch, as in a fan, there is no band, so the row leaves the plot.
        _, lengths, edges = self._bearings(points)
        caught = (lengths - edges).amin(1, keepdim=True) < CLEARANCE * self.band / 2
        radii = points.norm(dim=1, keepdim=True)
        outside = points / radii * (self.radius + self.band * (1 + radii / self.radius))
        return torch.where(caught, outside, points)

    def _bearings(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From each shape's centre: the offset, its length, and the edge's distance that way."""
        offsets = points[:, None] - self.centres + TINY
        lengths = offsets.norm(dim=2)
        return offsets, lengths, lengths / (offsets[:, :, None] * self.walls).sum(3).amax(2)


def fit_noise_map(sketch: Sketch, shapes: Iterable[ClusterShape]) -> NoiseMap:
    shapes = list(shapes)
    centres = torch.from_numpy(np.stack([shape.centre for shape in shapes]))
    axes = directions(centres.shape[1], 24).double()
    axes = torch.cat([axes, -axes])
    reaches = torch.stack([(torch.tensor(shape.outline) @ axes.T).amax(0) for shape in shapes])
    reaches = PADDING * (reaches - centres @ axes.T).clamp(min=TINY)
    side = float(np.mean([shape.area for shape in shapes])) ** (1 / centres.shape[1])
    sources = torch.stack([points.median(0).values for points in sketch.points])
    radius = max(float(np.linalg.norm(shape.outline, axis=1).max()) for shape in shapes)
    return NoiseMap(sources, centres, axes / reaches[..., None], BAND * side, radius)
