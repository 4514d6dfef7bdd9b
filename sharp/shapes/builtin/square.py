"""Squares and rectangles, from a generalized Normal."""

from typing import ClassVar

import torch
from pydantic import Field
from scipy.special import gammaincinv
from torch import Tensor
from torch.distributions import Gamma

from sharp import Located, Params, Shape, hookimpl, regularizer, scale_divergence
from sharp.shapes.builtin.curves import superellipse

# |ε|^ω exceeds this about once in 10¹⁰ draws.
REACH = 23.0


class Square(Located):
    """A rectangle, which is round at omega = 2 and gets sharper corners as omega grows.

    Each ε has density ∝ exp(−|ε|^ω).
    """

    name = "square"
    dimensions: ClassVar[tuple[int, ...]] = (1, 2, 3)

    omega: float = Field(default=50.0, ge=1, le=1000)

    def sample(self, params: Params) -> Tensor:
        ones = torch.ones_like(params["centre"])
        # The usual ±Gamma(1/ω)^(1/ω) underflows at large ω, which leaves a hole at zero.
        width = Gamma(ones + 1 / self.omega, ones, validate_args=False).sample() ** (1 / self.omega)
        return self.place(params, (2 * torch.rand_like(ones) - 1) * width)

    def from_cube(self, params: Params, cube: Tensor) -> Tensor:
        signed = 2 * cube.double() - 1
        power = torch.as_tensor(gammaincinv(1 / self.omega, signed.abs().cpu().numpy())).to(signed)
        # Where the power underflows the density is flat, so the quantile is linear.
        flat = signed * torch.lgamma(signed.new_tensor(1 + 1 / self.omega)).exp()
        standard = torch.where(power > 1e-30, signed.sign() * power ** (1 / self.omega), flat)
        return self.place(params, standard.to(cube))

    def contains(self, params: Params, points: Tensor) -> Tensor:
        limit = REACH ** (1 / self.omega) + self.slack(params)
        return self.standardize(params, points).abs().amax(-1) <= limit

    def coverage(self) -> float:
        return 1 - 0.1 / self.omega

    def log_density(self, params: Params, points: Tensor) -> Tensor:
        return -self.standardize(params, points).abs().pow(self.omega).sum(-1)

    def outline(self, params: Params) -> Tensor | None:
        if len(params["centre"]) != 2:
            return None
        radius = gammaincinv(2 / self.omega, self.coverage()) ** (1 / self.omega)
        return self.place(params, superellipse(float(radius), self.omega).to(params["centre"]))

    @regularizer(0.055)
    def scale(self, params: Params) -> Tensor:
        # The exact divergence is Σ((s^ω − 1)/ω − log s), which overflows just past s = 1. This
        # one has the same minimum and the same −log s, which is all that acts on small scales.
        return scale_divergence(params["scale"])


class Cube(Square):
    """The square in three dimensions."""

    name = "cube"
    dimensions = (3,)


@hookimpl
def sharp_shapes() -> list[type[Shape]]:
    return [Square, Cube]
