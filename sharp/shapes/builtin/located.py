"""What the ellipse and the square share: a standard distribution, scaled, turned and moved."""

import math

import torch
from torch import Tensor
from torch.distributions import constraints

from sharp import Param, Params, Shape, regularizer, rotate

OUTLINE_VERTICES = 96


class Located(Shape):
    """z = centre + R(angle) · (scale ∘ ε), where a subclass says how ε is distributed."""

    dimensions = (1, 2, 3)

    rotate: bool

    def params(self, dims: int) -> list[Param]:
        return [
            Param("centre", dims, penalty=0.5),
            Param(
                "scale",
                dims,
                constraint=constraints.positive,
                initial=1.0,
                link=lambda raw: raw.square() + 1e-3,
                penalty=0.5,
            ),
            Param(
                "angle",
                max(math.comb(dims, 2), 1),
                constraint=constraints.interval(-math.pi, math.pi),
                link=lambda raw: math.pi * raw.tanh(),
                frozen=not self.rotate or dims == 1,
            ),
        ]

    def place(self, params: Params, standard: Tensor) -> Tensor:
        return params["centre"] + rotate(params["scale"] * standard, params["angle"])

    def superellipse(self, params: Params, radius: float, power: float) -> Tensor | None:
        """The curve |ε₁|^power + |ε₂|^power = radius^power, placed. It exists only in 2-D."""
        if params["centre"].shape[-1] != 2:
            return None
        turn = torch.arange(OUTLINE_VERTICES).to(params["centre"]) * math.tau / OUTLINE_VERTICES
        rays = torch.stack([turn.cos(), turn.sin()], dim=1)
        rays = rays / rays.abs().amax(1, keepdim=True)
        return self.place(params, radius * rays / rays.norm(p=power, dim=1, keepdim=True))

    def standardize(self, params: Params, points: Tensor) -> Tensor:
        return rotate(points - params["centre"], params["angle"], inverse=True) / params["scale"]

    @regularizer(0.001)
    def centre(self, params: Params) -> Tensor:
        return params["centre"].square().sum(-1)
