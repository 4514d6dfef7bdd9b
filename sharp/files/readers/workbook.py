"""Excel and OpenDocument workbooks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from sharp.data import cells
from sharp.errors import listing
from sharp.files import limits
from sharp.files.readers.body import columns_of, table_of
from sharp.files.readers.grid import HEAD_ROWS, Layout, Line, find_layout, head_of
from sharp.files.readers.unpacking import check_archive, opening
from sharp.files.table import Reading, Table, find_name

KIND = "a workbook"
LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')


def read_workbook(path: Path, reading: Reading) -> Table:
    if is_zipfile(path):
        check_archive(path, KIND)
        _check_extent(path)
    # By content, since many a file named .xls is another kind of workbook.
    with opening(path, KIND, "If it is text, rename it to .csv."), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    with book:
        if reading.sheet is None:
            names = [
                sheet.name
                for sheet in book.sheets_metadata
                if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            ]
        else:
            names = [find_name("sheet", reading.sheet, book.sheet_names, path)]
        merges = path.suffix.lower() != ".ods"  # calamine can't read those
        with opening(path, KIND):
            sheets = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in names]
    sheet = _data_sheet(path, sheets)
    merged = (sheet.merged_cell_ranges if merges else None) or []
    lines = partial(_lines, sheet, merged, reading.decimal or ".")
    layout = find_layout(path, head_of(lines(), reading), reading)
    if reading.decimal is None:
        _check_points(path, sheet, layout)
    table = table_of(path, columns_of(path, lines(), layout), layout)
    table.decimal = "."  # as `_text` writes numbers; text cells can still show a comma
    if len(sheets) > 1:
        table.notes.insert(0, f"Read sheet {sheet.name!r} (see --sheet).")
    return table


def _check_extent(path: Path) -> None:
    """A sheet is held as a full rectangle, so one far cell could take all memory."""
    with opening(path, KIND), ZipFile(path) as archive:
        parts = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        corners = [LAST_CELL.search(archive.open(name).read(2**12)) for name in parts]
    for letters, rows in (corner.groups() for corner in corners if corner):
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
        limits.check_count(path, columns * int(rows), limits.MAX_SHEET_CELLS, "cells in a sheet")


def _data_sheet(path: Path, sheets: list[CalamineSheet]) -> CalamineSheet:
    """The sheet that dwarfs the others, which are notes and summaries."""
    largest = max((sheet.height * sheet.width for sheet in sheets), default=0)
    if not largest:
        raise ValueError(f"{path} has no rows of data.")
    tables = [sheet for sheet in sheets if 10 * sheet.height * sheet.width >= largest]
    if len(tables) > 1:
        tables = [sheet for sheet in tables if _has_numbers(sheet)] or tables
    if len(tables) > 1:
        names = listing(sheet.name for sheet in tables)
        raise ValueError(f"{path} has a table in each of the sheets {names}. Give --sheet.")
    return tables[0]


def _has_numbers(sheet: CalamineSheet) -> bool:
    return any(type(cell) in (int, float) for row in sheet.to_python(nrows=100) for cell in row)


def _check_points(path: Path, sheet: CalamineSheet, layout: Layout) -> None:
    """The sheet's real numbers say nothing of `3.750` where that is stored as text."""
    rows = list(islice(sheet.iter_rows(), layout.start - 1, layout.start + HEAD_ROWS))
    for column in layout.numeric:
        texts = [cell.strip() for row in rows if isinstance(cell := row[column], str)]
        pointed = [text for text in texts if "." in text and cells.decimal_marks(text)]
        if pointed and cells.decimal_mark(texts) is None:
            raise ValueError(
                f"{path}: {pointed[0]!r} is stored as text, and can be read with either decimal "
                "mark. Give --decimal point or --decimal comma."
            )


def _lines(sheet: CalamineSheet, ranges: list[Any], decimal: str) -> Iterator[Line]:
    """A cell that is merged down a column, as labels often are, counts for each of its rows."""
    merged, above = defaultdict(list), list[str]()
    for (top, left), (bottom, right) in ranges:
        for index in range(top + 1, bottom + 1) if left == right else ():
            merged[index].append(left - (sheet.start or (0, 0))[1])
    for index, row in enumerate(sheet.iter_rows()):
        texts = [cell if type(cell) is str else _text(cell, decimal) for cell in row]
        for column in merged.get(index, ()):
            if 0 <= column < len(above):
                texts[column] = above[column]
        yield index + 1, (above := texts)


def _text(cell: Any, decimal: str) -> str:
    """Workbooks keep every number as a float, but show 12 rather than 12.0."""
    return repr(cell).removesuffix(".0").replace(".", decimal) if type(cell) is float else str(cell)
