"""Logistic regression on standardized columns."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.preprocessing import StandardScaler

from sharp.data.rows import Rows
from sharp.model.operators.columns import Logistic
from sharp.threads import one_thread

Floats = NDArray[np.float64]

ITERATIONS = 40
"""More hardly change a prediction, and take longer."""


@one_thread()
def fit_logistic(
    rows: Rows, codes: NDArray[np.int64], n_classes: int, freedom: float, steps: int = ITERATIONS
) -> Logistic:
    """A row's squared length is one more input, so that classes may differ in spread too.

    `freedom` is the inverse of the penalty, for rows of unit length.
    """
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
    present, truth = np.unique(codes, return_inverse=True)
    slopes, bias = np.zeros((len(spreads) + 1, n_classes)), np.full(n_classes, -30.0)
    slopes[:, present], bias[present] = _softmax_regression(inputs, truth, freedom, steps)
    precisions, curvatures = factors.astype(float) ** 2, slopes[-1] / unit
    weights = factors[:, None] * slopes[:-1]
    bias += (centre**2 @ precisions - usual) * curvatures - centre @ weights
    weights -= 2 * np.outer(centre * precisions, curvatures)
    return Logistic(*map(torch.from_numpy, (weights, precisions, curvatures, bias)))


def _softmax_regression(
    inputs: Rows, truth: NDArray[np.intp], freedom: float, steps: int
) -> tuple[Floats, Floats]:
    """The slopes and the bias.

    scikit-learn's warns when it is stopped early, and a thread can't safely silence a warning.
    """
    count, shape = len(truth), (inputs.shape[1] + 1, truth.max() + 1)
    wanted = np.arange(count), truth

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        slopes, bias = flat.reshape(shape)[:-1], flat.reshape(shape)[-1]
        logs = log_softmax(inputs @ slopes.astype(inputs.dtype) + bias, axis=1)
        errors = np.exp(logs)
        errors[wanted] -= 1
        loss = np.square(slopes).sum() / (2 * freedom) - logs[wanted].sum()
        pulls = (errors.T.astype(inputs.dtype) @ inputs).T + slopes / freedom
        return loss / count, np.append(pulls, errors.sum(0)) / count

    options = {"maxiter": steps, "gtol": 3e-4}
    start = np.zeros(shape).ravel()
    found = minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=options).x
    return found.reshape(shape)[:-1], found.reshape(shape)[-1]
