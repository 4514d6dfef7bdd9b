"""Taking finite numbers out of a table's columns and matrices."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from sharp.data import cells
from sharp.errors import listing
from sharp.files.table import Table

NAMED = 6
THREADED_ROWS = 10_000

Found = TypeVar("Found")


@dataclass(frozen=True)
class Gaps:
    """The cells that were filled in. `hollow` counts rows that lack most of their values."""

    cells: int = 0
    columns: tuple[str, ...] = ()
    hollow: int = 0
    first_hollow: tuple[int, ...] = ()

    def __add__(self, other: "Gaps") -> "Gaps":
        columns = tuple(dict.fromkeys(self.columns + other.columns))
        first = (self.first_hollow + other.first_hollow)[:NAMED]
        return Gaps(self.cells + other.cells, columns, self.hollow + other.hollow, first)

    def notes(self) -> list[str]:
        notes = []
        if self.cells:
            count, where = counted(self.cells, "missing cell"), listing(self.columns, NAMED)
            notes.append(f"Filled {count} with the training median, in {where}.")
        if self.hollow:
            rows = listing(self.first_hollow) + " and more" * (self.hollow > NAMED)
            count = counted(self.hollow, "row")
            notes.append(f"Most values are missing in {count}, whose place says little: {rows}.")
        return notes


def column_numbers(table: Table, name: str) -> NDArray[np.float64] | None:
    """None for a column that isn't numbers."""
    column = table.columns[name]
    try:
        return cells.numbers(column, table.decimal, table.missing)
    except cells.CellError as error:
        cell = column[error.row].as_py()[:60]
        raise ValueError(
            f"{table.path}: in column {name!r}, row {table.row_number(error.row)}, {cell!r} "
            f"{error}. {error.advice.format(cell=repr(cell))}".strip()
        ) from None


def required_numbers(table: Table, name: str) -> NDArray[np.float64]:
    """A column that the user or the model asks for may also be of true and false."""
    values = column_numbers(table, name)
    if values is None:
        values = cells.truths(table.columns[name], table.missing)
    if values is None:
        sample = listing(table.columns[name][:3].to_pylist())[:100]
        raise ValueError(f"{table.path}: column {name!r} must hold numbers, but has {sample}.")
    return values


def each_column(table: Table, read: Callable[[str], Found], names: Sequence[str]) -> list[Found]:
    """Long columns are read side by side. On short ones, threads only wait for each other."""
    if table.n_rows < THREADED_ROWS:
        return [read(name) for name in names]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(read, names))


def required_columns(table: Table, names: Sequence[str]) -> list[NDArray[np.float64]]:
    return each_column(table, partial(required_numbers, table), names)


def stacked(columns: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    return np.array(columns).T


def as_floats(values: Any) -> Any:
    """Small integers, such as pixels, take half the memory as float32, and lose nothing."""
    return values.astype(np.result_type(values.dtype, np.float32).type, copy=False)


def filled(
    table: Table, values: Any, names: Sequence[str] | None, fill: NDArray[np.float64] | None
) -> tuple[Any, Gaps]:
    """The values with `fill` in place of NaN, and where that was."""
    stored = values.data if sparse.issparse(values) else values
    if not stored.size or np.isfinite([stored.min(), stored.max()]).all():
        return values, Gaps()
    where = np.nonzero(~np.isfinite(stored))
    if sparse.issparse(values):
        rows, columns = np.searchsorted(values.indptr, where[0], "right") - 1, values.indices[where]
    else:
        rows, columns = where
    names = names or [str(place + 1) for place in range(values.shape[1])]
    infinite = np.isinf(stored[where])
    if infinite.any() or fill is None:
        first = infinite.argmax()
        fault = "is infinite" if infinite.any() else "is missing, and this model can't fill it in"
        raise ValueError(
            f"{table.path}: in column {names[columns[first]]!r}, "
            f"row {table.row_number(rows[first])}, the value {fault}."
        )
    values = values.copy()
    (values.data if sparse.issparse(values) else values)[where] = fill[columns]
    hollow = np.flatnonzero(2 * np.bincount(rows) > values.shape[1])
    gappy = tuple(names[column] for column in np.unique(columns))
    return values, Gaps(len(rows), gappy, len(hollow), tuple(map(table.row_number, hollow[:NAMED])))


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
