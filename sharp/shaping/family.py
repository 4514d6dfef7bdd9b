"""The clusters that have one shape, and the raw parameters that are learned for them."""

import torch
from torch import Tensor

from sharp.errors import ShapeError
from sharp.randomness import seeded
from sharp.shapes.contract import Params
from sharp.shapes.draws import area, even_draws, outline
from sharp.shapes.parameters import ParameterSpace, repeated, selected

DRAWS = 128
PROBE_STEP = 0.125
MOVE_ROUNDS = 20


class Family:
    """A cluster's points are `size` times its draws, where the prior would have its area.

    `raw` is (clusters, numbers). Plugins don't say which numbers are a position, so that is found
    by trying them: `slide` is the change that moves a shape one unit along each axis, if any does.
    """

    def __init__(self, space: ParameterSpace, clusters: list[int], areas: Tensor) -> None:
        self.space, self.clusters = space, clusters
        shape, start = space.shape, space.initial()
        prior = even_draws(shape, space.values(start), 1024, space.dims)
        if (prior_area := area(shape, space.values(start), prior)) <= 0:
            raise ShapeError(f"Shape {shape.name!r} has no area, so rows can't fill it.")
        self.sizes = (areas[clusters] / prior_area) ** (1 / space.dims)
        self.spreads = self.sizes * spread(prior).float()
        # Draws are compared over the share that the shape covers, so that tails don't decide.
        self.trim = round(DRAWS * (1 - shape.coverage()) / 7)
        self._prior = space.values(start.repeat(len(clusters), 1))

        effects = _translations(space, start)
        # A link that magnifies a position would magnify the trainer's steps too.
        self._gains = 1 / effects.norm(dim=1).clamp(min=1)
        self.raw = (start / self._gains).repeat(len(clusters), 1)
        movable = torch.linalg.matrix_rank(effects) == space.dims
        self.slide = torch.linalg.pinv(effects * self._gains[:, None]) if movable else None

    def params(self, raw: Tensor) -> dict[str, Tensor]:
        return self.space.values(raw * self._gains)

    def draws(self, params: Params, seed: int) -> Tensor:
        """Random draws in the plot: (clusters, draws, dims)."""
        with seeded(seed):
            return self.sizes[:, None, None] * self.space.shape.sample(repeated(params, DRAWS))

    def growth(self, draws: Tensor, seed: int) -> Tensor:
        """The log of each area over the prior's. The draws' seed cancels most of the noise."""
        return _log_volume(draws) - _log_volume(self.draws(self._prior, seed))

    def middles(self) -> Tensor:
        return self.draws(self.params(self.raw), 0).mean(1)

    def move(self, shifts: Tensor) -> None:
        """Translate the shapes, in several steps if the link of their position isn't linear."""
        if self.slide is None:
            return
        wanted = self.middles() + shifts.float()
        for _ in range(MOVE_ROUNDS):
            left = (wanted - self.middles()) / self.sizes[:, None]
            if left.abs().max() < 1e-3:
                break
            self.raw += left @ self.slide

    def ungoverned(self) -> list[int]:
        """The raw numbers that have no preferred value and aren't a position, such as angles."""
        price = ParameterSpace(self.space.shape, self.space.dims).regularization
        steps = torch.eye(self.space.size, dtype=torch.float32) / 2
        free = price(self.params(self.raw[0] + steps)) == price(
            self.params(self.raw[0] + 0 * steps)
        )
        if self.slide is not None:
            free &= self.slide.abs().sum(0) < 1e-3
        return free.nonzero()[:, 0].tolist()

    def outlines(self) -> list[Tensor]:
        shape, everyone, found = self.space.shape, self.params(self.raw), []
        for index, size in enumerate(self.sizes):
            params = selected(everyone, index)
            draws = even_draws(shape, params, 256, self.space.dims)
            found.append(size * outline(shape, params, draws))
        return found


def spread(points: Tensor) -> Tensor:
    """The root mean square distance from the mean."""
    return points.var(-2, correction=0).sum(-1).sqrt()


def _translations(space: ParameterSpace, start: Tensor) -> Tensor:
    """How far each raw number moves the shape, (numbers, dims); 0 unless all draws move alike."""

    def draws(raw: Tensor) -> Tensor:
        with seeded(0):
            return space.shape.sample(repeated(space.values(raw), 16))

    effects = start.new_zeros(len(start), space.dims)
    for index, unit in enumerate(torch.eye(len(start), dtype=start.dtype)):
        slopes = (draws(start + PROBE_STEP * unit) - draws(start)) / PROBE_STEP
        if (slopes - slopes[0]).norm(dim=1).max() < 1e-3 * slopes[0].norm():
            effects[index] = slopes.mean(0)
    return effects


def _log_volume(points: Tensor) -> Tensor:
    """The log of the area, up to a constant: half the log determinant of the covariance."""
    centred = points - points.mean(-2, keepdim=True)
    ridge = 1e-9 * torch.eye(points.shape[-1], dtype=points.dtype)
    return (centred.mT @ centred / points.shape[-2] + ridge).logdet() / 2
