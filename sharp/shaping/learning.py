"""Learning each cluster's shape parameters by gradient.

The loss compares the sampler's draws with the cluster in the plain layout, whatever the size and
place of either, and adds the plugin's regularizers. Nothing else holds a parameter back: a shape
gets its area from its `size` afterwards, and is then moved to its site.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor
from torch.nn.functional import huber_loss

from sharp.data.outliers import winsorized
from sharp.randomness import draw_seed
from sharp.settings import Settings
from sharp.shapes.contract import Params
from sharp.shapes.draws import spread
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.geometry import rotate
from sharp.shapes.parameters import ParameterSpace
from sharp.shapes.selection import grouped
from sharp.shaping.family import Family
from sharp.shaping.overlap import directions, margin_of, separating_shifts
from sharp.shaping.sectors import bearings, fan_sectors
from sharp.trainer import Trainer


class _Pace(NamedTuple):
    """Steps times rate says how far a raw parameter can travel. A higher rate ends less exactly."""

    steps: float
    rate: float
    momentum: float


FREE = _Pace(18, 0.28, 0.4)
"""For a shape that is learned alone. With more momentum, so short a run would end mid-swing."""
THINNING, TURNING = _Pace(120, 0.15, 0.9), _Pace(60, 0.06, 0.9)
"""For the shapes of a fan, which must also keep to narrow sectors."""
PROPORTION_WEIGHT = 1.15
"""How hard a long cluster pulls against the regularizers that keep a shape plump."""
FORM_WEIGHT = 4.0
"""The same for a lopsided or peaked one, against those that keep a shape even."""
PLACE_WEIGHT = 9.0
"""How hard a shape holds to its site, against a regularizer of its position."""
SECTOR_WEIGHT = 400.0
"""How strictly a shape that can't be moved keeps to its sector, against all else."""

Loss = Callable[[Params, int], Tensor]
"""From the parameters and a seed for the draws, to each cluster's loss."""


def learn_shapes(
    points: list[Tensor],
    spaces: list[ParameterSpace],
    sites: Tensor,
    areas: Tensor,
    settings: Settings,
) -> list[ClusterShape]:
    """For each cluster's points, a shape of that area which stands at its site, clear of others."""
    families = [Family(*group) for group in grouped(spaces).items()]
    movable = torch.zeros(len(spaces), dtype=torch.bool)
    for family in families:
        movable[family.clusters] = family.slide is not None
    sites, areas = sites.float(), areas.float()
    walls = torch.zeros(len(spaces), spaces[0].dims, 2, dtype=torch.float32)
    if spaces[0].dims == 2 and not movable.all():
        sites[~movable], walls[~movable] = fan_sectors(sites[~movable], areas[~movable])

    shapes: dict[int, ClusterShape] = {}
    wanted = torch.zeros_like(sites, dtype=torch.float64)
    for family in families:
        own, misfit = family.clusters, _Misfit(family, [points[c] for c in family.clusters])
        if family.slide is None:
            _fan_out(family, misfit, sites[own], walls[own], areas[own], settings)
        else:
            # A round shape shows no angle, and one that starts askew would never grow long.
            _try_angles(family, misfit, torch.linspace(-0.9, 0.9, 8).atanh() / 2, family.stretch)
            _descend(family, misfit, FREE, settings)
        shapes |= dict(zip(own, family.shapes(areas[own]), strict=True))
        wanted[own] = _regularized_shifts(family, [shapes[c] for c in own], sites[own])
    outlines = [torch.from_numpy(shapes[cluster].outline) for cluster in range(len(spaces))]
    centres = torch.stack([torch.from_numpy(shapes[c].centre) for c in range(len(spaces))])
    shifts, margin = (sites - centres) * movable[:, None], margin_of(areas, spaces[0].dims)
    # In short steps, or shapes that a regularizer draws to one spot would be thrown apart.
    rounds = min(math.ceil(4 * float((wanted - shifts).norm(dim=1).max()) / margin), 20)
    for _ in range(rounds or 1):
        shifts += (wanted - shifts).renorm(2, 0, margin / 2)
        moved = [outline + shift for outline, shift in zip(outlines, shifts, strict=True)]
        shifts += separating_shifts(moved, movable, margin)
    for family in families:
        own = family.clusters
        shapes |= dict(zip(own, family.moved([shapes[c] for c in own], shifts[own]), strict=True))
    return [shapes[cluster] for cluster in range(len(spaces))]


class _Misfit:
    """Compares slices of the draws and of the cluster, for proportions and for form.

    The slices' spreads are compared by their ratio, so that a thin side counts as much as a long
    one. That term grows only linearly, so that a regularizer can hold its own against a mere line.
    The form term is the sliced Wasserstein distance between the two, once each is made round.
    """

    def __init__(self, family: Family, clouds: list[Tensor]) -> None:
        self._family, count = family, family.n_draws
        # Draws are compared over the share that the shape covers, so that tails don't decide.
        trim = round(count * (1 - family.space.shape.coverage()) / 7)
        self._kept, levels = slice(trim, count - trim), (torch.arange(count) + 0.5) / count
        frames, quantiles, widths = [], [], []
        self._directions = directions(family.space.dims, 6).float()
        for cloud in clouds:
            cloud = winsorized(cloud[:: len(cloud) // 2000 + 1])
            cloud = (cloud - cloud.mean(0)) / spread(cloud).clamp(min=1e-6)
            frames.append(torch.linalg.eigh(cloud.T @ cloud).eigenvectors.flip(1))
            slices, width = self._slices((cloud @ frames[-1]).float().T)
            widths.append(width)
            quantiles.append(_quantiles(slices, levels))
        self._frames = torch.stack(frames).float()
        self._spreads, self._forms = self._standardized(torch.stack(quantiles), torch.stack(widths))
        # The proportions of a few points are mostly chance.
        self._evidence = torch.tensor([1 - min(3 / len(cloud), 1) for cloud in clouds]).float()

    def __call__(self, params: Params, seed: int) -> Tensor:
        return self.of_draws(params, self._family.draws(params, seed))

    def of_draws(self, params: Params, draws: Tensor) -> Tensor:
        along, widths = self._slices((draws @ self._frames).mT)
        order = torch.from_numpy(along.detach().numpy().argsort())  # several times quicker
        spreads, forms = self._standardized(along.gather(2, order), widths)
        stretch = huber_loss(spreads, self._spreads, reduction="none", delta=0.2).mean(1)
        unlike = (forms - self._forms).square().mean((1, 2))
        distance = PROPORTION_WEIGHT * stretch + FORM_WEIGHT * unlike
        return self._evidence * distance + self._family.space.regularization(params)

    def _slices(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Of the points as they lie, and then made round; and the spreads that this divides by."""
        centred = points - points.mean(-1, keepdim=True)
        moments = (exact := centred.double()) @ exact.mT  # float32 loses a hairline's width
        ridge = (1e-7 * moments.diagonal(0, -2, -1).sum(-1, keepdim=True)).clamp(min=1e-12)
        root = torch.linalg.cholesky(moments + torch.diag_embed(ridge.expand(moments.shape[:-1])))
        rounding = self._directions @ root.inverse().float()
        axes = torch.cat([self._directions.expand_as(rounding), rounding], -2)
        return axes @ centred, root.diagonal(0, -2, -1).float()

    def _standardized(self, slices: Tensor, widths: Tensor) -> tuple[Tensor, Tensor]:
        """The centred logs of the spreads, and the round slices at unit variance.

        Without `widths`, a slanted line would pass for a thin ellipse.
        """
        slices = slices[..., self._kept] - slices[..., self._kept].mean(2, keepdim=True)
        spreads = (slices.square().mean(2) + 1e-14).sqrt()
        logs = [each.log() for each in (spreads.chunk(2, dim=1)[0], widths)]
        forms = (slices / spreads[..., None]).chunk(2, dim=1)[1]
        return torch.cat([each - each.mean(1, keepdim=True) for each in logs], 1), forms


def _quantiles(slices: Tensor, levels: Tensor) -> Tensor:
    """Of each row. numpy sorts several times quicker than torch."""
    ordered = torch.from_numpy(np.sort(slices.numpy()))
    ranks = levels.float() * (ordered.shape[1] - 1)
    return ordered[:, ranks.long()].lerp(ordered[:, ranks.ceil().long()], ranks.frac())


def _descend(family: Family, loss: Loss, pace: _Pace, settings: Settings) -> None:
    steps = max(round(pace.steps * settings.effort), 1)
    if family.space.size:
        Trainer([family.raw], lambda step: pace.rate * (1 - step / steps) ** 2, pace.momentum).run(
            lambda _: loss(family.params(family.raw), draw_seed()).sum(),
            settings.progress.track(range(steps), "Fitting shapes"),
        )


def _try_angles(family: Family, loss: Loss, values: Tensor, change: Tensor | float = 0) -> None:
    """Angles have several minima. All trials get the same noise, so that they compare."""
    for index in family.angles:
        trials = torch.cat([family.raw[None], family.turned(index, values.float())])
        losses = torch.stack([loss(family.params(trial + change), 0) for trial in trials])
        family.raw = trials[losses.argmin(0), torch.arange(len(family.clusters))]


def _fan_out(
    family: Family, misfit: _Misfit, sites: Tensor, walls: Tensor, areas: Tensor, settings: Settings
) -> None:
    """Fit each shape that can't be moved into its sector: grow thin where it lies, and then turn.

    Doing both at once runs angles into the end of their range.
    """
    dims, prior = family.space.dims, family.params(family.prior)

    def loss(sites: Tensor, walls: Tensor, params: Params, seed: int) -> Tensor:
        draws = family.draws(params, seed)
        # The same seed cancels most of the noise in this estimate of the area.
        growth = (_log_volume(draws) - _log_volume(family.draws(prior, seed))).exp()
        unit = draws / (family.prior_area * growth)[:, None, None] ** (1 / dims)
        astray = (unit.mean(1) - sites / areas[:, None] ** (1 / dims)).square().sum(1)
        trespass = (unit @ walls).amax(1).relu().square().sum(1)
        return misfit.of_draws(params, draws) + PLACE_WEIGHT / 2 * astray + SECTOR_WEIGHT * trespass

    if dims == 2:
        turns = (bearings(family.draws(prior, 0).mean(1)) - bearings(sites))[:, None]
        turned = partial(loss, rotate(sites, turns), rotate(walls.mT, turns[:, None]).mT)
        _descend(family, turned, THINNING, settings)
        _try_angles(family, partial(loss, sites, walls), torch.linspace(-0.99, 0.99, 119).atanh())
    # A fan of many has narrow gutters, so it takes more and smaller steps.
    crowding = min(max(len(areas) / 10, 1), 5)
    pace = TURNING._replace(steps=TURNING.steps * crowding, rate=TURNING.rate / crowding)
    _descend(family, partial(loss, sites, walls), pace, settings)


def _regularized_shifts(family: Family, shapes: list[ClusterShape], sites: Tensor) -> Tensor:
    """The moves that bring the shapes as near to their sites as the regularizers allow."""
    if (slide := family.slide) is None:
        return torch.zeros_like(sites, dtype=torch.float64)
    direct = (sites - torch.from_numpy(np.stack([shape.centre for shape in shapes]))).float()
    sizes = torch.tensor([[shape.size] for shape in shapes], dtype=torch.float32)
    sides = torch.tensor([[it.area ** (1 / sites.shape[1])] for it in shapes], dtype=torch.float32)

    @torch.enable_grad()
    def cost(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        misses = torch.tensor(flat, dtype=torch.float32).view(sites.shape).requires_grad_()
        params = family.params(family.raw + (direct + sides * misses) / sizes @ slide)
        total = PLACE_WEIGHT * misses.square().sum() + family.space.regularization(params).sum()
        return float(total.detach()), torch.autograd.grad(total, misses)[0].double().numpy().ravel()

    options = {"maxiter": 30, "gtol": 1e-2}
    best = minimize(cost, np.zeros(sites.numel()), jac=True, method="L-BFGS-B", options=options).x
    return direct + sides * torch.from_numpy(best).view(sites.shape)


def _log_volume(points: Tensor) -> Tensor:
    """The log of the area, up to a constant: half the log determinant of the covariance."""
    # In float32, the determinant of a thin, slanted shape can round below zero.
    centred = (points - points.mean(-2, keepdim=True)).double()
    ridge = 1e-9 * torch.eye(points.shape[-1], dtype=centred.dtype)
    return (centred.mT @ centred / points.shape[-2] + ridge).logdet().float() / 2
