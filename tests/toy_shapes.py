"""A plugin as a stranger would write it: concave, and with none of the optional geometry."""

import math

import torch
from torch.distributions import constraints

import sharp


class Ring(sharp.Shape):
    name = "ring"

    hole: float = 0.5

    def params(self, dims):
        return [
            sharp.Param("x"),
            sharp.Param("y"),
            sharp.Param("radius", constraint=constraints.positive, initial=1.0),
        ]

    def sample(self, params):
        turn, share = torch.rand_like(params["x"]), torch.rand_like(params["x"])
        reach = params["radius"] * (self.hole**2 + share * (1 - self.hole**2)).sqrt()
        rim = torch.cat([(math.tau * turn).cos(), (math.tau * turn).sin()], dim=-1)
        return self._centre(params) + reach * rim

    def contains(self, params, points):
        reach = (points - self._centre(params)).norm(dim=-1) / params["radius"][..., 0]
        return (reach > self.hole - 0.01) & (reach < 1.01)

    @sharp.regularizer(0.1)
    def radius(self, params):
        return sharp.scale_divergence(params["radius"])

    def _centre(self, params):
        return torch.cat([params["x"], params["y"]], dim=-1)


@sharp.hookimpl
def sharp_shapes():
    return [Ring]
