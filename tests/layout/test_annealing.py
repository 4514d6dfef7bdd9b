"""The plain layout, as a fit leaves it."""

import pytest
from scipy.spatial import KDTree
from sklearn.datasets import make_blobs

from sharp import ShaRP


@pytest.mark.parametrize("seed", range(3))
def test_no_row_is_stranded_outside_its_own_blob(seed):
    X, y = make_blobs([250, 50, 100, 200, 60, 100, 80, 120], 10, random_state=seed)
    Z = ShaRP(shape_strength=0, effort=0.3, random_state=seed).fit_transform(X)
    around = y[KDTree(Z).query(Z, 16)[1][:, 1:]]
    assert (around == y[:, None]).mean(1).min() > 0.4
