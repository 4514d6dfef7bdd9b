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


@dataclass(frozen=True)
class NoiseMap:
    """Noise moves with the clusters around it. What a shape would cover goes to a band outside it.

    `walls`, (shapes, directions, dims), are scaled so that a shape ends where walls · offset = 1.
    """

    sources: Tensor
    centres: Tensor
    walls: Tensor
    band: float

    def __call__(self, points: Tensor) -> Tensor:
        return in_blocks(self._moved, points, self.walls[..., 0].numel())

    def _moved(self, points: Tensor) -> Tensor:
        squares = (points[:, None] - self.sources).square().sum(2) + self.band**2
        points = points + (-2 * squares.log()).softmax(1) @ (self.centres - self.sources)
        # Where shapes nearly touch, as in a fan, the first band can reach into the next shape.
        return self._expelled(self._expelled(points, self.band), self.band / 50)

    def _expelled(self, points: Tensor, band: float) -> Tensor:
        offsets = points[:, None] - self.centres + 1e-9
        lengths = offsets.norm(dim=2)
        edges = lengths / (offsets[:, :, None] * self.walls).sum(3).amax(2)
        depths = (lengths / (edges + band)).clamp(max=1)
        wanted = edges + band * (CLEARANCE + (1 - CLEARANCE) * depths)
        pushes = (wanted / lengths - 1).clamp(min=0)[..., None] * offsets
        nearest = (lengths - edges).argmin(1)[:, None, None].expand(-1, 1, points.shape[1])
        return points + 1e-9 + pushes.gather(1, nearest)[:, 0]


def fit_noise_map(sketch: Sketch, shapes: Iterable[ClusterShape]) -> NoiseMap:
    shapes = list(shapes)
    centres = torch.from_numpy(np.stack([shape.centre for shape in shapes]))
    axes = directions(centres.shape[1], 24).double()
    axes = torch.cat([axes, -axes])
    reaches = torch.stack([(torch.tensor(shape.outline) @ axes.T).amax(0) for shape in shapes])
    reaches = (reaches - centres @ axes.T).clamp(min=1e-9)
    side = float(np.mean([shape.area for shape in shapes])) ** (1 / centres.shape[1])
    sources = torch.stack([points.median(0).values for points in sketch.points])
    return NoiseMap(sources, centres, axes / reaches[..., None], BAND * side)
