"""The part of the plot that a cluster's rows may fill, from its shape's sampler and outline."""

from functools import cached_property

import torch
from scipy.ndimage import distance_transform_edt
from torch import Tensor

from sharp.errors import ShapeError
from sharp.model.operators.finishing import Confinement, wrapped
from sharp.randomness import Redirected, stream
from sharp.shapes.draws import hull, thinned
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.parameters import repeated, selected
from sharp.shapes.walls import hull_depths, hull_walls
from sharp.shaping.globe import flattened, frame_of

BALLS = 2048
PROBES = 2**18
"""More balls, and a finer grid of probes, follow a concave edge more closely, and take longer."""


class Region:
    """Its points are those of the plot. But on a sphere they are in a flat chart of the patch."""

    def __init__(self, shape: ClusterShape) -> None:
        self.shape = shape
        self.frame = frame_of(shape.centre) if shape.shape.on_sphere else None
        self.corners, enclosed = hull(self.charted(torch.from_numpy(shape.outline)))
        if enclosed <= 0:
            raise ShapeError(f"Shape {shape.shape.name!r} has no area, so rows can't fill it.")
        self.area = shape.area if self.frame is None else enclosed
        self.centre = self.corners.mean(0)
        self.has_thin_parts = shape.shape.coverage() <= 0.95 or self.area < enclosed / 2
        self._walls = hull_walls(self.corners - self.centre)

    def draws(self, count: int) -> Tensor:
        """About `count` random draws, without those in the shape's tails."""
        plugin, params = self.shape.shape, repeated(selected(self.shape.members, 0), count)
        with Redirected():
            points = plugin.sample(params)
        if plugin.coverage() < 1 and (density := plugin.log_density(params, points)) is not None:
            rank = round((1 - plugin.coverage()) * count) + 1
            points = points[density >= density.kthvalue(rank).values]
        points = self.charted(self.shape.size * points.double() + torch.tensor(self.shape.origin))
        if not (inside := self.depths(points) < 1).any():
            raise ShapeError(f"Shape {plugin.name!r}: its draws lie outside its outline.")
        return points[inside]

    def depths(self, points: Tensor) -> Tensor:
        """How far out each point is: 0 at the centre, and 1 on the convex hull."""
        return hull_depths(self._walls, points - self.centre)

    def confined(self, points: Tensor) -> Tensor:
        kept = self.depths(points).clamp_(min=0.999).reciprocal_().mul_(0.999)
        points = self.centre.lerp(points, kept[:, None])
        return self.confinement(points) if self.confinement else points

    @cached_property
    def confinement(self) -> Confinement | None:
        """Balls that lie inside the shape, if it is concave."""
        with stream(0):
            some = self.draws(512)
            if self._contains((some + some.roll(1, 0)) / 2).all():
                return None
            draws = self.draws(8 * BALLS)
            draws = draws[thinned(draws, BALLS)]
        dims, (low, high) = draws.shape[1], self.corners.aminmax(dim=0)
        count = round(PROBES ** (1 / dims))
        steps = (high - low) / (count - 1)
        grid = torch.stack(torch.meshgrid(*[torch.arange(count)] * dims, indexing="ij"), dim=-1)
        inside = self._contains((low + grid * steps).view(-1, dims)).view(grid.shape[:-1])
        walled = torch.nn.functional.pad(inside, (1, 1) * dims).numpy()
        clearance = torch.from_numpy(distance_transform_edt(walled, steps.numpy()))
        nodes = ((draws - low) / steps).round().long() + 1
        # A draw lies off its probe, and the edge lies somewhere short of the first probe outside.
        return Confinement(draws, (clearance[tuple(nodes.T)] - 1.5 * steps.norm()).clamp(min=0), 8)

    def holds(self, points: Tensor) -> Tensor:
        """Whether each point of the plot is inside."""
        charted = self.charted(points)
        return (self.depths(charted) < 1) & self._contains(charted)

    def is_like(self, shape: ClusterShape) -> bool:
        """Whether its shape is that one, moved or scaled."""
        return self.shape.members is shape.members

    def in_plot(self, points: Tensor) -> Tensor:
        return points if self.frame is None else wrapped(points) @ self.frame

    def _contains(self, points: Tensor) -> Tensor:
        return torch.from_numpy(self.shape.contains(self.in_plot(points)))

    def charted(self, points: Tensor) -> Tensor:
        return points if self.frame is None else flattened(points @ self.frame.T)
