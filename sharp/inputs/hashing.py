"""Recognising equal rows by a hash of their values."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from sharp.inputs.rows import Rows, chunks
from sharp.inputs.sampling import ranks_within

COPIES_PER_UNIT = 8
CACHE_SHARE = 64
"""Rows are hashed in this much smaller chunks than usual, which stay in the cache."""


def row_keys(rows: Rows, seed: int) -> NDArray[np.uint64]:
    """A hash of each row, the same whether it comes dense or sparse, in float32 or float64."""
    salts = np.random.default_rng(seed).bit_generator.random_raw(rows.shape[1]) | np.uint64(1)
    if sparse.issparse(rows):
        totals = np.cumulative_sum(
            mixed(_bits(rows.data)) * salts[rows.indices], include_initial=True
        )
        keys = np.diff(totals[rows.indptr])
    else:
        parts = chunks(rows, CACHE_SHARE * rows.shape[1])
        keys = np.concatenate([mixed(_bits(part)) @ salts for part in parts])
    return mixed(keys + salts[0])


def distinct_rows(rows: Rows) -> tuple[Rows, Tensor]:
    """The rows without repeats, in their order, and which of those each row equals."""
    _, first, copies = np.unique(row_keys(rows, 0), return_index=True, return_inverse=True)
    kept = rows if len(first) == len(copies) else rows[np.sort(first)]
    return kept, torch.from_numpy(first.argsort().argsort()[copies])


def units(copies: Tensor) -> Tensor:
    """Number the groups of rows that must be held out together, or their twins give them away.

    A few copies of a row are one observation. Many copies, as categorical data has, are several.
    """
    pairs = copies * len(copies) + ranks_within(copies) // COPIES_PER_UNIT
    return pairs.unique(return_inverse=True)[1]


def _bits(values: NDArray[np.floating]) -> NDArray[np.uint64]:
    # Adding zero turns −0 into 0.
    return np.add(values, 0.0, dtype=np.float64).view(np.uint64)


def mixed(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Spread every bit over the word, keeping 0 at 0 so that absent cells don't count."""
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(32))
