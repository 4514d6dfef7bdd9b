"""One shape's rows in the order of one or two values."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from sharp.arranging.matching import Indices, in_strips, nearest_rows, transport
from sharp.arranging.outline import Outline, Points

LEAST_RINGS = 10


def level_codes(values: pd.Series) -> Indices:
    """Each row's place among the distinct values. Missing ones come last."""
    codes, levels = pd.factorize(values, sort=True)
    return np.where(codes < 0, len(levels), codes)


def along_axis(points: Points, sites: Points, codes: Indices, axis: int, banded: bool) -> Indices:
    """Strictly in order along the axis, with neighbours together along the other one."""
    order = np.lexsort([sites[:, 1 - axis], sites[:, axis]])
    lines = np.unique(sites[order, axis], return_inverse=True)[1]
    rising, sideways = _turned(points, codes, axis)
    ranks, strips = _ranks(codes, rising), _cut(lines, codes, banded)
    return order[in_strips(ranks, strips, sites[order, 1 - axis], sideways, nearest_rows(points))]


def in_bands(
    points: Points, sites: Points, bands: Indices, codes: Indices, axis: int, banded: bool
) -> Indices:
    """A band along the axis for each category, and in each band the order of `codes`."""
    order, chosen = np.lexsort([sites[:, 1 - axis], sites[:, axis]]), np.empty(len(sites), np.intp)
    ends = np.unique(bands, return_counts=True)[1].cumsum()[:-1]
    for rows, own in zip(*(np.split(it, ends) for it in (bands.argsort(), order)), strict=True):
        chosen[rows] = own[along_axis(points[rows], sites[own], codes[rows], 1 - axis, banded)]
    return chosen


def along_both(points: Points, sites: Points, across: Indices, up: Indices) -> Indices:
    """The largest sum of the two rank correlations. Values that go together can't both reach 1."""
    ties = (points - points.mean(0)) / (np.ptp(points, axis=0).max() or 1)
    targets = rankdata(np.column_stack([across, up]), axis=0) + ties
    return transport(targets, rankdata(sites, axis=0))


def from_middle(
    points: Points, sites: Points, codes: Indices, shape: Outline, banded: bool
) -> Indices:
    """In rings, where each row keeps its direction from the middle."""
    order = radii(shape, sites).argsort(kind="stable")
    # Half a spacing wide, but a small shape needs finer ones to show an order at all.
    places = np.arange(len(sites))
    rings = np.sqrt(places * 4 / np.pi).astype(np.intp) + places * LEAST_RINGS // len(sites)
    ranks = _ranks(codes, radii(shape, points))
    along, guess = (np.arctan2(*(it - shape.centre).T) for it in (sites[order], points))
    return order[in_strips(ranks, _cut(rings, codes, banded), along, guess)]


def radii(shape: Outline, points: Points) -> NDArray[np.float64]:
    """Its rings are between circles and copies of the outline, so they read as either."""
    return shape.depths(points) ** 0.4 * np.linalg.norm(points - shape.centre, axis=1)


def _ranks(codes: Indices, tiebreak: NDArray[np.float64]) -> Indices:
    return np.lexsort([tiebreak, codes]).argsort()


def _cut(strips: Indices, codes: Indices, banded: bool) -> Indices:
    """Categories that share a strip get a piece of it each, so that their border is clean."""
    return strips + np.sort(codes) if banded else strips


def _turned(points: Points, codes: Indices, axis: int) -> Points:
    """The rows' coordinates in the direction in which the values rise, and at right angles."""
    offsets, ranks = points - points.mean(0), rankdata(codes)
    slope = np.linalg.lstsq(offsets, ranks - ranks.mean())[0]
    slope = slope if slope.any() else np.eye(2)[axis]
    sideways = slope[::-1] * [-1, 1]
    return np.array([slope, sideways * (np.sign(sideways[1 - axis]) or 1)]) @ offsets.T
