"""Benchmark data, prepared as in the ShaRP paper."""

import numpy as np
from scipy import sparse
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import minmax_scale

UNSEEN_ROWS = 2000


def read(path):
    """X with each column scaled to [0, 1], and y.

    The .npz file holds `y`, and either `X` or a CSR matrix's `data`, `indices`, `indptr`, `shape`.
    """
    with np.load(path) as file:
        if "indptr" in file:
            parts = file["data"], file["indices"], file["indptr"]
            X = sparse.csr_array(parts, shape=tuple(file["shape"])).toarray()
        else:
            X = file["X"]
        return minmax_scale(X.astype(np.float32)), file["y"].astype(np.int64)


def split(X, y, rows):
    """Stratified training rows with their labels, and then unseen ones with theirs."""
    size = min(int(0.9 * len(X)), rows)
    X, X_new, y, y_new = train_test_split(X, y, train_size=size, random_state=420, stratify=y)
    return X, y, X_new[:UNSEEN_ROWS], y_new[:UNSEEN_ROWS]
