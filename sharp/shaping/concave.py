"""An average of draws can fall outside a concave shape. This moves such points back in."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from scipy.ndimage import distance_transform_edt
from torch import Tensor

from sharp.layout.neighbours import nearest

CANDIDATES = 8
PROBES = 2**16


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


def interior_if_concave(contains: Callable[[Tensor], Tensor], draws: Tensor) -> Interior | None:
    midpoints = (draws + draws[torch.randperm(len(draws))]) / 2
    if contains(midpoints).all():
        return None
    dims, (low, high) = draws.shape[1], draws.aminmax(dim=0)
    count = round(PROBES ** (1 / dims))
    steps = (high - low) / (count - 1)
    grid = torch.stack(torch.meshgrid(*[torch.arange(count)] * dims, indexing="ij"), dim=-1)
    inside = contains((low + grid * steps).view(-1, dims)).view(grid.shape[:-1])
    walled = torch.nn.functional.pad(inside, (1, 1) * dims).numpy()
    clearance = torch.from_numpy(distance_transform_edt(walled, steps.numpy()))
    nodes = ((draws - low) / steps).round().long() + 1
    # A draw lies off its node, and the edge lies somewhere short of the first probe outside.
    return Interior(draws, (clearance[tuple(nodes.T)] - 1.5 * steps.norm()).clamp(min=0))
