"""Distances among the rows of the data or of a plot. Ties go to the earlier row in both."""

from typing import Any, Literal

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms, safe_sparse_dot
from torch import Tensor

from sharp.data.rows import Rows, untensored
from sharp.errors import unknown
from sharp.metrics.subsets import Indices

Metric = Literal["euclidean", "cosine"]

SPARSE_SHARE = 0.02
ROUNDING = 1e-13
"""Squared distances under this share of the rows' squared lengths are rounding, and count as 0."""


class Space:
    """Distances come in multiples of `unit`, so that float32 holds them at any size."""

    def __init__(self, X: Any, metric: Metric = "euclidean", name: str = "X") -> None:
        if metric not in {"euclidean", "cosine"}:
            raise ValueError(unknown("metric", metric, ["euclidean", "cosine"]))
        self._cosine = metric == "cosine"
        rows = check_array(
            untensored(X), accept_sparse="csr", dtype=np.float64, copy=True, input_name=name
        )
        if not sparse.issparse(rows) and np.count_nonzero(rows) < SPARSE_SHARE * rows.size:
            rows = sparse.csr_array(rows)
        if not (self._cosine or sparse.issparse(rows)):
            rows -= np.median(rows[:: len(rows) // 100 + 1], axis=0)
        largest = float(max(rows.max(), -rows.min())) or 1.0
        rows /= largest
        self.unit = 1.0 if self._cosine else largest
        self.rows: Rows = normalize(rows, copy=False) if self._cosine else rows
        squares = np.ones(len(self)) if self._cosine else row_norms(rows, squared=True)
        self._squares = torch.from_numpy(squares * (1 - ROUNDING))

    def __len__(self) -> int:
        return self.rows.shape[0]

    def distances(self, queries: Indices, others: Indices | slice = slice(None)) -> Tensor:
        """(queries, others). Rounded to float32, where equal distances come out equal."""
        first, second = self.rows[queries], self.rows[others]
        if sparse.issparse(first):
            products = torch.from_numpy(safe_sparse_dot(second, first.T, dense_output=True).T)
        else:
            products = torch.from_numpy(first) @ torch.from_numpy(second).T
        squares = products.mul_(-2).add_(self._squares[others]).add_(self._squares[queries, None])
        return self._finished(squares)

    def paired_distances(self, queries: Indices, partners: Indices) -> Tensor:
        """The distance from each query to each of its own partners, in the shape of `partners`."""
        first = self.rows[queries]
        product = first.multiply if sparse.issparse(first) else first.__mul__
        products = np.column_stack([product(self.rows[each]).sum(1) for each in partners.T])
        squares = self._squares[partners] + self._squares[queries, None]
        return self._finished(squares - 2 * torch.from_numpy(np.asarray(products)))

    def _finished(self, squares: Tensor) -> Tensor:
        rounded = squares.float().contiguous().clamp_(min=0)
        return rounded.div_(2) if self._cosine else rounded.sqrt_()


class Ranking:
    """All rows in order of their distance from each query, which itself comes first."""

    def __init__(self, distances: Tensor, queries: Indices) -> None:
        # A distance's bits above its row number make one integer that sorts by both.
        self._keys = distances.view(torch.int32).long().mul_(2**32)
        self._keys += torch.arange(distances.shape[1])
        self._keys[torch.arange(len(queries)), queries] = -1
        self._sorted = torch.from_numpy(np.sort(self._keys.numpy()))

    def nearest(self, count: int) -> Tensor:
        return self._sorted[:, 1 : count + 1] % 2**32

    def ranks(self, others: Tensor) -> Tensor:
        return torch.searchsorted(self._sorted, self._keys.gather(1, others))
