"""Plain yardsticks for projections, independent of the package."""

import numpy as np
import torch
from scipy.spatial import ConvexHull, Delaunay, KDTree


def normal(*shape, seed=0):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def neighbourhood_hit(Z, y, Z_new=None, y_new=None):
    """The share of 7 nearest points with the row's label; for new rows, among the training rows."""
    if Z_new is None:
        return np.mean(y[KDTree(Z).query(Z, 8)[1][:, 1:]] == y[:, None])
    return np.mean(y[KDTree(Z).query(Z_new, 7)[1]] == y_new[:, None])


def moved(Z, other):
    """The mean distance between two projections, as a share of the first one's width."""
    return np.linalg.norm(Z - other, axis=1).mean() / np.ptp(Z, axis=0).max()


def hull_area(points):
    return ConvexHull(points).volume


def inside_hull(corners, points):
    return Delaunay(corners).find_simplex(points) >= 0
