"""Shapes that are patches on the unit sphere: where each goes, and the flat chart it is filled in.

Charts are stereographic, which keeps angles and so neighbourhoods.
"""

import math
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn.functional import normalize

from sharp.model.operators.finishing import wrapped
from sharp.randomness import Redirected, generator
from sharp.settings import Settings
from sharp.shapes.draws import spread
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.parameters import ParameterSpace, repeated
from sharp.shapes.selection import grouped
from sharp.shaping.family import LEAST_DRAWS, cluster_shape
from sharp.shaping.overlap import MARGIN
from sharp.trainer import Trainer

PACKING = 0.5
"""The share of the sphere that the patches cover. With more, they jam."""
SPHERE_SCALE = 1.5
"""The edge of the layout's disc reaches 113° from the pole."""
RATES = (0.4, 0.2, 0.05)
"""One run for each: a patch that crosses the sphere leaves Adam's averages too large to settle."""
STEPS = 50


def flattened(points: Tensor) -> Tensor:
    return points[:, :2] / (1 + points[:, 2:]).clamp(min=1e-9)


def frame_of(middle: NDArray[np.float64]) -> Tensor:
    """The least turn that carries the pole to this direction, as `points @ frame`."""
    turn = Rotation.align_vectors([middle], [[0.0, 0.0, 1.0]])[0]
    return torch.from_numpy(turn.as_matrix().T.copy())


def learn_patches(
    spaces: list[ParameterSpace], sites: Tensor, shares: Tensor, settings: Settings
) -> list[ClusterShape]:
    """Each cluster's patch, learned toward a cap of its own."""
    shares = shares.float()
    radii = (1 - 2 * PACKING * shares).acos()
    margin = 0.8 * MARGIN * math.acos(1 - 2 * PACKING / len(shares))
    directions, radii = _separated(wrapped(SPHERE_SCALE * sites[:, :2]).float(), radii, margin)
    groups = grouped(spaces)
    raws = {space: space.initial().repeat(len(own), 1) for space, own in groups.items()}

    def loss(_: int) -> Tensor:
        total = torch.zeros(())
        for space, own in groups.items():
            params = space.values(raws[space])
            with Redirected():
                points = space.shape.sample(repeated(params, LEAST_DRAWS))
            astray = (normalize(points.mean(1)) - directions[own]).norm(dim=1) / radii[own]
            growth = 2 * (spread(points) / _cap_spread(radii[own])).log()
            terms = 10 * astray + 4 * growth.square()
            total = total + (terms + space.regularization(params)).sum()
        return total

    if weights := [raw for raw in raws.values() if raw.numel()]:
        for rate in settings.progress.track(RATES, "Fitting shapes"):
            Trainer(weights, partial(_decayed, rate)).run(loss, range(STEPS))

    learned = {
        cluster: space.values(raws[space][index])
        for space, own in groups.items()
        for index, cluster in enumerate(own)
    }
    return [cluster_shape(space, learned[cluster]) for cluster, space in enumerate(spaces)]


def _decayed(rate: float, step: int) -> float:
    return rate * (1 - step / STEPS)


def _separated(directions: Tensor, radii: Tensor, margin: float) -> tuple[Tensor, Tensor]:
    """Push caps apart until `margin` lies between them. If they jam, they shrink."""
    directions = normalize(directions + 1e-3 * torch.randn_like(directions, generator=generator()))
    for attempt in range(1500):
        depths = (margin - _gaps(directions, radii)).relu()
        if depths.max() < 0.1 * margin:
            break
        # Along the sphere, straight away from each other cap.
        away = (directions @ directions.T)[..., None] * directions[:, None] - directions
        pushes = 0.35 * (depths[..., None] * normalize(away, dim=2)).sum(1)
        directions = normalize(directions + pushes)
        if attempt > 300:
            radii = 0.998 * radii
    return directions, radii


def _gaps(directions: Tensor, radii: Tensor) -> Tensor:
    return (_angles(directions, directions) - radii - radii[:, None]).fill_diagonal_(math.inf)


def _angles(first: Tensor, second: Tensor) -> Tensor:
    return (first @ second.mT).clamp(-1, 1).acos()


def _cap_spread(radii: Tensor) -> Tensor:
    """The root mean square distance from their mean of points that fill a cap evenly."""
    return (1 - (radii / 2).cos() ** 4).sqrt()
