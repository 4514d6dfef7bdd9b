"""Rows that are held by Dask, and are fetched only a few at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sharp.data.rows import Rows, float_type, refuse_non_finite
from sharp.errors import listing


def is_dask(values: Any) -> bool:
    return hasattr(values, "__dask_graph__")


def computed(values: Any) -> Any:
    return values.compute() if is_dask(values) else values


def whole_rows(array: Any) -> Any:
    """A Dask array whose blocks each hold all the columns."""
    if array.ndim != 2:
        raise ValueError(f"Expected a 2-D Dask array, but it has shape {array.shape}.")
    return array if array.numblocks[1] == 1 else array.rechunk({0: "auto", 1: -1})


class Distributed:
    """A Dask array or data frame. Indexing it gives checked rows in memory."""

    def __init__(self, X: Any) -> None:
        framed = hasattr(X, "to_dask_array")
        if framed and (text := [name for name, it in X.dtypes.items() if it.kind not in "biuf"]):
            raise ValueError(
                f"Column {listing(text)} of the Dask frame isn't numbers. Fit on a sample, as in "
                "X.sample(frac=0.01).compute(); that model can then transform the Dask frame."
            )
        array = whole_rows(X.to_dask_array() if framed else X)
        self._array = array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array
        self._names = list(X.columns if framed else range(array.shape[1]))
        self.shape = self._array.shape
        self.dtype = np.dtype(float_type(array))
        self.head = X.head(1, npartitions=-1) if framed else self._array[:1].compute()
        """One row in the user's own form, with the columns' names and types."""

    def __getitem__(self, index: Any) -> Rows:
        return _checked(self._array[index].compute(), self.dtype, self._names)

    def map[Result](self, function: Callable[[Rows], Result]) -> list[Result]:
        """The function's result for each block that has rows, worked out where the block is."""
        import dask

        # Wrapped once, so that what the function holds is sent once.
        shared = dask.delayed(function, traverse=False)
        blocks = zip(self._array.to_delayed().ravel(), self._array.chunks[0], strict=True)
        checked = (dask.delayed(_checked)(rows, self.dtype, self._names) for rows, n in blocks if n)
        return list(dask.compute(*(dask.delayed(_call)(shared, rows) for rows in checked)))


def _call[Result](function: Callable[[Rows], Result], rows: Rows) -> Result:
    return function(rows)


def _checked(block: Any, dtype: np.dtype[Any], names: list[Any]) -> Rows:
    rows = block.astype(dtype, copy=False)
    rows = rows.tocsr() if hasattr(rows, "tocsr") else rows
    refuse_non_finite(rows, names)
    return rows
