"""Shapes that are patches on the unit sphere: where each goes, and the flat chart it is filled in.

Charts are stereographic, which keeps angles and so neighbourhoods.
"""

import math
from functools import partial

import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn.functional import normalize

from sharp.progress import Progress
from sharp.shapes.choice import grouped
from sharp.shapes.draws import even_draws
from sharp.shapes.parameters import ParameterSpace, repeated
from sharp.shaping.family import DRAWS, spread
from sharp.trainer import Trainer

PACKING = 0.5
"""The share of the sphere that the patches cover."""
MARGIN = 0.25
"""The gap between patches, relative to the radius of an average one."""
LAYOUT_SCALE = 1.5
"""The edge of the layout's disc reaches 113° from the pole."""
ROUNDS = 300
STEPS = 50
RATES = (0.4, 0.2, 0.05)
"""One run for each: a patch that crosses the sphere leaves Adam's averages too large to settle."""
DIRECTION_WEIGHT = 10.0
AREA_WEIGHT = 4.0


def wrapped(chart: Tensor) -> Tensor:
    """From the plane to the sphere, with the origin at (0, 0, 1)."""
    square = chart.square().sum(1, keepdim=True)
    return torch.cat([2 * chart, 1 - square], dim=1) / (1 + square)


def flattened(points: Tensor) -> Tensor:
    return points[:, :2] / (1 + points[:, 2:]).clamp(min=1e-9)


def wrapped_layout(positions: Tensor) -> Tensor:
    return wrapped(LAYOUT_SCALE * positions[:, :2])


def frame_of(draws: Tensor) -> Tensor:
    """The least turn that carries the pole to the middle of the draws, as `points @ frame`."""
    turn = Rotation.align_vectors([draws.mean(0).numpy()], [[0.0, 0.0, 1.0]])[0]
    return torch.from_numpy(turn.as_matrix().T.copy())


def place_patches(
    centres: Tensor, shares: Tensor, spaces: list[ParameterSpace], progress: Progress
) -> tuple[list[dict[str, Tensor]], bool]:
    """Each cluster's parameters, learned toward a cap of its own, and whether any two overlap."""
    radii = (1 - 2 * PACKING * shares).acos()
    margin = MARGIN * math.acos(1 - 2 * PACKING / len(shares))
    directions, radii = _parted(wrapped_layout(centres).float(), radii, margin)
    groups = grouped(spaces)
    raws = {space: space.initial().repeat(len(own), 1) for space, own in groups.items()}

    def loss(_: int) -> Tensor:
        total = torch.zeros(())
        for space, own in groups.items():
            params = space.values(raws[space])
            points = space.shape.sample(repeated(params, DRAWS))
            astray = (normalize(points.mean(1)) - directions[own]).norm(dim=1) / radii[own]
            growth = 2 * (spread(points) / _cap_spread(radii[own])).log()
            terms = DIRECTION_WEIGHT * astray + AREA_WEIGHT * growth.square()
            total = total + (terms + space.regularization(params)).sum()
        return total

    if weights := [raw for raw in raws.values() if raw.numel()]:
        for rate in progress.track(RATES, "Fitting shapes"):
            Trainer(weights, partial(_decayed, rate)).run(loss, range(STEPS))

    learned = {
        cluster: space.values(raws[space][index])
        for space, own in groups.items()
        for index, cluster in enumerate(own)
    }
    params = [learned[cluster] for cluster in range(len(spaces))]
    return params, _deepest_overlap(spaces, params) > margin


def _deepest_overlap(spaces: list[ParameterSpace], params: list[dict[str, Tensor]]) -> float:
    patches = [even_draws(space.shape, p, 256, 3) for space, p in zip(spaces, params, strict=True)]
    middles = normalize(torch.stack([patch.mean(0) for patch in patches]))
    radii = [_angles(patch, at[None]).max() for patch, at in zip(patches, middles, strict=True)]
    return float(-_gaps(middles, torch.stack(radii)).min())


def _decayed(rate: float, step: int) -> float:
    return rate * (1 - step / STEPS)


def _parted(directions: Tensor, radii: Tensor, margin: float) -> tuple[Tensor, Tensor]:
    """Push caps apart until `margin` lies between them. If they jam, they shrink."""
    directions = normalize(directions + 1e-3 * torch.randn_like(directions))
    for attempt in range(5 * ROUNDS):
        depths = (margin - _gaps(directions, radii)).relu()
        if depths.max() < 0.1 * margin:
            break
        # Along the sphere, straight away from each other cap.
        away = (directions @ directions.T)[..., None] * directions[:, None] - directions
        pushes = 0.35 * (depths[..., None] * normalize(away, dim=2)).sum(1)
        directions = normalize(directions + pushes)
        if attempt > ROUNDS:
            radii = 0.998 * radii
    return directions, radii


def _gaps(directions: Tensor, radii: Tensor) -> Tensor:
    return (_angles(directions, directions) - radii - radii[:, None]).fill_diagonal_(math.inf)


def _angles(first: Tensor, second: Tensor) -> Tensor:
    return (first @ second.mT).clamp(-1, 1).acos()


def _cap_spread(radii: Tensor) -> Tensor:
    """The root mean square distance from their mean of points that fill a cap evenly."""
    return (1 - (radii / 2).cos() ** 4).sqrt()
