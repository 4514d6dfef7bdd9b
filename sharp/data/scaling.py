"""Putting a table's columns on one scale, so that each counts about equally."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sharp.data.encoding import Encoding
from sharp.data.rows import Rows

Scale = Literal["auto", "robust", "standard", "minmax"] | None
Vector = NDArray[np.float64]

SKEW = 3
"""A column is taken as logarithms if it reaches this many times further above its median than
below. That includes an exponential distribution, and a log-normal one from σ = 0.7."""
FENCE = 2
"""Cells this many times the range of the middle 90% beyond that range don't count in the spread."""


class Scaling(NamedTuple):
    """As in `Preparation`."""

    offset: Vector
    factor: Vector
    knee: Vector | None = None


def resolved(scale: Scale, encoding: Encoding | None) -> Scale:
    """Levels have no unit, so numbers beside them must lose theirs."""
    if scale != "auto":
        return scale
    return "robust" if encoding is not None and not encoding.is_number.all() else None


def fit_scaling(rows: Rows, scale: Scale, encoding: Encoding | None = None) -> Scaling:
    scale = resolved(scale, encoding)
    if encoding is None or not encoding.is_mixed:
        return _of_numbers(rows, scale)
    offset, factor, knee = np.zeros(encoding.width), np.ones(encoding.width), None
    if (numeric := encoding.is_number).any():
        numbers = _of_numbers(rows[:, np.flatnonzero(numeric)], scale)
        offset[numeric], factor[numeric] = numbers.offset, numbers.factor
        if numbers.knee is not None:
            knee = np.zeros(encoding.width)
            knee[numeric] = numbers.knee
    for place, coder in encoding.coders.items():
        if coder.labels:
            factor[encoding.span(place)] = _common_factor(rows[:, encoding.span(place)], scale)
    return Scaling(offset, factor, knee)


def column_range(rows: Rows) -> tuple[Vector, Vector]:
    low, high = rows.min(axis=0), rows.max(axis=0)
    if sparse.issparse(rows):
        low, high = low.toarray().ravel(), high.toarray().ravel()
    return low.astype(np.float64), high.astype(np.float64)


def _moments(rows: Rows) -> Any:
    from sklearn.preprocessing import StandardScaler  # slow to import, and often not needed

    return StandardScaler(with_mean=False).fit(rows)


def _common_factor(block: Rows, scale: Scale) -> float:
    """For all the features of one column, which are √2 apart where its values are unlike."""
    if scale in (None, "minmax"):
        return 1 / np.sqrt(2)
    variance = _moments(block).var_.sum()
    return min(1 / np.sqrt(variance or 1), _largest_step(variance) / np.sqrt(2))


def _largest_step(unlike: float) -> float:
    """In standard deviations, between the values of a column in which this share of pairs differ.

    At unit variance, an even flag is a step of 2. A rare one would be a step of 10, and would
    decide the clusters, so it shrinks to 1 instead.
    """
    return np.sqrt(1 + 6 * unlike)


def _of_numbers(rows: Rows, scale: Scale) -> Scaling:
    zeros, is_sparse = np.zeros(rows.shape[1]), sparse.issparse(rows)
    if scale is None:
        return Scaling(zeros, zeros + 1)
    if scale == "standard":
        scaler = _moments(rows)
        return Scaling(zeros if is_sparse else scaler.mean_, 1 / scaler.scale_)
    if scale == "minmax":
        low, high = column_range(rows)
        return Scaling(zeros if is_sparse else low, 1 / np.where(high > low, high - low, 1))
    if is_sparse:
        by_column = sparse.csc_array(rows)
        columns = (by_column[:, [place]].toarray()[:, 0] for place in range(rows.shape[1]))
    else:
        columns = rows.T
    middle, spread, knee = np.array([_robust(np.sort(it).astype(float)) for it in columns]).T
    return Scaling(zeros if is_sparse else middle, 1 / spread, knee if knee.any() else None)


def _robust(ordered: Vector) -> tuple[float, float, float]:
    """A column's middle, spread and knee. For clean data the spread is the standard deviation."""
    tail = min(len(ordered) // 20 + 1, (len(ordered) - 1) // 4)
    marks = [tail, len(ordered) // 2, -1 - tail]
    (low, middle, high), knee = ordered[marks], 0.0
    if high - middle > SKEW * (middle - low) and high > 0 and len(np.unique(ordered)) > 2:
        # Below the knee values stay about as they are: zeros, and any that are negative.
        knee = max(np.quantile(ordered[ordered > 0], 0.1), -3 * low)
        ordered = np.sign(ordered) * np.log1p(np.abs(ordered) / knee)
        low, middle, high = ordered[marks]
    if not len(steps := np.abs(ordered[ordered != middle] - middle)):
        return middle, 1.0, knee
    reach, step = FENCE * (high - low), np.median(steps)
    usual = ordered[(ordered >= low - reach) & (ordered <= high + reach)]
    rare = min(len(steps) / len(ordered), 0.5)
    least = 1 / _largest_step(2 * rare * (1 - rare))
    # In steps, since the square of a large value could overflow.
    return middle, step * max(((usual - middle) / step).std(), least), knee
