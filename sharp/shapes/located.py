"""The commonest kind of shape: a standard distribution that is scaled, turned and moved."""

import math

import torch
from torch import Tensor
from torch.distributions import constraints

from sharp.shapes.contract import Param, Params, Shape, regularizer
from sharp.shapes.geometry import rotate, scale_divergence

ROUNDING = 4 * torch.finfo(torch.float32).eps


def angle_param(dims: int, *, frozen: bool = False) -> Param:
    """The parameter "angle", with the angles that `rotate` takes in `dims` dimensions."""
    return Param(
        "angle",
        max(math.comb(dims, 2), 1),
        constraint=constraints.interval(-math.pi, math.pi),
        link=lambda raw: math.pi * raw.tanh(),
        frozen=frozen,
        role="angle",
    )


class Located(Shape):
    """z = centre + R(angle) · (scale ∘ ε), where a subclass says how ε is distributed.

    `rotate=False` freezes the angle at 0. `stretch=False` leaves one scale for all axes.
    """

    rotate: bool = False
    stretch: bool = True

    def params(self, dims: int) -> list[Param]:
        return [
            Param("centre", dims, role="position", penalty=0.5),
            Param(
                "scale",
                dims if self.stretch else 1,
                constraint=constraints.positive,
                initial=1.0,
                link=lambda raw: raw.square() + 1e-3,
                role="size",
                penalty=0.5,
            ),
            angle_param(dims, frozen=not self.rotate or dims == 1),
        ]

    def place(self, params: Params, standard: Tensor) -> Tensor:
        """From ε to z."""
        return params["centre"] + rotate(params["scale"] * standard, params["angle"])

    def standardize(self, params: Params, points: Tensor) -> Tensor:
        """From z back to ε."""
        return rotate(points - params["centre"], params["angle"], inverse=True) / params["scale"]

    def slack(self, params: Params) -> Tensor:
        """The tolerance on ε, (*batch,). Rounding counts more in a small shape far out."""
        reach = params["centre"].norm(dim=-1) + params["scale"].amax(-1)
        return self.tolerance + ROUNDING * reach / params["scale"].amin(-1)

    @regularizer(0.1)
    def scale(self, params: Params) -> Tensor:
        return scale_divergence(params["scale"])

    @regularizer(0.001)
    def centre(self, params: Params) -> Tensor:
        return params["centre"].square().sum(-1)
