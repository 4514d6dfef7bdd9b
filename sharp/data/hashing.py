"""Recognising equal rows by a hash of their values."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from sharp.data.groups import ranks_within
from sharp.data.rows import Rows, chunks

COPIES_PER_UNIT = 8
"""More would hide a common pattern of categories; fewer would let copies vouch for a label."""


def row_keys(rows: Rows, seed: int) -> NDArray[np.uint64]:
    """A hash of each row, the same whether it comes dense or sparse, in float32 or float64."""
    salts = np.random.default_rng(seed).bit_generator.random_raw(rows.shape[1]) | np.uint64(1)
    if sparse.issparse(rows):
        totals = np.cumulative_sum(
            mixed(_bits(rows.data)) * salts[rows.indices], include_initial=True
        )
        keys = np.diff(totals[rows.indptr])
    else:
        parts = chunks(rows, 64 * rows.shape[1])  # small enough to stay in the cache
        keys = np.concatenate([mixed(_bits(part)) @ salts for part in parts])
    return mixed(keys + salts[0])


def copy_numbers(keys: NDArray[np.uint64]) -> Tensor:
    """Number the distinct keys in the order in which they first appear."""
    _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
    return torch.from_numpy(first.argsort().argsort()[copies])


def keyed_uniform(keys: NDArray[np.uint64], count: int) -> Tensor:
    """`count` numbers between 0 and 1 for each key, which look random but depend only on it."""
    streams = mixed(np.multiply.outer(keys, np.arange(1, 2 * count, 2, dtype=np.uint64)))
    return torch.from_numpy(((streams >> np.uint64(41)) + 0.5) / 2**23)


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
