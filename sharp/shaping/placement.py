"""Learning each cluster's shape parameters by gradient.

The loss is the sliced Wasserstein distance between the cluster and the sampler's draws, plus the
plugin's regularizers, a term that holds the area, and a penalty on overlap.
"""

import math
import warnings
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.layout.strays import tamed
from sharp.progress import Progress
from sharp.randomness import draw_seed
from sharp.shapes.choice import grouped
from sharp.shapes.contract import Params
from sharp.shapes.draws import area, even_draws, outline
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.geometry import rotate
from sharp.shapes.parameters import ParameterSpace, selected
from sharp.shaping.family import DRAWS, Family, spread
from sharp.shaping.globe import place_patches
from sharp.shaping.overlap import directions, gaps, near_pairs, separating_shifts
from sharp.shaping.sectors import bearings, fan_sectors
from sharp.shaping.sketch import Sketch
from sharp.trainer import Trainer

PACKING = 0.55
"""The share of the layout's disc that the shapes cover."""
AREA_FLOOR = 0.15
"""The least area, relative to the mean, so that a rare class stays visible."""
MARGIN = 0.32
"""The gap between shapes, relative to the side of an average one."""
STEPS = 60
RATE = 0.06
TRIALS = (-0.15, 0.15, -0.3, 0.3, -0.5, 0.5, -0.8, 0.8)
FAN_TRIALS = tuple(math.atanh(step / 60) for step in range(-59, 60))
FAN_RATE = 0.15
WIDE_FAN = 10
MOST_CROWDING = 5
DATA_WEIGHT = 1.5
AREA_WEIGHT = 4.0
OVERLAP_WEIGHT = 15.0
SECTOR_WEIGHT = 200.0


@dataclass(frozen=True)
class Placed:
    """One cluster's learned shape."""

    space: ParameterSpace
    params: Params
    size: float
    origin: NDArray[np.float64] | float = 0.0

    def described(self, count: int) -> tuple[ClusterShape, Tensor]:
        """The shape as users see it, and up to `count` evenly spread points of it in the plot."""
        shape, dims, params, size = self.space.shape, self.space.dims, self.params, self.size
        draws = even_draws(shape, params, count, dims)
        points = size * draws + torch.tensor(self.origin, dtype=draws.dtype)
        described = ClusterShape(
            shape,
            {name: value.numpy().copy() for name, value in params.items()},
            size,
            points.mean(0).numpy(),
            size**dims * area(shape, params, draws),
            size * outline(shape, params, draws).numpy() + self.origin,
            {name: value[None].clone() for name, value in params.items()},
            self.origin,
        )
        return described, points


def place_shapes(
    sketch: Sketch, spaces: list[ParameterSpace], effort: float, progress: Progress
) -> list[Placed]:
    if spaces[0].shape.on_sphere:
        patches, overlap = place_patches(_centres(sketch), _shares(sketch), spaces, progress)
        if overlap:
            _warn_of_overlap()
        return [Placed(space, params, 1.0) for space, params in zip(spaces, patches, strict=True)]
    scene = _Scene(sketch, spaces)
    steps = max(round(STEPS * effort), 1)
    if scene.fanned.any():
        scene.fan_out(steps, progress)
    scene.search(TRIALS)
    scene.spread()
    scene.learn(round(steps * scene.crowding), RATE / scene.crowding, progress)
    scene.separate()
    placed = {
        cluster: Placed(family.space, selected(family.params(family.raw), index), float(size))
        for family in scene.families
        for index, (cluster, size) in enumerate(zip(family.clusters, family.sizes, strict=True))
    }
    return [placed[cluster] for cluster in range(len(spaces))]


class _Scene:
    def __init__(self, sketch: Sketch, spaces: list[ParameterSpace]) -> None:
        dims = spaces[0].dims
        ball = math.pi ** (dims / 2) / math.gamma(dims / 2 + 1)
        areas = PACKING * ball * _shares(sketch)
        self.sides = areas ** (1 / dims)
        self.margin = MARGIN * float(areas.mean()) ** (1 / dims)
        self.axes = directions(dims, 8)
        self.families = [Family(*group, areas) for group in grouped(spaces).items()]
        self.order = torch.tensor(
            [c for family in self.families for c in family.clusters]
        ).argsort()
        self.movable = self._joined(
            [torch.full((len(f.clusters),), f.slide is not None) for f in self.families]
        )
        self.centres = _centres(sketch)
        self.spreads = self._joined([family.spreads for family in self.families])
        profiles = torch.stack([_profile(points.float(), self.axes) for points in sketch.points])
        self.profiles = profiles * self.spreads[:, None, None]
        self.walls = torch.zeros(len(spaces), dims, 2, dtype=torch.float32)
        self.fanned = ~self.movable & (dims == 2)
        # A fan of many has narrow gutters, so it takes more and smaller steps.
        self.crowding = min(max(int(self.fanned.sum()) / WIDE_FAN, 1), MOST_CROWDING)
        if self.fanned.any():
            sectors = fan_sectors(self.centres[self.fanned], areas[self.fanned])
            self.centres[self.fanned], self.walls[self.fanned] = sectors

    def fan_out(self, steps: int, progress: Progress) -> None:
        """Fit each fixed shape into its sector: first grow thin where it lies, and then turn.

        Doing both at once runs angles into the end of their range.
        """
        centres, walls = self.centres, self.walls
        middles = self._middles()
        turns = (bearings(middles) - bearings(centres))[:, None] * self.fanned[:, None]
        self.centres = rotate(centres, turns)
        self.walls = rotate(walls.mT, turns[:, None]).mT
        self.learn(3 * steps, FAN_RATE, progress)
        self.centres, self.walls = centres, walls
        self.search(FAN_TRIALS)

    def search(self, values: tuple[float, ...]) -> None:
        """Try angles over their whole range, since they have several minima."""
        for family in self.families:
            for index in family.ungoverned():
                trials = family.raw.repeat(1 + len(values), 1, 1)
                trials[1:, :, index] = trials.new_tensor(values)[:, None]
                losses = torch.stack([self._trial_loss(family, trial) for trial in trials])
                family.raw = trials[losses.argmin(0), torch.arange(len(family.clusters))]

    def spread(self) -> None:
        """Put each shape on its cluster, and then far enough from the others."""
        outlines = self._outlines()
        middles = self._middles()
        self._move(self.centres - middles)
        moved = zip(outlines, (self.centres - middles) * self.movable[:, None], strict=True)
        shifts = separating_shifts([a + b for a, b in moved], self.movable, self.margin)
        self._move(shifts)
        self.centres += shifts.float()

    def learn(self, steps: int, rate: float, progress: Progress) -> None:
        weights = [family.raw for family in self.families if family.space.size]
        if weights:
            trainer = Trainer(weights, lambda step: rate * (1 - step / steps) ** 2)
            trainer.run(lambda _: self._loss(), progress.track(range(steps), "Fitting shapes"))

    def separate(self) -> None:
        """Remove what overlap the penalty has left, or say that the shapes don't allow it."""
        self._move(separating_shifts(self._outlines(), self.movable, self.margin))
        draws = self._joined([f.draws(f.params(f.raw), 0) for f in self.families])
        low, high = (draws @ directions(draws.shape[2], 24).T).quantile(
            draws.new_tensor([0.05, 0.95]), dim=1
        )
        pairs = near_pairs(low, high, torch.ones_like(self.movable))
        if (gaps(low, high, pairs)[0] < -self.margin).any():
            _warn_of_overlap()

    def _loss(self) -> Tensor:
        total, lows, highs = torch.zeros(()), [], []
        for family in self.families:
            params, seed = family.params(family.raw), draw_seed()
            draws = family.draws(params, seed)
            total = total + AREA_WEIGHT * family.growth(draws, seed).square().sum()
            slices = self._slices(draws)
            walls = (draws @ self.walls[family.clusters]).amax(1).relu().square().sum(1)
            total = total + self._own_loss(family, params, slices).sum()
            total = total + (SECTOR_WEIGHT * walls / self.sides[family.clusters] ** 2).sum()
            lows.append(slices[..., family.trim])
            highs.append(slices[..., -1 - family.trim])
        low, high = self._joined(lows), self._joined(highs)
        pairs = near_pairs(low.detach(), high.detach(), self.movable)
        depth = (self.margin - gaps(low, high, pairs)[0]).relu()
        return total + OVERLAP_WEIGHT * (depth / self.sides[pairs].mean(0)).square().sum()

    def _trial_loss(self, family: Family, raw: Tensor) -> Tensor:
        params = family.params(raw)
        draws = family.draws(params, 0)  # the same noise for every trial, so that they compare
        if family.slide is not None:
            draws = draws - draws.mean(1, keepdim=True) + self.centres[family.clusters, None]
        return self._own_loss(family, params, self._slices(draws))

    def _own_loss(self, family: Family, params: Params, slices: Tensor) -> Tensor:
        """The terms that don't depend on other clusters: (clusters,)."""
        clusters = family.clusters
        targets = self.profiles[clusters] + (self.centres[clusters] @ self.axes.T)[..., None]
        errors = (slices - targets)[..., family.trim : DRAWS - family.trim]
        distance = errors.square().mean((1, 2)) / self.spreads[clusters] ** 2
        regularization = family.space.regularization(params)
        return DATA_WEIGHT * distance + regularization

    def _slices(self, draws: Tensor) -> Tensor:
        """Each cluster's draws along each axis, in order. numpy sorts several times quicker."""
        along = self.axes @ draws.mT
        return along.gather(2, torch.from_numpy(along.detach().numpy().argsort()))

    def _middles(self) -> Tensor:
        return self._joined([family.middles() for family in self.families])

    def _outlines(self) -> list[Tensor]:
        found = [each for family in self.families for each in family.outlines()]
        return [found[index] for index in self.order]

    def _move(self, shifts: Tensor) -> None:
        for family in self.families:
            family.move(shifts[family.clusters])

    def _joined(self, parts: list[Tensor]) -> Tensor:
        """Values given family by family, in the order of the clusters."""
        return torch.cat(parts)[self.order]


def _shares(sketch: Sketch) -> Tensor:
    """Each cluster's share of the area."""
    least = AREA_FLOOR / len(sketch.counts)
    shares = (sketch.counts / sketch.counts.sum()).float().clamp(min=least)
    return shares / shares.sum()


def _centres(sketch: Sketch) -> Tensor:
    return torch.stack([points.median(0).values for points in sketch.points]).float()


def _warn_of_overlap() -> None:
    warnings.warn(
        "Some shapes overlap, because their frozen or bounded parameters don't let them "
        "move apart. Mixed colours there don't mean that the classes mix.",
        stacklevel=1,
    )


def _profile(points: Tensor, axes: Tensor) -> Tensor:
    """A cluster's quantiles along each axis, centred, at unit spread and with strays drawn in."""
    points = tamed(points)
    points = (points - points.mean(0)) / spread(points).clamp(min=1e-6)
    levels = (torch.arange(DRAWS, dtype=points.dtype) + 0.5) / DRAWS
    return (points @ axes.T).quantile(levels, dim=0).T
