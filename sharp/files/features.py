"""Taking numbers and levels out of a table's columns and matrices."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from sharp.data import cells
from sharp.data.kinds import is_a_level
from sharp.errors import counted, listing
from sharp.files.table import Table

NAMED = 6
THREADED_ROWS = 10_000


@dataclass(frozen=True)
class Gaps:
    """The cells that were filled in. `hollow` counts rows that lack most of their values."""

    cells: int = 0
    columns: tuple[str, ...] = ()
    hollow: int = 0
    first_hollow: tuple[int, ...] = ()

    def __add__(self, other: Gaps) -> Gaps:
        columns = tuple(dict.fromkeys(self.columns + other.columns))
        first = (self.first_hollow + other.first_hollow)[:NAMED]
        return Gaps(self.cells + other.cells, columns, self.hollow + other.hollow, first)

    def notes(self) -> list[str]:
        notes = []
        if self.cells:
            count, where = counted(self.cells, "missing cell"), listing(self.columns, NAMED)
            notes.append(f"Filled {count} with typical values, in {where}.")
        if self.hollow:
            rows = listing(self.first_hollow) + " and more" * (self.hollow > NAMED)
            count = counted(self.hollow, "row")
            notes.append(f"Most values are missing in {count}, whose place says little: {rows}.")
        return notes


def column_numbers(
    table: Table, name: str, unit: str | None = None, *, may_be_levels: bool = False
) -> NDArray[np.float64] | None:
    """None for a column that isn't numbers. `unit` is the one that the model was fitted in."""
    column = table.columns[name]
    if unit and (own := table.units.get(name, unit)) != unit:
        raise ValueError(f"{table.path}: {name!r} is in {own}, but the model was fitted in {unit}.")
    try:
        return cells.numbers(column, table.decimal, table.missing, unit)
    except cells.CellError as error:
        if may_be_levels and is_a_level(column.to_pandas(), error.row):
            return None
        cell = column[error.row].as_py()[:60]
        raise ValueError(
            f"{table.path}: in column {name!r}, row {table.row_number(error.row)}, {cell!r} "
            f"{error}. {error.advice.format(cell=repr(cell))}".strip()
        ) from None


def required_numbers(table: Table, name: str, unit: str | None = None) -> NDArray[np.float64]:
    """A column that the user or the model asks for may also be of true and false."""
    values = column_numbers(table, name, unit)
    if values is None:
        values = cells.truths(table.columns[name], table.missing)
    if values is None:
        sample = listing(table.columns[name][:3].to_pylist())[:100]
        raise ValueError(f"{table.path}: column {name!r} must hold numbers, but has {sample}.")
    return values


def each_column[Found](
    table: Table, read: Callable[[str], Found], names: Sequence[str]
) -> list[Found]:
    """Long columns are read side by side. On short ones, threads only wait for each other."""
    if table.n_rows < THREADED_ROWS:
        return [read(name) for name in names]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(read, names))


def required_columns(
    table: Table, names: Sequence[str], units: Mapping[str, str] | None = None
) -> list[NDArray[np.float64]]:
    known = units or {}
    return each_column(table, lambda name: required_numbers(table, name, known.get(name)), names)


def stacked(columns: Sequence[NDArray[np.float64]], n_rows: int) -> NDArray[np.float64]:
    return np.array(columns).reshape(len(columns), n_rows).T


def text_column(table: Table, name: str, kind: str = "categories") -> pd.Series:
    """A column of documents or of categories, with None for the missing."""
    text = pc.utf8_trim_whitespace(cells.as_text(table.columns[name]))
    if kind == "documents":
        return cells.without(text, [""]).to_pandas().rename(name)
    levels = cells.without(text, [*cells.NO_LEVEL, *table.missing]).dictionary_encode()
    return levels.to_pandas().rename(name)


def without_codes(table: Table, values: Any) -> Any:
    """For a matrix, whose values weren't read cell by cell."""
    return values if sparse.issparse(values) else cells.without_codes(values, table.missing)


def as_floats(values: Any) -> Any:
    """Small integers, such as pixels, take half the memory as float32, and lose nothing."""
    return values.astype(np.result_type(values.dtype, np.float32).type, copy=False)


def filled(values: Any, fill: NDArray[np.float64]) -> Any:
    """The values with each column's `fill` in place of NaN."""
    stored = values.data if sparse.issparse(values) else values
    if not stored.size or not np.isnan(stored.max()):
        return values
    if not sparse.issparse(values):
        return np.where(np.isnan(values), fill.astype(values.dtype), values)
    values = values.copy()
    values.data = np.where(np.isnan(stored), fill[values.indices].astype(stored.dtype), stored)
    return values


def gaps_in(
    table: Table,
    values: Any,
    names: Sequence[str] | None,
    texts: Mapping[str, pd.Series],
    fillable: bool,
) -> Gaps:
    """Where the numbers and the other columns lack a value. An infinite one is an error."""
    stored = values.data if sparse.issparse(values) else values
    rows = columns = np.zeros(0, np.intp)
    names = names or [str(place + 1) for place in range(values.shape[1])]
    if stored.size and not np.isfinite([stored.min(), stored.max()]).all():
        where = np.nonzero(~np.isfinite(stored))
        if sparse.issparse(values):
            rows, columns = values.indptr.searchsorted(where[0], "right") - 1, values.indices[where]
        else:
            rows, columns = where
        if (infinite := np.isinf(stored[where])).any() or not fillable:
            first = infinite.argmax()
            fault = "is infinite" if infinite.any() else "is missing, and can't be filled in"
            raise ValueError(
                f"{table.path}: in column {names[columns[first]]!r}, "
                f"row {table.row_number(rows[first])}, the value {fault}."
            )
    blanks = {name: np.flatnonzero(column.isna()) for name, column in texts.items()}
    gappy = [names[column] for column in np.unique(columns)]
    gappy += [name for name, own in blanks.items() if len(own)]
    rows = np.concatenate([rows, *blanks.values()])
    hollow = np.flatnonzero(2 * np.bincount(rows) > values.shape[1] + len(texts))
    return Gaps(len(rows), tuple(gappy), len(hollow), tuple(map(table.row_number, hollow[:NAMED])))
