"""Reading a .npy or Parquet file that may be larger than memory, a batch of rows at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sharp.files.labels import spellings_of
from sharp.files.readers import arrays
from sharp.files.readers.columnar import PARQUET_KINDS, Parquet
from sharp.files.readers.tenx import matrix_in
from sharp.files.table import Table, distinct_names

LARGE_CELLS = 2**26
"""A smaller file is simply loaded."""
BATCH_CELLS = 2**22
MAX_BATCH_ROWS = 2**16
SAMPLE_CELLS = 2**24
SAMPLE_ROWS = (20_000, 100_000)
CLASS_ROWS = 100
"""A class keeps this many rows in a sample, however rare it is."""
MAX_KEPT_CLASSES = 2000


@dataclass(frozen=True)
class Batches:
    """A file's rows. `labels` is an array of them that goes with an array of features."""

    path: Path
    n_rows: int
    width: int
    array: NDArray[np.generic] | None = None
    labels: NDArray[np.generic] | None = None
    parquet: Parquet | None = None

    @property
    def step(self) -> int:
        return min(max(BATCH_CELLS // self.width, 1), MAX_BATCH_ROWS)

    @property
    def sample_size(self) -> int:
        return int(np.clip(SAMPLE_CELLS // self.width, *SAMPLE_ROWS))

    def __len__(self) -> int:
        return math.ceil(self.n_rows / self.step)

    def __iter__(self) -> Iterator[Table]:
        """Columns of lists are left as they are stored, for `with_embeddings`."""
        if self.array is None:
            yield from (replace(table, rows=rows) for rows, table in self._tables())
            return
        for start in range(0, self.n_rows, self.step):
            yield self._of_array(np.s_[start : start + self.step])

    def sample(self, label: str | None, size: int, seed: int = 0) -> Table:
        """About `size` random rows, and more of any class that those would leave short."""
        chosen = self._chosen(label, size, np.random.default_rng(seed))
        if self.parquet is None:
            return self._of_array(chosen)
        parts, start = [], 0
        for data in self.parquet.batches(self.step):
            own = chosen[slice(*chosen.searchsorted([start, start + len(data)]))]
            parts.append(data.take(own - start))
            start += len(data)
        return replace(self.parquet.table(pa.concat_tables(parts)), rows=chosen)

    def _chosen(
        self, label: str | None, size: int, random: np.random.Generator
    ) -> NDArray[np.intp]:
        chosen = [random.choice(self.n_rows, min(size, self.n_rows), replace=False)]
        if label is not None:
            # Every row draws a lot, and each class keeps its rows with the lowest so far.
            kept = pd.DataFrame()
            for rows, table in self._labels(label):
                names = spellings_of(table, next(iter(table.columns))).to_numpy()
                drawn = pd.DataFrame({"name": names, "lot": random.random(len(rows))}, rows)
                kept = pd.concat([kept, drawn]).sort_values("lot").groupby("name").head(CLASS_ROWS)
                if kept["name"].nunique() > MAX_KEPT_CLASSES:
                    return np.sort(chosen[0])  # not classes, as the fit will say
            chosen.append(kept.index.to_numpy())
        return np.unique(np.concatenate(chosen))

    def _labels(self, label: str) -> Iterator[tuple[range, Table]]:
        if self.labels is not None:
            for start in range(0, self.n_rows, MAX_BATCH_ROWS):
                part = self.labels[start : start + MAX_BATCH_ROWS]
                yield range(start, start + len(part)), arrays.table_of(self.path, {label: part})
            return
        assert self.parquet is not None
        stored = self.parquet.schema.names
        yield from self._tables([stored[distinct_names(stored).index(label)]])

    def _of_array(self, rows: slice | NDArray[np.intp]) -> Table:
        assert self.array is not None
        named = {"X": self.array[rows]} | (
            {} if self.labels is None else {"label": self.labels[rows]}
        )
        numbers = range(self.n_rows)[rows] if isinstance(rows, slice) else rows
        return replace(arrays.table_of(self.path, named), rows=numbers)

    def _tables(self, columns: list[str] | None = None) -> Iterator[tuple[range, Table]]:
        assert self.parquet is not None
        start = 0
        for data in self.parquet.batches(MAX_BATCH_ROWS if columns else self.step, columns):
            yield range(start, start + len(data)), self.parquet.table(data)
            start += len(data)


def large_file(path: Path, labels: Path | None = None) -> Batches | None:
    """The file's batches, if it is large and of a kind that can be read in parts."""
    found, kind = None, path.suffix.lower()
    if kind == ".npy" and path.is_file():
        array = arrays.mapped(path)
        own = None if labels is None else arrays.mapped(labels)
        fitting = own is None or (
            own.ndim > 0 and own.size == len(own) == len(np.atleast_1d(array))
        )
        if array.ndim > 1 and array.size and fitting:
            found = Batches(path, len(array), array[0].size, array, own)
    elif labels is None and _is_parquet(path):
        parts = Parquet.open(path)
        width = max(parts.stored // max(parts.n_rows, 1), 1)
        found = Batches(path, parts.n_rows, width, parquet=parts)
    if found is None or found.n_rows * found.width <= LARGE_CELLS:
        return None
    return found if found.n_rows > 2 * found.sample_size else None


def _is_parquet(path: Path) -> bool:
    if path.is_dir():
        return matrix_in(path) is None
    return path.suffix.lower() in PARQUET_KINDS and path.is_file()
