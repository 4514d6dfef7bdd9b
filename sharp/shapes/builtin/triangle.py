"""Triangles, from a Dirichlet over barycentric coordinates."""

import math

import torch
from torch import Tensor

from sharp import Param, Params, Shape, angle_param, hookimpl, regularizer, rotate
from sharp.shapes.builtin import barycentric

HEIGHT = math.sqrt(3) / 2
VERTICES = ((0.0, 0.0), (0.5, HEIGHT), (1.0, 0.0))


class Triangle(Shape):
    """A triangle, whose rows may crowd toward its middle, edges or corners.

    z = translation + R(angle) · (scale ∘ Tw), with w ~ Dirichlet(concentration).
    T is the equilateral triangle with a vertex at the origin, so `translate=False` gives a fan.
    """

    name = "triangle"

    translate: bool = True

    def params(self, dims: int) -> list[Param]:
        return [
            barycentric.concentration(3),
            angle_param(dims),
            Param("scale", 2, initial=1.0, role="size"),
            Param("translation", 2, frozen=not self.translate, role="position", penalty=0.5),
        ]

    def sample(self, params: Params) -> Tensor:
        return self._place(params, barycentric.sample(params["concentration"]))

    def from_cube(self, params: Params, cube: Tensor) -> Tensor:
        return self._place(params, barycentric.from_cube(params["concentration"], cube))

    def contains(self, params: Params, points: Tensor) -> Tensor:
        x, y = rotate(points - params["translation"], params["angle"], inverse=True).unbind(-1)
        # Scales are signed and may be zero, so the edges are tested without dividing by them.
        x, y = (torch.stack([x, y], dim=-1) * params["scale"].sgn().add(0.5).sgn()).unbind(-1)
        width, height = (params["scale"].abs() * points.new_tensor([1, HEIGHT])).unbind(-1)
        slack = self.tolerance * (width + height + params["translation"].norm(dim=-1))
        under_roof = height * (x - width / 2).abs() - width / 2 * (height - y)
        return (
            (under_roof <= slack * torch.hypot(width / 2, height))
            & ((y - height / 2).abs() <= height / 2 + slack)
            & ((x - width / 2).abs() <= width / 2 + slack)
        )

    def outline(self, params: Params) -> Tensor:
        return self._place(params, torch.eye(3).to(params["scale"]))

    @regularizer(0.64)
    def concentration(self, params: Params) -> Tensor:
        return barycentric.unevenness(params["concentration"])

    @regularizer(0.1)
    def scale(self, params: Params) -> Tensor:
        return (params["scale"] - 1).square().sum(-1)

    @regularizer(0.002)
    def translation(self, params: Params) -> Tensor:
        return params["translation"].square().sum(-1)

    def _place(self, params: Params, weights: Tensor) -> Tensor:
        base = weights @ weights.new_tensor(VERTICES)
        return params["translation"] + rotate(params["scale"] * base, params["angle"])


@hookimpl
def sharp_shapes() -> list[type[Shape]]:
    return [Triangle]
