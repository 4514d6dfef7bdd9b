"""How well a plot keeps classes together. Rows without a label take no part."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.stats import mode, spearmanr

from sharp.data.labels import UNKNOWN, encoded_labels, label_column
from sharp.data.rows import Rows, densified
from sharp.metrics.neighbours import NEIGHBOURS, checked_count, checked_points, plot_neighbours
from sharp.metrics.space import Metric, Space
from sharp.metrics.subsets import by_row


class LabelledPlot:
    """The points that have a label. Values by row are NaN for the others."""

    def __init__(self, Z: Any, y: Any) -> None:
        points = checked_points(Z)
        if (labels := encoded_labels(y, len(points))) is None:
            raise ValueError("y has no labels.")
        known = np.flatnonzero(labels.codes.numpy() != UNKNOWN)
        self._known = known
        self.points, self.codes = points[known], labels.codes.numpy()[known]
        self.by_row = partial(by_row, rows=known, n_rows=len(points))
        self.classes = labels.classes

    def matches(self, n_neighbors: int) -> NDArray[np.bool_]:
        """Whether each point's nearest others have its label: (points, neighbours)."""
        near = plot_neighbours(self.points, checked_count(n_neighbors, len(self.points) - 1))
        return self.codes[near] == self.codes[:, None]

    def consistent(self) -> NDArray[np.bool_]:
        centroids = pd.DataFrame(self.points).groupby(self.codes).mean()
        return KDTree(centroids).query(self.points)[1] == self.codes

    def centroid_correlation(self, rows: Rows) -> float:
        """Distances that are all equal have no order to agree with."""
        shares = 1 / np.bincount(self.codes)[self.codes]
        means = sparse.csr_array(
            (shares, (self.codes, self._known)), (len(self.classes), rows.shape[0])
        )
        high = pdist(densified(means @ rows))
        low = pdist(pd.DataFrame(self.points).groupby(self.codes).mean())
        return float(spearmanr(high, low).statistic) if np.ptp(high) and np.ptp(low) else 0.0


def centroid_correlation(X: Any, Z: Any, y: Any, *, metric: Metric = "euclidean") -> float:
    """Spearman's correlation of the distances between class means, in X and in Z: 1 at best."""
    plot, data = LabelledPlot(Z, y), Space(X, metric)
    if len(data) != len(Z):
        raise ValueError(f"X has {len(data)} rows, but Z has {len(Z)}.")
    if len(plot.classes) < 3:
        raise ValueError(
            "centroid_correlation needs three classes or more, to have distances to rank."
        )
    return plot.centroid_correlation(data.rows)


def neighborhood_hit(
    Z: Any, y: Any, *, n_neighbors: int = NEIGHBOURS, per_row: bool = False
) -> Any:
    """The share of a point's nearest others that have its label: 1 at best."""
    plot = LabelledPlot(Z, y)
    hits = plot.matches(n_neighbors).mean(1)
    return plot.by_row(hits) if per_row else float(hits.mean())


def distance_consistency(Z: Any, y: Any, *, per_row: bool = False) -> Any:
    """The share of points that are nearest to their own class's centroid in the plot: 1 at best."""
    plot = LabelledPlot(Z, y)
    return plot.by_row(plot.consistent()) if per_row else float(plot.consistent().mean())


def unseen_accuracy(
    Z: Any, y: Any, Z_new: Any, y_new: Any, *, n_neighbors: int = NEIGHBOURS, per_row: bool = False
) -> Any:
    """How often a new point's label is the commonest among the training points around it."""
    plot, points = LabelledPlot(Z, y), checked_points(Z_new, "Z_new")
    if points.shape[1] != plot.points.shape[1]:
        raise ValueError(f"Z has {plot.points.shape[1]} columns, but Z_new has {points.shape[1]}.")
    truth = label_column(y_new, len(points))
    if truth.isna().all():
        raise ValueError("y_new has no labels.")
    near = plot_neighbours(plot.points, checked_count(n_neighbors, len(plot.points)), points)
    votes = mode(plot.codes[near], axis=1).mode
    right = np.where(truth.isna(), np.nan, pd.Index(plot.classes).get_indexer(truth) == votes)
    return right if per_row else float(np.nanmean(right))
