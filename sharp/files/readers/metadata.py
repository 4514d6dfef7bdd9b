"""Adding the columns of a second file to a table's rows."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from sharp.data import cells
from sharp.errors import listing
from sharp.files.features import required_columns, stacked
from sharp.files.readers.unpacking import as_utf8, unpacked_bytes
from sharp.files.table import Matrix, Reading, Table, distinct_names

TEXT_KINDS = (".csv", ".tsv", ".tab", ".txt", ".gz")


def with_metadata(table: Table, path: Path, read: Callable[[Path, Reading], Table]) -> Table:
    """Rows are matched by name where both files have names, and otherwise by order."""
    about = _lines(path, table.n_rows) or read(path, Reading())
    if about.n_rows == table.n_rows - 1 and _key(table, about) is None:
        about = read(path, Reading(header=0)) if path.suffix.lower() in TEXT_KINDS else about
    columns, how = about.columns, "by their order"
    if (key := _key(table, about)) is not None:
        own, theirs, places = key
        columns = {name: it.take(places) for name, it in columns.items()}
        columns = {name: it for name, it in columns.items() if not name == own == theirs}
        how = f"by {own!r}"
    elif about.n_rows != table.n_rows:
        raise ValueError(
            f"{path} has {about.n_rows:,} rows, but {table.path} has {table.n_rows:,}, and they "
            "share no column of names to match them by."
        )
    table = _as_vectors(table)
    taken = [*table.columns, *table.matrices]
    names = distinct_names([*taken, *columns])[len(taken) :]
    return replace(
        table,
        columns=table.columns | dict(zip(names, columns.values(), strict=True)),
        aside=table.aside | dict.fromkeys(names, "metadata"),
        notes=[*table.notes, f"Matched the rows of {path} {how}."],
    )


def _lines(path: Path, n_rows: int) -> Table | None:
    """For the TensorBoard projector, one column has no header, and its commas are text."""
    if path.suffix.lower() not in (".tsv", ".txt") or not path.is_file():
        return None
    text = as_utf8(path, unpacked_bytes(path), None)[0]
    lines = [line.decode().strip() for line in text.splitlines()]
    if b"\t" in text or len(lines) != n_rows:
        return None
    return Table(path, n_rows, {"label": pa.chunked_array([lines])})


def _key(table: Table, about: Table) -> tuple[str, str, pa.ChunkedArray] | None:
    """The table's column of names, the one that lists them in `about`, and their places there."""
    own = next(iter(table.columns), "")
    if not own or pa.types.is_floating(table.columns[own].type):
        return None
    names = cells.as_text(table.columns[own])
    for theirs, column in about.columns.items():
        listed = cells.as_text(column)
        # Numbers may be in both by chance, so theirs must be a column of the same name.
        if theirs != own and cells.decimal_marks(names[0].as_py() or ""):
            continue
        places = pc.index_in(names, listed)
        if 2 * places.null_count > len(names) or len(pc.unique(listed)) < len(listed):
            continue
        if places.null_count:
            absent = listing(names.filter(places.is_null()).to_pylist(), 5)
            raise ValueError(f"{about.path} has no row for {absent}, of {table.path}.")
        return own, theirs, places
    return None


def _as_vectors(table: Table) -> Table:
    """The projector's other file is an embedding: numbers alone, with no header."""
    names = list(table.columns)
    if table.matrices or names != distinct_names([""] * len(names)):
        return table
    if not all(cells.decimal_marks(str(it[0].as_py())) for it in table.columns.values()):
        return table
    values = stacked(required_columns(table, names), table.n_rows)
    return replace(table, columns={}, matrices={"X": Matrix(values)})
