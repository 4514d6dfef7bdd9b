"""Missing numbers: the codes that stand for them, and the values that fill them in."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sharp.errors import listing

MEDIAN_CELLS = 2**20
CODE_ROWS = 100_000
LEAST_REPEATS = 3
MAX_CODES = 3
"""At each end of a column. Surveys have a few, such as 97, 98 and 99."""
NINES = [10**digits - less for digits in range(2, 10) for less in (1, 2, 3, 0.1)]
FULL_SCALES = [2**15 - 1, 2**16 - 1, 2**31 - 1, 2**32 - 1]


def medians(values: Any) -> NDArray[np.float64]:
    """Of each column, from evenly spaced rows if there are many. For sparse data, zero."""
    if sparse.issparse(values):
        return np.zeros(values.shape[1])
    sample = values[:: max(min(values.size // MEDIAN_CELLS, len(values) // 1000), 1)]
    ordered = np.array(sample.T, order="C")
    ordered.sort()  # far quicker than np.nanmedian; NaN goes last
    known = np.count_nonzero(~np.isnan(ordered), axis=1)
    middles = np.take_along_axis(ordered, np.c_[(known - 1) // 2, known // 2], axis=1)
    found = middles.mean(1, dtype=np.float64)
    for column in np.flatnonzero(known == 0):
        rest = values[:, column][~np.isnan(values[:, column])]
        found[column] = np.median(rest) if len(rest) else 0
    return found


def find_codes(values: NDArray[np.floating]) -> dict[int, list[float]]:
    """By column, the values such as −999 that are repeated, and lie far outside the others."""
    sample = values[:: len(values) // CODE_ROWS + 1]
    lows, highs = np.fmin.reduce(sample), np.fmax.reduce(sample)
    suspects = np.flatnonzero(((lows < 0) & _like_codes(lows)) | _like_codes(highs))
    found = {int(column): _codes(sample[:, column]) for column in suspects}
    # A sensor's −200 is plain in some columns, and only just below the readings in others.
    shared = {code for codes in found.values() for code in codes if code <= -9}
    for column, codes in found.items():
        if not codes and (low := float(lows[column])) in shared:
            own = sample[:, column]
            codes += [low] * bool(low < 2 * own.min(where=own > low, initial=0))
    return {column: codes for column, codes in found.items() if codes}


def code_notes(codes: dict[int, list[float]], names: Sequence[Any]) -> list[str]:
    columns = defaultdict(list)
    for column, own in codes.items():
        columns[" and ".join(f"{code:.10g}" for code in own)].append(names[column])
    return [
        f"Read {spelled} as missing in {listing(own, 6)}, being repeated far outside the rest."
        for spelled, own in columns.items()
    ]


def _like_codes(values: NDArray[np.floating]) -> NDArray[np.bool_]:
    nines = np.isin(np.abs(values).astype(np.float32), np.array(NINES, np.float32))
    return nines | np.isin(values, FULL_SCALES) | ((values < 0) & (values == np.floor(values)))


def _codes(column: NDArray[np.floating]) -> list[float]:
    distinct, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    possible = _like_codes(distinct) & (counts >= LEAST_REPEATS)
    below = int(np.cumprod((possible & (distinct < 0))[:MAX_CODES]).sum())
    above = int(np.cumprod((possible & (distinct > 0))[::-1][:MAX_CODES]).sum())
    # Of the ways to take values off the two ends, the one that takes most.
    ways = [(low, high) for low in range(below + 1) for high in range(above + 1)]
    for low, high in sorted(ways, key=sum, reverse=True):
        rest = distinct[low : len(distinct) - high]
        if len(rest) < 2:
            continue
        span = np.ptp(np.quantile(rest, [0.02, 0.98], method="nearest"))
        only_negatives = distinct[low - 1] <= -9 and rest[0] >= 0 and len(rest) >= 10
        far_below = not low or only_negatives or rest[0] - distinct[low - 1] > span
        # Skewed measurements thin out upward, so a code there must stand further off.
        if far_below and (not high or distinct[-high] - rest[-1] > 2 * span):
            return [*distinct[:low].tolist(), *distinct[len(distinct) - high :].tolist()]
    return []
