"""Benchmark data: files prepared as in the ShaRP paper, and generated tables of other forms."""

import numpy as np
from scipy import sparse
from sklearn.datasets import load_digits, make_classification
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import minmax_scale

UNSEEN_ROWS = 2000


def read(path, scaled=True):
    """X with each column scaled to [0, 1], and y.

    The .npz file holds `y`, and either `X` or a CSR matrix's `data`, `indices`, `indptr`, `shape`.
    """
    with np.load(path) as file:
        if "indptr" in file:
            parts = file["data"], file["indices"], file["indptr"]
            X = sparse.csr_array(parts, shape=tuple(file["shape"])).toarray()
        else:
            X = file["X"]
        X = X.astype(np.float32)
        return minmax_scale(X) if scaled else X, file["y"].astype(np.int64)


def split(X, y, rows):
    """Stratified training rows with their labels, and then unseen ones with theirs."""
    size = min(int(0.9 * len(X)), rows)
    X, X_new, y, y_new = train_test_split(X, y, train_size=size, random_state=420, stratify=y)
    return X, y, X_new[:UNSEEN_ROWS], y_new[:UNSEEN_ROWS]


def digits():
    X, y = load_digits(return_X_y=True)
    return minmax_scale(X.astype(np.float32)), y


def classes(n_rows, width):
    """Eight classes that touch, in float64, with the signal spread over all the columns."""
    signal = min(width, 20)
    X, y = make_classification(
        n_rows,
        signal,
        n_informative=signal,
        n_redundant=0,
        n_classes=8,
        class_sep=3,
        random_state=0,
    )
    random = np.random.default_rng(0)
    return X @ random.normal(size=(signal, width)) + random.normal(size=(n_rows, width)), y


def word_counts(n_rows=20_000, width=50_000, words=120):
    """Sparse log counts of long-tailed words, half of which belong to a row's topic."""
    random = np.random.default_rng(0)
    y = random.integers(12, size=n_rows)
    ranks = (20 * random.pareto(0.6, (n_rows, words))).clip(max=width).astype(int)
    columns = (ranks + 997 * y[:, None] * random.integers(2, size=ranks.shape)) % width
    cells = np.repeat(np.arange(n_rows), words), columns.ravel()
    return sparse.csr_matrix((np.ones(columns.size, np.float32), cells)).log1p(), y


def ratings(n_rows=20_000, width=16):
    """Whole numbers from 0 to 15, so that many distances are tied."""
    X, y = classes(n_rows, width)
    return (15 * minmax_scale(X)).round(), y


BUILT_IN = {
    "digits": digits,
    "narrow": lambda: classes(20_000, 6),
    "ratings": ratings,
    "wide": lambda: classes(2500, 10_000),
    "sparse": word_counts,
    "long": lambda: classes(100_000, 64),
}
