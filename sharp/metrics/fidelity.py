"""How much clusters look like a shape, judged from the plugin's sampler alone."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

from sharp.data.labels import label_column
from sharp.errors import unknown
from sharp.metrics.neighbours import checked_points
from sharp.randomness import seeded
from sharp.shapes.draws import even_draws, whitening
from sharp.shapes.parameters import ParameterSpace
from sharp.shapes.selection import ShapeChoice, ShapeLike

MIN_ROWS = 30
DRAWS = 4096
PROBES = 1024
REACH = 4.0
CELLS = 64
BLUR = {1: 0.1, 2: 0.15, 3: 0.3}
"""By the plot's dimensions, in standard deviations: about the spacing of 500 points."""

Points = NDArray[np.float64]


def shape_fidelity(
    Z: Any,
    clusters: Any,
    shape: ShapeLike | Mapping[Any, ShapeLike],
    shape_params: Mapping[str, Any] | None = None,
) -> float:
    """The share of their mass that a cluster and the shape have in common: 1 at best.

    Both are blurred slightly, and compared at their best affine fit. The result is the mean over
    the rows of clusters that have 30 or more, and NaN if there is none. A mapping gives the shape
    of each cluster to score.
    """
    points = checked_points(Z)
    groups = pd.DataFrame(points).groupby(label_column(clusters, len(points))).indices
    shapes = shape if isinstance(shape, Mapping) else dict.fromkeys(groups, shape)
    if shapes and not shapes.keys() & groups.keys():
        raise ValueError(unknown("cluster", next(iter(shapes)), groups))
    scored = [label for label, own in groups.items() if label in shapes and len(own) >= MIN_ROWS]
    if not scored:
        return math.nan
    choice = ShapeChoice(shapes, shapes[scored[0]], shape_params or {}, {}, points.shape[1])
    spaces = dict(zip(shapes, choice.assign(list(shapes)), strict=True))
    judge = cache(_judge)
    scores = [judge(spaces[label])(_white(points[groups[label]])) for label in scored]
    return float(np.average(scores, weights=[len(groups[label]) for label in scored]))


def _white(points: Points) -> Points:
    centred = points - points.mean(0)
    centred /= np.abs(centred).max() or 1.0
    return centred @ whitening(torch.from_numpy(centred)).numpy()


def _judge(space: ParameterSpace) -> Callable[[Points], float]:
    """∫min(p, q) is the mean of min(p/q, 1) over probes drawn from the shape's density q."""
    dims, random = space.dims, np.random.default_rng(0)
    with seeded(0):
        draws = _white(even_draws(space.shape, space.values(space.initial()), DRAWS, dims).numpy())
    probes = random.choice(draws, PROBES)
    probes = (probes + random.normal(0, BLUR[dims], probes.shape)).clip(-0.9 * REACH, 0.9 * REACH)
    turned, own = probes @ _turns(dims), _density(draws, probes).clip(min=1e-30)
    return lambda points: float((_density(points, turned) / own).clip(max=1).mean(1).max())


def _density(points: Points, places: Points) -> Points:
    dims, step = points.shape[1], 2 * REACH / CELLS
    counts = np.histogramdd(points, CELLS, [(-REACH, REACH)] * dims)[0]
    blurred = ndimage.gaussian_filter(counts / len(points), BLUR[dims] / step)
    cells = np.moveaxis((places + REACH) / step - 0.5, -1, 0)
    return ndimage.map_coordinates(blurred, cells, order=1)


@cache
def _turns(dims: int) -> Points:
    """Rotations and their mirror images, which is all that whitening leaves of an affine map."""
    turns = Rotation.from_euler("z", np.arange(0, 360, 3)[:, None], degrees=True).as_matrix()
    if dims == 3:
        turns = Rotation.from_quat(np.random.default_rng(0).normal(size=(1500, 4))).as_matrix()
    turns = np.ones((1, 1, 1)) if dims == 1 else turns[:, :dims, :dims]
    return np.concatenate([turns, turns * [-1, 1, 1][:dims]])
