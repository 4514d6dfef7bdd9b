"""Working on some of the rows, and reporting for all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]

BLOCK_PAIRS = 2**20


def blocks(queries: Indices, width: int) -> list[Indices]:
    step = max(BLOCK_PAIRS // width, 32)
    return [queries[start : start + step] for start in range(0, len(queries), step)]


def sampled(n_rows: int, size: int) -> Indices:
    """The numbers of at most `size` rows, in order, and the same on every call."""
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:size])


def by_row(values: NDArray[Any], rows: Indices, n_rows: int) -> NDArray[np.float64]:
    """The values of some rows, with NaN for the others."""
    spread = np.full(n_rows, np.nan)
    spread[rows] = values
    return spread
