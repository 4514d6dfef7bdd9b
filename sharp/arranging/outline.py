"""The part of the plot that one cluster's rows are arranged in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from matplotlib.path import Path
from numpy.typing import NDArray

from sharp.errors import ShapeError
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.walls import hull_depths, hull_walls

Points = NDArray[Any]


@dataclass(frozen=True)
class Outline:
    """The `vertices` leave out a shape's tails, and its `support` leaves out holes."""

    vertices: Points
    centre: Points
    area: float
    support: Callable[[Points], NDArray[np.bool_]] | None = None

    @classmethod
    def of(cls, shape: ClusterShape | NDArray[np.floating]) -> Self:
        support = shape.contains if isinstance(shape, ClusterShape) else None
        vertices = np.asarray(getattr(shape, "outline", shape), np.float64)
        middle = vertices.mean(0)
        here, there = vertices - middle, np.roll(vertices, -1, 0) - middle
        areas = (here[:, 0] * there[:, 1] - here[:, 1] * there[:, 0]) / 2
        if not abs(area := areas.sum()) > 0:
            raise ShapeError("A shape has no area, so rows can't be arranged in it.")
        return cls(vertices, middle + areas @ (here + there) / (3 * area), abs(area), support)

    def contains(self, points: Points) -> NDArray[np.bool_]:
        inside = Path(self.vertices).contains_points(points)
        if self.support is not None and inside.any():
            inside[inside] = self.support(points[inside])
        return inside

    def depths(self, points: Points) -> NDArray[np.float64]:
        """How far out each point is: 0 in the middle, and 1 on the convex hull."""
        corners, offsets = (torch.from_numpy(it - self.centre) for it in (self.vertices, points))
        return hull_depths(hull_walls(corners), offsets).numpy()
