"""Shapes that are given by their corners, and filled evenly."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from sharp.errors import ShapeError
from sharp.shapes.contract import Params
from sharp.shapes.draws import enclosed
from sharp.shapes.located import Located
from sharp.shapes.trapezoids import Trapezoids


class Polygonal(Located):
    """ε is uniform inside `rings`, which are centred and scaled to reach to 1."""

    @abstractmethod
    def rings(self) -> Sequence[ArrayLike]:
        """The corners of each closed edge, (corners, 2), in any unit. Edges mustn't cross.

        A ring inside another is a hole.
        """

    def sample(self, params: Params) -> Tensor:
        return self.from_cube(params, torch.rand_like(params["centre"]))

    def from_cube(self, params: Params, cube: Tensor) -> Tensor:
        return self.place(params, self._region.fill(cube))

    def contains(self, params: Params, points: Tensor) -> Tensor:
        return self._region.contains(self.standardize(params, points), self.slack(params))

    def outline(self, params: Params) -> Tensor | None:
        *others, largest = sorted(self._rings, key=enclosed)
        whole, slack = Trapezoids.inside([largest]), torch.tensor(self.tolerance)
        if others and not whole.contains(torch.cat(others), slack).all():
            return None  # several parts have no one edge, so their hull stands in
        return self.place(params, largest.to(params["centre"]))

    def area(self, params: Params) -> Tensor:
        return self._region.area() * params["scale"].expand(2).prod()

    @cached_property
    def _rings(self) -> list[Tensor]:
        rings = [torch.from_numpy(np.array(ring, dtype=np.float64)) for ring in self.rings()]
        if not rings or any(ring.shape[1:] != (2,) or not enclosed(ring) > 0 for ring in rings):
            raise ShapeError(
                f"Shape {self.name!r}: each of its `rings` must be pairs of numbers around an area."
            )
        corners = torch.cat(rings)
        middle = (corners.amin(0) + corners.amax(0)) / 2
        return [(ring - middle) / (corners - middle).abs().max() for ring in rings]

    @cached_property
    def _region(self) -> Trapezoids:
        return Trapezoids.inside(self._rings)
