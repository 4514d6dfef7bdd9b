"""The nearest points in a plot. Ties go to the earlier row, as in `space.Ranking`."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree
from sklearn.utils import check_array

from sharp.data.rows import untensored
from sharp.metrics.subsets import Indices

NEIGHBOURS = 7


def checked_points(Z: Any, name: str = "Z") -> NDArray[np.float64]:
    return check_array(untensored(Z), dtype=np.float64, input_name=name)


def checked_count(n_neighbors: int, most: int) -> int:
    """A small table has fewer neighbours to offer."""
    if not isinstance(n_neighbors, Integral) or n_neighbors < 1:
        raise ValueError(f"n_neighbors must be a positive whole number, not {n_neighbors!r}.")
    if most < 1:
        raise ValueError("There are too few rows to have neighbours: n_samples must be 3 or more.")
    return min(n_neighbors, most)


def plot_neighbours(points: NDArray[np.float64], count: int, queries: Any = None) -> Indices:
    """The nearest points to each query or, without queries, each point's nearest others."""
    # Later copies of a point can never be chosen, and would make the tree slow.
    copy_number = pd.DataFrame(points).groupby(list(range(points.shape[1]))).cumcount()
    kept = np.flatnonzero(copy_number <= count)
    asked = np.arange(min(2 * count + 2, len(kept))) + 1
    distances, found = KDTree(points[kept]).query(points if queries is None else queries, asked)
    found = kept[found]
    if queries is None:
        distances[found == np.arange(len(points))[:, None]] = np.inf
    return np.take_along_axis(found, np.lexsort((found, distances))[:, :count], axis=1)
