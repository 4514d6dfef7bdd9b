"""Ellipses, from a Gaussian."""

import math
from typing import ClassVar

import torch
from torch import Tensor

from sharp import Located, Params, Shape, hookimpl
from sharp.shapes.builtin.curves import heading, superellipse

# A draw lies further out than this many standard deviations about once in 10¹⁰.
REACH = 7.0


class Ellipse(Located):
    """An ellipse with a dense middle and a soft edge.

    ε ~ Normal(0, I). With `rotate=False` the ellipses' axes are the plot's.
    """

    name = "ellipse"
    dimensions: ClassVar[tuple[int, ...]] = (1, 2, 3)

    rotate: bool = True

    def sample(self, params: Params) -> Tensor:
        return self.place(params, torch.randn_like(params["centre"]))

    def from_cube(self, params: Params, cube: Tensor) -> Tensor:
        if cube.shape[-1] != 2:
            return self.place(params, torch.special.ndtri(cube))
        # In polar form, the draws inside any contour have a smooth edge.
        radius, turn = (-2 * torch.log1p(-cube[..., :1])).sqrt(), math.tau * cube[..., 1:]
        return self.place(params, radius * heading(turn))

    def contains(self, params: Params, points: Tensor) -> Tensor:
        return self.standardize(params, points).norm(dim=-1) <= REACH

    def coverage(self) -> float:
        return 0.95

    def outline(self, params: Params) -> Tensor | None:
        if len(params["centre"]) != 2:
            return None
        radius = math.sqrt(-2 * math.log(1 - self.coverage()))
        return self.place(params, superellipse(radius, 2).to(params["centre"]))


class Ellipsoid(Ellipse):
    """The ellipse in three dimensions."""

    name = "ellipsoid"
    dimensions = (3,)


@hookimpl
def sharp_shapes() -> list[type[Shape]]:
    return [Ellipse, Ellipsoid]
