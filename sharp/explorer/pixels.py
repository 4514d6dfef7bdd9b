"""Rows as images: telling that they are, and the range of their values."""

import math

import numpy as np
from numpy.typing import NDArray

from sharp.data.rows import Rows, densified
from sharp.describe.variables import are_numbered

SAMPLED_CELLS = 2**21
SMALLEST_IMAGE = 8
PIXEL_LIKENESS = 0.1
"""Features are taken for pixels if each is this correlated with the next in both directions."""


def dense(rows: Rows) -> NDArray[np.float64]:
    return np.asarray(densified(rows), np.float64)


def pixel_range(rows: Rows) -> tuple[float, float]:
    """The values that are shown as black and as white."""
    low, high = np.nanquantile(_sample(rows), [0.001, 0.999])
    return low, high


def guessed_image(rows: Rows, names: list[str]) -> tuple[int, ...] | None:
    """Numbered features that make a square in which neighbours are alike, unlike an embedding's."""
    side = math.isqrt(len(names))
    if side < SMALLEST_IMAGE or side**2 != len(names) or not are_numbered(names):
        return None
    sample = _sample(rows)
    sample = np.nan_to_num(sample - sample.mean(0))
    same, beside, apart, below = (
        np.sum(sample * np.roll(sample, lag, 1)) for lag in (0, 1, side // 2, side)
    )
    # Along a spectrum or a time series, likeness only falls with distance.
    return (side, side) if min(beside, below) - max(apart, 0) > PIXEL_LIKENESS * same else None


def _sample(rows: Rows) -> NDArray[np.float64]:
    return dense(rows[:: -(-math.prod(rows.shape) // SAMPLED_CELLS)])
