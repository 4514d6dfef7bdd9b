"""Round patches on one sphere."""

import math

import torch
from torch import Tensor
from torch.distributions import constraints

from sharp import Param, Params, Shape, hookimpl, regularizer
from sharp.shapes.builtin.curves import heading, rays

RADII = constraints.interval(0.005, 2.0)


class Sphere(Shape):
    """Uniform on the cap of the unit sphere that lies within `radius` radians of `direction`."""

    name = "sphere"
    dimensions = (3,)
    on_sphere = True

    def params(self, dims: int) -> list[Param]:
        return [
            Param("direction", 3, initial=(0.0, 0.0, 1.0), link=_unit),
            Param("radius", constraint=RADII, initial=0.35, role="size"),
        ]

    def sample(self, params: Params) -> Tensor:
        return self.from_cube(params, torch.rand_like(params["direction"]))

    def from_cube(self, params: Params, cube: Tensor) -> Tensor:
        bearing = heading(math.tau * cube[..., 1:2])
        return _place(params, cube[..., :1].sqrt() * (params["radius"] / 2).sin(), bearing)

    def contains(self, params: Params, points: Tensor) -> Tensor:
        chord = 2 * (params["radius"][..., 0] / 2).sin()
        near = (points - params["direction"]).norm(dim=-1) <= chord + self.tolerance
        return near & ((points.norm(dim=-1) - 1).abs() <= self.tolerance)

    def outline(self, params: Params) -> Tensor:
        bearing = rays().to(params["radius"])
        return _place(params, (params["radius"] / 2).sin().expand(len(bearing), 1), bearing)

    def area(self, params: Params) -> Tensor:
        return 4 * math.pi * (params["radius"][0] / 2).sin().square()

    @regularizer(0.05)
    def radius(self, params: Params) -> Tensor:
        """The KL divergence from the uniform distribution on the whole sphere."""
        return -2 * (params["radius"][..., 0] / 2).sin().log()


def _unit(raw: Tensor) -> Tensor:
    directed = raw.where(raw.norm(dim=-1, keepdim=True) > 1e-6, 1.0)
    return directed / directed.norm(dim=-1, keepdim=True)


def _place(params: Params, half_chord: Tensor, bearing: Tensor) -> Tensor:
    """Points about a pole, mirrored onto `direction`. The far pole gives a sound mirror."""
    direction = params["direction"]
    pole = -torch.ones_like(direction[..., 2:]).copysign(direction[..., 2:].detach())
    across = 2 * half_chord * (1 - half_chord.square()).sqrt() * bearing
    points = torch.cat([across, pole * (1 - 2 * half_chord.square())], dim=-1)
    normal = _unit(torch.cat([direction[..., :2], direction[..., 2:] - pole], dim=-1))
    return points - 2 * (points * normal).sum(-1, keepdim=True) * normal


@hookimpl
def sharp_shapes() -> list[type[Shape]]:
    return [Sphere]
