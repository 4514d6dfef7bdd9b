"""The clusters that have one shape, and the raw parameters that are learned for them."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from sharp.errors import ShapeError
from sharp.randomness import seeded
from sharp.shapes.contract import Params
from sharp.shapes.draws import area, even_draws, outline
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.parameters import ParameterSpace, repeated, selected

DRAWS = 1024
LEAST_DRAWS = 128
"""In a step of learning, for all clusters and for each. More are less noisy, and take longer."""
STRETCH = 0.25
"""Of a raw size. With less, the draws' noise would choose the angle; with more, the length."""


class Family:
    """`raw` is (clusters, numbers).

    Attributes:
        slide: The change of `raw` that moves a shape one unit along each axis, if any does.
        angles: The numbers that turn it.
        stretch: A change of `raw` that makes it longer one way, or 0 if none is declared.
    """

    def __init__(self, space: ParameterSpace, clusters: list[int]) -> None:
        self.space, self.clusters, start = space, clusters, space.initial()
        self.n_draws = max(DRAWS // len(clusters), LEAST_DRAWS)
        self.prior_area = cluster_shape(space, space.values(start)).area
        if self.prior_area <= 0:
            raise ShapeError(f"Shape {space.shape.name!r} has no area, so rows can't fill it.")
        effects, self.angles = _roles(space, start)
        # A link that magnifies a position would magnify the trainer's steps too.
        self._gains = 1 / effects.norm(dim=1).clamp(min=1)
        self._gains[self.angles] = 0.4  # a thin shape that wobbles would pass for a thick one
        self.prior = (start / self._gains).repeat(len(clusters), 1)
        self.raw = self.prior.clone()
        self.stretch = torch.zeros_like(start)
        for param, part in zip(space.free, self.stretch.split(space.sizes), strict=False):
            part[0] = STRETCH * (param.role == "size" and param.size > 1)
        movable = torch.linalg.matrix_rank(effects) == space.dims
        self.slide = torch.linalg.pinv(effects * self._gains[:, None]) if movable else None

    def params(self, raw: Tensor) -> dict[str, Tensor]:
        return self.space.values(raw * self._gains)

    def turned(self, index: int, values: Tensor) -> Tensor:
        """`raw` with each of these values for one angle, as its link takes them."""
        trials = self.raw.repeat(len(values), 1, 1)
        trials[:, :, index] = values[:, None] / self._gains[index]
        return trials

    def draws(self, params: Params, seed: int) -> Tensor:
        """(clusters, draws, dims)"""
        with seeded(seed):
            return self.space.shape.sample(repeated(params, self.n_draws))

    def moved(self, shapes: list[ClusterShape], shifts: Tensor) -> list[ClusterShape]:
        """Its shapes, translated: in several steps if the link of their position isn't linear."""
        if self.slide is None:
            return shapes
        sizes = torch.tensor([[shape.size] for shape in shapes])
        start = middles = self._middles()
        for _ in range(20):
            if (left := start + (shifts / sizes).float() - middles).abs().max() < 1e-3:
                break
            self.raw += left @ self.slide
            middles = self._middles()
        params, moves = self.params(self.raw), (sizes * (middles - start)).double().numpy()
        return [
            replace(shape.moved(move), origin=0.0, **_learned(selected(params, index)))
            for index, (shape, move) in enumerate(zip(shapes, moves, strict=True))
        ]

    def shapes(self, areas: Tensor) -> list[ClusterShape]:
        params = self.params(self.raw)
        return [
            cluster_shape(self.space, selected(params, index), float(wanted))
            for index, wanted in enumerate(areas)
        ]

    def _middles(self) -> Tensor:
        return self.draws(self.params(self.raw), 0).mean(1)


def cluster_shape(
    space: ParameterSpace, params: Params, wanted: float | None = None
) -> ClusterShape:
    """The shape as users see it, at the size that gives it the `wanted` area."""
    shape, dims = space.shape, space.dims
    # Where the draws' hull must stand in for the outline, few of them would cut its corners.
    count = 4096 if shape.outline(params) is None else 256
    with seeded(0):
        draws = even_draws(shape, params, count, dims)
    own = area(shape, params, draws)
    size = 1.0 if wanted is None else (wanted / max(own, 1e-30)) ** (1 / dims)
    return ClusterShape(
        shape,
        size=size,
        centre=size * draws.mean(0).numpy(),
        area=size**dims * own,
        outline=size * outline(shape, params, draws).numpy(),
        **_learned(params),
    )


def _learned(params: Params) -> dict[str, Any]:
    return {
        "params": {name: value.numpy().copy() for name, value in params.items()},
        "members": {name: value[None].clone() for name, value in params.items()},
    }


def _roles(space: ParameterSpace, start: Tensor) -> tuple[Tensor, list[int]]:
    """How far each raw number moves the shape, (numbers, dims), and which numbers are angles.

    Where a plugin declares no role, a position is what moves all draws alike, and an angle what
    keeps their distances otherwise.
    """

    def draws(raw: Tensor) -> Tensor:
        with seeded(0):
            return space.shape.sample(repeated(space.values(raw), 16))

    effects, angles, before = start.new_zeros(len(start), space.dims), [], draws(start)
    roles = [param.role for param in space.free for _ in range(param.size)]
    for index, unit in enumerate(torch.eye(len(start), dtype=start.dtype)):
        after = draws(start + unit / 8)
        slopes, role = 8 * (after - before), roles[index]
        if role is None and torch.allclose(torch.pdist(after), torch.pdist(before), 1e-3, 1e-5):
            alike = (slopes - slopes[0]).norm(dim=1).max() <= 1e-3 * slopes[0].norm()
            role = "position" if alike else "angle"
        if role == "position":
            effects[index] = slopes.mean(0)
        elif role == "angle":
            angles.append(index)
    return effects, angles
