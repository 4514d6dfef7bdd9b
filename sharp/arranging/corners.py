"""One shape's rows by their mixture of what its corners stand for."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from sharp.arranging.matching import Indices, transport
from sharp.arranging.outline import Outline, Points

MAX_CORNERS = 12
KEPT_AREA = 0.96
"""Rounded corners may cost this little of the area. Twelve corners keep 0.955 of an ellipse."""


def corners_of(shape: Outline) -> Points:
    """Clockwise from the highest."""
    hull = ConvexHull(shape.vertices)
    corners = ring = shape.vertices[hull.vertices[::-1]]
    if len(ring) > MAX_CORNERS:
        fits = (_inscribed(ring, count) for count in range(3, MAX_CORNERS + 1))
        corners = next((it for it in fits if Outline.of(it).area >= KEPT_AREA * hull.volume), ring)
    if len(corners) > MAX_CORNERS:
        raise ValueError(
            f"corners needs a triangle, or a polygon of up to {MAX_CORNERS} corners, but the "
            "shapes are round. Choose one with corners, such as a triangle."
        )
    # Of a level top's two corners, the left one is first.
    return np.roll(corners, -(corners @ [-0.05, 1]).argmax(), 0)


def _inscribed(ring: Points, count: int) -> Points:
    """The largest polygon on these vertices: each in turn goes farthest from its neighbours."""
    corners = ring[np.arange(count) * len(ring) // count]
    for index in np.arange(8 * count) % count:
        across, up = corners[(index + 1) % count] - corners[index - 1]
        corners[index] = ring[(ring @ [-up, across]).argmax()]
    return corners


def are_shares(columns: pd.DataFrame) -> bool:
    """Whether the columns are parts of one whole, as percentages are."""
    totals = columns.dropna().sum(axis=1)
    return bool(columns.min().min() >= 0 and totals.max() <= 1.05 * totals.min())


def column_mixtures(columns: pd.DataFrame, as_shares: bool) -> NDArray[np.float64]:
    """Other columns than shares have no common unit, so each counts by its rank in the shape."""
    amounts = columns if as_shares else columns.rank(pct=True)
    amounts = amounts.fillna(amounts.median()).fillna(0).to_numpy(float) + 1e-12
    return amounts / amounts.sum(1, keepdims=True)


def by_mixture(sites: Points, corners: Points, mixtures: NDArray[np.float64]) -> Indices:
    """Matched where the shape is regular, so that a far corner counts no more than a near one."""
    variances, axes = np.linalg.eigh(np.cov(corners.T))
    regular = axes / np.sqrt(variances)
    return transport(mixtures @ corners @ regular, sites @ regular)


def around(mixtures: NDArray[np.float64], points: Points, corners: Points) -> NDArray[np.float64]:
    """The mixtures' columns in the order that moves the rows least."""
    homes = mixtures.T @ (points - points.mean(0)) / (mixtures.sum(0)[:, None] + 1e-12)
    return mixtures[:, transport(corners, homes)]
