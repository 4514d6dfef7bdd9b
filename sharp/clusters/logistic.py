"""Logistic regression on standardized columns."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from sharp.data.rows import Rows
from sharp.model.operators.columns import Logistic
from sharp.threads import one_thread

ITERATIONS = 40
"""More hardly change a prediction, and take longer."""


@one_thread()
def fit_logistic(
    rows: Rows, codes: NDArray[np.int64], n_classes: int, freedom: float, steps: int = ITERATIONS
) -> Logistic:
    """`freedom` is the inverse of the penalty, for rows of unit length."""
    is_sparse = sparse.issparse(rows)
    scaler = StandardScaler(with_mean=False).fit(rows)
    centre = np.zeros_like(scaler.mean_) if is_sparse else scaler.mean_
    # A sparse column's rare values would blow up, so there the columns keep their proportions.
    spreads = np.full_like(centre, scaler.var_.mean() ** 0.5 or 1) if is_sparse else scaler.scale_
    factors = (1 / (spreads * len(spreads) ** 0.5)).astype(np.float32)
    scaled = rows * factors if is_sparse else (rows - centre.astype(np.float32)) * factors
    lengths = (scaled * scaled).sum(1)
    usual, unit = lengths.mean(), (lengths.std() or 1) * min(len(spreads), 25) ** 0.5
    extra = ((lengths - usual) / unit)[:, None]
    inputs = sparse.hstack([scaled, extra], "csr") if is_sparse else np.hstack([scaled, extra])
    found = LogisticRegression(C=freedom, max_iter=steps, tol=3e-4).fit(inputs, codes)

    # Of two classes, scikit-learn scores only the second.
    present, scored = found.classes_, found.classes_[-len(found.coef_) :]
    slopes, bias = np.zeros((len(spreads) + 1, n_classes)), np.full(n_classes, -30.0)
    slopes[:, scored], bias[present], bias[scored] = found.coef_.T, 0, found.intercept_
    precisions, curvatures = factors.astype(float) ** 2, slopes[-1] / unit
    weights = factors[:, None] * slopes[:-1]
    bias += (centre**2 @ precisions - usual) * curvatures - centre @ weights
    weights -= 2 * np.outer(centre * precisions, curvatures)
    return Logistic(*map(torch.from_numpy, (weights, precisions, curvatures, bias)))
