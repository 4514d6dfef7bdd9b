"""Counts, such as those of genes in cells: recognising them, and scaling them."""

from typing import Any

import numpy as np
from scipy import sparse

SAMPLE_CELLS = 2**21
LEAST_FEATURES = 100
"""Fewer columns of whole numbers are more often codes and measurements."""
TAIL = 4
"""The largest counts are at least this many times the usual one. Pixels and ratings have a cap."""
LEAST_MAXIMA = 10
"""The columns have this many different maxima. Ratings with an age beside them don't."""


def are_whole(values: Any) -> bool:
    """Whether the values could be counts. Missing ones say nothing."""
    stored = values.data[:100_000] if sparse.issparse(values) else values[:100]
    return bool((stored > 1).any() and not ((stored < 0) | (stored > np.floor(stored))).any())


def look_like_counts(values: Any) -> bool:
    """For values of which nothing else is known."""
    if values.shape[1] < LEAST_FEATURES or not are_whole(values):
        return False
    sample = values[:: values.shape[0] * values.shape[1] // SAMPLE_CELLS + 1]
    sample = sample.toarray() if sparse.issparse(sample) else sample
    if (sample < 0).any() or not (sample > 0).any():
        return False
    usual, high = np.quantile(sample[sample > 0], [0.5, 0.999])
    return bool(high >= TAIL * usual and len(np.unique(np.fmax.reduce(sample))) >= LEAST_MAXIMA)


def usual_total(values: Any) -> float:
    return float(np.median(np.asarray(values.sum(axis=1, dtype=np.float64)))) or 1.0


def log_normalized(values: Any, total: float) -> Any:
    """log(1 + x), once each row has been scaled to this total."""
    values = sparse.csr_array(values) if sparse.issparse(values) else values
    totals = values.sum(axis=1, dtype=np.float64).reshape(-1, 1)
    precision = np.result_type(values.dtype, np.float32)
    values = values * (total / np.where(totals > 0, totals, 1)).astype(precision)
    return values.tocsr().log1p() if sparse.issparse(values) else np.log1p(values, out=values)
