"""How well a plot keeps classes together. Rows without a label take no part."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.stats import mode

from sharp.inputs.labels import UNKNOWN, encoded_labels, label_column
from sharp.metrics.neighbours import NEIGHBOURS, checked_count, checked_points, plot_neighbours
from sharp.metrics.subsets import by_row


class LabelledPlot:
    """The points that have a label. Values by row are NaN for the others."""

    def __init__(self, Z: Any, y: Any) -> None:
        points = checked_points(Z)
        if (labels := encoded_labels(y, len(points))) is None:
            raise ValueError("y has no labels.")
        known = np.flatnonzero(labels.codes.numpy() != UNKNOWN)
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
