"""The rows of data in a grid of text, without empty rows, remarks and totals."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sharp.data import cells
from sharp.files import limits
from sharp.files.readers.grid import FENCE, Layout, Line, quoted
from sharp.files.table import Table, distinct_names

BATCH_CELLS = 2**20
MAX_FOOTER_ROWS = 20
TOTAL = re.compile(r"(?i)(grand )?(totals?|totale?|sum|summe|gesamt|average|mean)\W*")
REMARK = re.compile(rf"{FENCE.pattern}|#.*|.*\w: .*|(\S+ ){{3}}.*", re.DOTALL)


def columns_of(path: Path, lines: Iterable[Line], layout: Layout) -> pa.Table:
    """The data as columns of text, from rows that may have too few or too many cells."""
    rows, width = _even_rows(path, lines, layout), len(layout.names)
    batches, count = [], 0
    while batch := list(islice(rows, max(BATCH_CELLS // width, 100))):
        count += len(batch)
        limits.check_shape(path, count, width)
        columns = [pa.array(column, pa.string()) for column in zip(*batch, strict=True)]
        batches.append(pa.table(columns, names=[str(place) for place in range(width)]))
    return pa.concat_tables(batches)


def _even_rows(path: Path, lines: Iterable[Line], layout: Layout) -> Iterator[Sequence[str]]:
    """A short row is padded only if it lacks no number: else its cells may have slipped."""
    width, needed = len(layout.names), max(layout.numeric, default=0) + 1
    for number, row in lines:
        if number < layout.start:
            continue
        short = len(row) < needed and any(map(str.strip, row)) and not _is_remark(row)
        if short or any(map(str.strip, row[width:])):
            raise ValueError(
                f"{path}: line {number} has {len(row)} cells, but the table has {width} columns. "
                "Look for a lost cell, or for a separator or quote inside one."
            )
        yield row if len(row) == width else [*row[:width], *[""] * (width - len(row))]


def table_of(path: Path, data: pa.Table, layout: Layout) -> Table:
    """The table without its empty rows and columns, remarks and totals."""
    columns = [_trimmed(column) if cells.is_text(column) else column for column in data.columns]
    data, notes = pa.table(columns, names=data.column_names), list(layout.notes)
    # Only rows with at most one cell can be empty or remarks, and two columns rule most rows out.
    sparse = np.arange(data.num_rows)
    counts = np.zeros(data.num_rows, np.int8)
    for column in columns:
        if not len(sparse):
            break
        counts += pc.binary_length(cells.as_text(column.take(sparse))).to_numpy() > 0
        sparse, counts = sparse[counts < 2], counts[counts < 2]
    kept = np.ones(data.num_rows, bool)
    kept[sparse[counts == 0]] = False
    for row in np.flatnonzero(kept)[: -MAX_FOOTER_ROWS - 1 : -1]:
        if not _is_footer(values := [str(column[row].as_py()) for column in columns], columns):
            break
        kept[row] = False
        notes.append(f"Skipped a line below the table: {quoted(values)}.")
    if len(gaps := np.flatnonzero(~np.trim_zeros(kept, "b"))):
        notes.append(f"Skipped empty rows: {len(gaps):,}, the first after row {gaps[0]}.")
    data = data if kept.all() else data.filter(kept)

    present = [
        place
        for place, (name, column) in enumerate(zip(layout.names, data.columns, strict=True))
        if name or not cells.is_text(column) or pc.any(pc.not_equal(column, "")).as_py()
    ]
    names = dict(zip(present, distinct_names(layout.names[it] for it in present), strict=True))
    table = Table(path, data.num_rows, decimal=layout.decimal, notes=notes)
    table.columns = {name: data.column(place) for place, name in names.items()}
    table.units, table.aside = (
        {names[place]: text for place, text in by_place.items() if place in names}
        for by_place in (layout.units, layout.aside)
    )
    return table


def _trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trimming copies, and one look at the bytes shows that most columns have no space at all."""
    # As signed bytes, those of letters beyond ASCII are negative.
    stored = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in column.chunks)
    bare = all(each.min(initial=127) > ord(" ") for each in stored)
    return column if bare else pc.utf8_trim_whitespace(column)


def _is_remark(row: Sequence[str]) -> bool:
    filled = [cell for cell in row if cell.strip()]
    return len(filled) == 1 and filled[0] == row[0] and bool(REMARK.fullmatch(row[0]))


def _is_footer(row: list[str], columns: list[pa.ChunkedArray]) -> bool:
    """A remark or a total, unless the rows of data look just the same."""
    if FENCE.fullmatch("".join(row)):
        return True
    if len(row) > 1 and _is_remark(row):
        first = columns[0][: min(MAX_FOOTER_ROWS, len(columns[0]) // 2 + 1)].to_pylist()
        return 4 * sum(bool(REMARK.fullmatch(cell)) for cell in first) < len(first)
    words = [place for place, cell in enumerate(row) if cell and not cells.decimal_marks(cell)]
    if len(words) != 1 or not TOTAL.fullmatch(word := row[words[0]]):
        return False
    return bool(pc.sum(pc.equal(columns[words[0]], word)).as_py() == 1)
