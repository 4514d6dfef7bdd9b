"""What the ellipse and the square share: a standard distribution, scaled, turned and moved."""

import math

from torch import Tensor
from torch.distributions import constraints

from sharp import Param, Params, Shape, rotate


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

    def standardize(self, params: Params, points: Tensor) -> Tensor:
        return rotate(points - params["centre"], params["angle"], inverse=True) / params["scale"]
