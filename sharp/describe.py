"""What the clusters of a plot mean, in terms of the features."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from sharp.data.rows import Rows, checked_rows, chunks

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

COLUMNS = ["cluster", "role", "feature", "score", "mean", "mean_elsewhere"]


def describe_clusters(
    model: "ShaRP", X: Any, *, top: int = 5, feature_names: Sequence[Any] | None = None
) -> pd.DataFrame:
    """For each cluster, the `top` features that set it apart, and those that vary across it.

    Returns a table with these columns:

    - `cluster`, `feature`, and `role`, which is "sets apart" or "varies across".
    - `score`. For "sets apart", Cohen's d against all other rows: positive if the feature is
      higher here. For "varies across", the share of the feature's variance within the cluster
      that a straight trend over the plot explains (adjusted R²).
    - `mean` and `mean_elsewhere`, in the units of X.
    - `change_x`, `change_y` (`change_z`): for "varies across", how much the feature rises from
      one side of the cluster to the other along that axis.
    """
    rows = checked_rows(model, X, reset=False)
    names = getattr(X, "columns", range(rows.shape[1])) if feature_names is None else feature_names
    if len(names) != rows.shape[1]:
        raise ValueError(f"feature_names has {len(names)} names for {rows.shape[1]} features.")
    if not isinstance(top, int | np.integer) or top < 1:
        raise ValueError(f"top must be a positive whole number, not {top!r}.")
    placed = model.place(X)
    points = placed.points.astype(np.float64)
    codes, clusters = pd.factorize(placed.labels, sort=True)
    changes = [f"change_{axis}" for axis in "xyz"[: points.shape[1]]]
    origin = _origin(rows)
    everywhere = _Moments(rows, np.arange(len(codes)), points, origin)

    records = []
    for code, cluster in enumerate(clusters.tolist()):
        own = _Moments(rows, np.flatnonzero(codes == code), points, origin)
        apart, elsewhere = own.contrast(everywhere)
        explained, rises = own.trend()
        for role, scores in (("sets apart", apart), ("varies across", explained)):
            for column in np.argsort(-np.abs(scores), kind="stable")[:top]:
                if scores[column]:
                    means = origin[column] + np.array([own.mean[column], elsewhere[column]])
                    rise = rises[:, column] * (1 if scores is explained else np.nan)
                    records.append([cluster, role, names[column], scores[column], *means, *rise])
    return pd.DataFrame(records, columns=[*COLUMNS, *changes])


def contrast(rows: Rows, members: NDArray[np.intp]) -> tuple[NDArray[np.float64], ...]:
    """Each feature's Cohen's d for these rows against the others, their mean, and the others'."""
    origin, nowhere = _origin(rows), np.zeros((rows.shape[0], 0))
    own = _Moments(rows, members, nowhere, origin)
    scores, elsewhere = own.contrast(_Moments(rows, np.arange(rows.shape[0]), nowhere, origin))
    return scores, origin + own.mean, origin + elsewhere


def _origin(rows: Rows) -> NDArray[np.float64]:
    """Sums of squares lose the variance of a column with a large offset, unless it is taken off."""
    return np.zeros(rows.shape[1]) if sparse.issparse(rows) else rows[0].astype(np.float64)


class _Moments:
    """Each feature's mean, variance and covariance with the position, over some rows."""

    def __init__(
        self, rows: Rows, members: NDArray[np.intp], points: NDArray[Any], origin: NDArray[Any]
    ) -> None:
        self.count, self.points = len(members), points[members] - points[members].mean(0)
        weights = np.column_stack([np.ones(self.count), self.points]) / self.count
        width = rows.nnz // rows.shape[0] + 1 if sparse.issparse(rows) else rows.shape[1]
        sums, squares = np.zeros((weights.shape[1], rows.shape[1])), np.zeros(rows.shape[1])
        for some, shares in zip(chunks(members, width), chunks(weights, width), strict=True):
            part = rows[some]
            part = sparse.csr_array(part, dtype=float) if sparse.issparse(part) else part - origin
            sums += shares.T @ part
            squares += shares[:, 0] @ (part * part)
        self.mean, self.covariance, self.square = sums[0], sums[1:], squares
        self.variance = _variance(squares, self.mean)

    def contrast(self, whole: "_Moments") -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Cohen's d against the other rows of `whole`, and those rows' mean."""
        if (others := whole.count - self.count) == 0:
            return np.zeros_like(self.mean), np.full_like(self.mean, np.nan)
        mean = (whole.count * whole.mean - self.count * self.mean) / others
        square = (whole.count * whole.square - self.count * self.square) / others
        # The floor keeps a feature that is constant on both sides finite, and still first.
        pooled = np.maximum((self.variance + _variance(square, mean)) / 2, 1e-4 * whole.variance)
        return _ratio(self.mean - mean, np.sqrt(pooled) * (whole.variance > 0)), mean

    def trend(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The adjusted R² of each feature on the position, and its rise along each axis."""
        slopes = np.linalg.pinv(self.points.T @ self.points / self.count) @ self.covariance
        freedom = self.count - 1 - self.points.shape[1]
        unexplained = 1 - _ratio((slopes * self.covariance).sum(0), self.variance)
        adjusted = (1 - unexplained * (self.count - 1) / max(freedom, 1)).clip(0, 1) * (freedom > 1)
        return adjusted, slopes * np.ptp(self.points, axis=0)[:, None]


def _variance(square: NDArray[np.float64], mean: NDArray[np.float64]) -> NDArray[np.float64]:
    variance = square - mean**2
    return np.where(variance > 1e-12 * square, variance, 0)


def _ratio(top: NDArray[np.float64], bottom: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
