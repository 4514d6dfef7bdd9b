"""An average of draws can fall outside a concave shape. This moves such points back in."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sharp.layout.neighbours import nearest
from sharp.shapes.fitted import ClusterShape
from sharp.shaping.overlap import directions

CANDIDATES = 8
RADII = 10


@dataclass(frozen=True)
class Interior:
    """Balls that lie inside a shape, one about each draw. They stand in for the plugin."""

    centres: Tensor
    radii: Tensor

    def __call__(self, points: Tensor) -> Tensor:
        near = nearest(points, self.centres, CANDIDATES)
        excess = (points[:, None] - self.centres[near]).norm(dim=2) - self.radii[near]
        ball = near.gather(1, excess.argmin(1, keepdim=True))[:, 0]
        offsets = points - self.centres[ball]
        shrink = (self.radii[ball] / offsets.norm(dim=1).clamp(min=1e-30)).clamp(max=1)
        return self.centres[ball] + shrink[:, None] * offsets


def interior_if_concave(shape: ClusterShape, draws: Tensor) -> Interior | None:
    midpoints = (draws + draws[torch.randperm(len(draws))]) / 2
    if shape.contains(midpoints).all():
        return None
    axes = directions(draws.shape[1], 8).double()
    step = (shape.area / len(draws)) ** (1 / draws.shape[1]) * 2 / RADII
    rings = step * torch.arange(1, RADII + 1)[:, None, None] * torch.cat([axes, -axes])
    probes = draws[:, None, None] + rings
    inside = torch.from_numpy(shape.contains(probes.flatten(0, 2))).view(probes.shape[:3])
    # Slightly smaller than the last ring that fits, as the edge can dip between two probes.
    return Interior(draws, 0.9 * step * inside.all(2).cumprod(1).sum(1).double())
