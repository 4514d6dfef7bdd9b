"""Means, variances and trends of many features over some rows. Missing cells are left out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sharp.data.rows import Rows, chunks

Numbers = NDArray[np.float64]


class Moments:
    """Over the `members` of blocks of columns. With `points`, also the trend over the plot."""

    def __init__(
        self, blocks: list[Rows], members: NDArray[np.intp], points: NDArray[Any] | None = None
    ) -> None:
        self._places = np.zeros((len(members), 0)) if points is None else points[members]
        self._places = self._places - self._places.mean(0, dtype=float)
        weights = np.column_stack([np.ones(len(members)), self._places])
        self._origin = np.concatenate([_origin(rows) for rows in blocks])
        found = zip(*(_sums(rows, members, weights) for rows in blocks), strict=True)
        present, sums, self._squares = (np.concatenate(each, axis=-1) for each in found)
        self.count, self._sums = present[0], sums[0]
        offset, self.variance = _spread(self.count, self._sums, self._squares)
        self.mean = np.where(self.count > 0, self._origin + offset, np.nan)
        self._covariance = _ratio(sums[1:] - offset * present[1:], self.count)

    def contrast(self, whole: Moments) -> tuple[Numbers, Numbers]:
        """Cohen's d against the other rows of `whole`, and those rows' mean."""
        others = whole.count - self.count
        offset, variance = _spread(others, whole._sums - self._sums, whole._squares - self._squares)
        mean = np.where(others > 0, self._origin + offset, np.nan)
        # The floor keeps a feature that is constant on both sides finite, and still first.
        pooled = np.maximum((self.variance + variance) / 2, 1e-4 * whole.variance)
        gap = np.nan_to_num(self.mean - mean)
        return _ratio(gap, np.sqrt(pooled) * (whole.variance > 0)), mean

    def trend(self) -> tuple[Numbers, Numbers]:
        """The adjusted R² of each feature on the position, and its rise along each axis."""
        places = self._places
        slopes = np.linalg.pinv(places.T @ places / len(places)) @ self._covariance
        freedom = self.count - 1 - places.shape[1]
        unexplained = 1 - _ratio((slopes * self._covariance).sum(0), self.variance)
        adjusted = (1 - unexplained * (self.count - 1) / freedom.clip(min=1)).clip(0, 1)
        return adjusted * (freedom > 1), slopes * np.ptp(places, axis=0)[:, None]


def _origin(rows: Rows) -> Numbers:
    """Sums of squares lose the variance of a column with a large offset, unless it is taken off."""
    if sparse.issparse(rows):
        return np.zeros(rows.shape[1])
    return np.nan_to_num(np.fmax.reduce(rows[:64], dtype=float), posinf=0, neginf=0)


def _sums(rows: Rows, members: NDArray[np.intp], weights: Numbers) -> tuple[Numbers, ...]:
    """The weighted counts and sums of the cells that are present, and their sums of squares."""
    present, sums = np.zeros((2, weights.shape[1], rows.shape[1]))
    squares, origin = np.zeros(rows.shape[1]), _origin(rows)
    width = rows.nnz // rows.shape[0] + 1 if sparse.issparse(rows) else rows.shape[1]
    for some, shares in zip(chunks(members, width), chunks(weights, width), strict=True):
        if sparse.issparse(rows):
            part = sparse.csr_array(rows[some], dtype=float)
            gaps = part.copy()
            gaps.data = (~np.isfinite(part.data)).astype(float)
            part.data[gaps.data > 0] = 0
        else:
            part = rows[some] - origin
            part[gaps := ~np.isfinite(part)] = 0
        present += shares.sum(0)[:, None] - (shares.T @ gaps if gaps.sum() else 0)
        sums += shares.T @ part
        squares += shares[:, 0] @ (part * part)
    return present, sums, squares


def _spread(count: Numbers, sums: Numbers, squares: Numbers) -> tuple[Numbers, Numbers]:
    mean, square = _ratio(sums, count), _ratio(squares, count)
    variance = square - mean**2
    return mean, np.where(variance > 1e-12 * square, variance, 0)


def _ratio(top: Numbers, bottom: Numbers) -> Numbers:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
