"""Whether rows thin out along a line, between the scores of two groups. The second lies higher."""

import numpy as np
from numpy.typing import NDArray

LEAST_ISLAND = 5
"""Fewer rows than this are outliers, however far out they lie."""
VALLEY_WIDTH = 0.3
"""As a share of the way between the groups. A narrower window is noisier, and sees finer gaps."""
VALLEY_SIGMAS = 2.9
"""With fewer, chance gaps would split a single blob; with more, small clusters would be joined."""
CLEARANCE = (1.3, 4.0)
"""An island's empty gap, in its own standard deviations and in its neighbour's. With less, the
tails of skewed data would break off."""

Array = NDArray[np.floating]
_STOPS = np.linspace(-0.2, 1.2, 29)


def is_island(fewer: Array, more: Array) -> bool:
    """Whether a wide stretch is empty. That shows even where rows are too few to count."""
    if len(fewer) < LEAST_ISLAND:
        return False
    gap = quantile(more, 0.02) - quantile(fewer, 0.85)
    return bool(gap > CLEARANCE[0] * spread(fewer) and gap > CLEARANCE[1] * spread(more))


def valley(first: Array, second: Array, depth: float, strictness: float = 1.0) -> float | None:
    """The score at which the count in a window falls most, if it falls significantly."""
    low, high = median(first), median(second)
    if high <= low:
        return None
    along = np.sort((np.concatenate([first, second]) - low) / (high - low))
    ends = along.searchsorted([_STOPS - VALLEY_WIDTH / 2, _STOPS + VALLEY_WIDTH / 2])
    counts = ends[1] - ends[0]
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    # Anscombe's root of a count has a standard deviation of about ½.
    sigmas = np.sqrt(2) * (np.sqrt(peaks + 3 / 8) - np.sqrt(counts + 3 / 8))
    sigmas *= (sigmas > strictness * VALLEY_SIGMAS) & (counts < depth * peaks)
    return low + (high - low) * median(_STOPS[sigmas == sigmas.max()]) if sigmas.any() else None


def spread(values: Array) -> float:
    """The standard deviation that a normal law with these quantiles has."""
    return (quantile(values, 0.84) - quantile(values, 0.16)) / 2


def median(values: Array) -> float:
    return quantile(values, 0.5)


def quantile(values: Array, share: float) -> float:
    """As numpy's, which takes ten times as long on so few values."""
    place, rest = divmod(share * (len(values) - 1), 1)
    pair = np.sort(values)[int(place) : int(place) + 2].tolist()
    return pair[0] + rest * (pair[-1] - pair[0])
