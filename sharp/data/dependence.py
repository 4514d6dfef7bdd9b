"""Whether a table's columns have anything to do with each other."""

import numpy as np

from sharp.data.rows import Rows, densified
from sharp.threads import one_thread

RELATED_ROWS = 600
"""Enough to see whether columns are related."""
EXCESS = 1.1
"""Of the squared covariances, over what chance gives. With less, noise would sometimes pass."""


@one_thread()
def are_related(rows: Rows) -> bool:
    """Compares the squared covariances between columns with what independent ones would have."""
    count, means = rows.shape[0], rows.mean(0)
    variances = (rows * rows).mean(0) - means**2
    # The rows' Gram matrix has the same norm as the columns', and may be far smaller.
    if rows.shape[1] <= count:
        covariances = densified(rows.T @ rows) / count - np.outer(means, means)
    else:
        shifts = rows @ means - means @ means / 2
        covariances = (densified(rows @ rows.T) - shifts - shifts[:, None]) / count
    own, total = variances @ variances, variances.sum() ** 2
    # Among few columns, chance itself varies much.
    by_chance = (total - own) / max(count - 1, 1) * (EXCESS + 5 * own / max(total, 1e-300))
    return bool(np.square(covariances).sum() - own > by_chance)
