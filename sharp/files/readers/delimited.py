"""CSV and TSV files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from sharp.data import cells
from sharp.files import limits
from sharp.files.readers.body import columns_of, table_of
from sharp.files.readers.grid import Layout, Line, find_layout, head_of
from sharp.files.readers.unpacking import as_utf8, unpacked_bytes
from sharp.files.readers.vectors import are_word_vectors, word_vectors
from sharp.files.table import Reading, Table

DELIMITERS = "\t;|,"
LONE_DECIMAL = re.compile(r"-?[0-9]+(,[0-9]+)?\s*")
OTHER_FORMATS = re.compile(
    rb"(?i)(?P<mtx>%%MatrixMarket)|(?P<arff>(?:\s|%[^\n]*\n)*+@relation\s)"
    rb'|\s*(?:(?P<json>\[?\s*\{\s*")|(?P<xml><(?:\?xml|!doctype|html))'
    rb"|(?P<svm>[-+0-9.,]+(?: (?:qid|[0-9]+):[-+0-9.e]+){3,}\s*\n))"
)
FORMAT_ADVICE = {
    "mtx": "is in Matrix Market format, so rename it to end in .mtx",
    "arff": "is in ARFF format, so save it as CSV",
    "json": "is JSON. If each line is one object, rename it to end in .jsonl",
    "xml": "is XML or HTML",
    "svm": "is in LIBSVM format, so save it with scipy.sparse.save_npz",
}
MAX_CELL_LENGTH = 2**24
COUNT_COLUMNS = 500
"""With fewer, it is quick enough to read the cells as text first."""
PROBE_LINES = 60
PROBE_BYTES = 2**20


def read_delimited(path: Path, reading: Reading) -> Table:
    data, encoding = as_utf8(path, unpacked_bytes(path), reading.encoding)
    if other := OTHER_FORMATS.match(data[:PROBE_BYTES]):
        raise ValueError(
            f"{path} isn't a table of cells: it {FORMAT_ADVICE[str(other.lastgroup)]}."
        )
    if reading.header is None and are_word_vectors(data):
        return word_vectors(path, data)
    limits.check_count(path, data.count(b"\n"), limits.MAX_ROWS, "lines")
    delimiter = _delimiter(data)
    text = _Text(path, data, delimiter, _well_quoted(data, delimiter))
    head = head_of(text.lines(), reading)
    layout = find_layout(path, head, reading)
    whole = _count_columns(head[-1][1], data, delimiter)
    columns = text.regular_columns(layout, whole) if whole else None
    if columns is None:
        columns = text.regular_columns(layout)
    if columns is None:
        columns = columns_of(path, text.lines(), layout)
    table = table_of(path, columns, layout)
    # Semicolons are what a spreadsheet uses where the comma is the decimal mark.
    if table.decimal is None and delimiter != ";":
        table.decimal = "."
    if encoding == "cp1252" and not reading.encoding:
        table.notes.append("Read the text as Western European Windows text (see --encoding).")
    return table


def _text(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", "replace", newline="")


def _delimiter(data: bytes) -> str:
    """The one that cuts most lines into equally many cells; on a tie, the one that gives numbers.

    `csv.Sniffer` is thrown by a title, and by decimal commas.
    """
    lines = [line for line in islice(_text(data[:PROBE_BYTES]), PROBE_LINES) if line.strip()]

    if len(lines) > 1 and "," not in lines[0] and all(map(LONE_DECIMAL.fullmatch, lines[1:])):
        return ";"

    def merit(delimiter: str) -> tuple[int, float]:
        try:
            tidy = delimiter != "\t" or _well_quoted("".join(lines).encode(), delimiter)
            rows = list(_reader(lines, delimiter, tidy))
        except csv.Error:
            return 0, 0
        counts = Counter(len(row) for row in rows if len(row) > 1)
        sample = [cell.strip() for row in rows for cell in row[:20]]
        # `15;Yes` would pass for a number with a unit.
        numbers = sum(bool(cells.decimal_marks(it)) and not {*"\t;|"} & {*it} for it in sample)
        agreeing = max(counts.values(), default=0)
        # Without a number among the cells, only an even table shows that this is the separator.
        even = agreeing > 0.9 * len(rows) and len(rows[0]) > 1
        return agreeing * (bool(numbers) or even), numbers / max(len(sample), 1)

    merits = {delimiter: merit(delimiter) for delimiter in DELIMITERS}
    most = max(agreeing for agreeing, _ in merits.values())
    if not most:
        spaced = bool(lines) and " " in lines[0].strip()  # unlike a lone column of documents
        return " " if spaced and merit(" ")[0] > len(lines) / 2 else ","
    close = [delimiter for delimiter in DELIMITERS if merits[delimiter][0] >= 0.8 * most]
    return max(close, key=lambda delimiter: merits[delimiter][::-1])


def _count_columns(row: Sequence[str], data: bytes, delimiter: str) -> list[int]:
    """Where a wide table seems to have counts, which lose nothing if they aren't kept as typed."""
    whole = [place for place, cell in enumerate(row) if place and cell.isdecimal()]
    if len(whole) < max(COUNT_COLUMNS, 0.9 * len(row)):
        return []
    return [] if _search(data, rf'\x{ord(delimiter):02x}[ "]*0[0-9xX]') else whole


def _search(data: bytes, pattern: str, end: int | None = None) -> bool:
    """With Arrow's regular expressions, which take linear time, and without a copy."""
    bounds = pa.py_buffer(np.array([0, end or len(data)], np.int64))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, bounds, pa.py_buffer(data)])
    return bool(pc.match_substring_regex(whole, pattern)[0].as_py())


def _reader(lines: Iterable[str], delimiter: str, well_quoted: bool) -> Any:
    # Many programs write tab-separated text without quoting, so its quotes are just text.
    quoting: Any = csv.QUOTE_NONE if delimiter == "\t" and not well_quoted else csv.QUOTE_MINIMAL
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quoting=quoting)


def _well_quoted(data: bytes, delimiter: str) -> bool:
    """Whether every cell that opens with a quote ends with the one that closes it."""
    if b'"' not in data:
        return True
    ends = rf"\x{ord(delimiter):02x}\r\n"
    cell = rf'(?: *"(?:[^"]|"")*" *| *[^" {ends}][^{ends}]*| *)'
    # Often only the header has quotes, and the lines after the last one needn't be searched.
    end = data.find(b"\n", data.rfind(b'"')) + 1 or len(data)
    return _search(data, rf"^{cell}(?:[{ends}]{cell})*$", end)


@dataclass(frozen=True)
class _Text:
    path: Path
    data: bytes
    delimiter: str
    well_quoted: bool

    def lines(self) -> Iterator[Line]:
        """Rows as people type them: of any length, and with spaces before their quotes."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
        reader = _reader(_text(self.data), self.delimiter, self.well_quoted)
        start = 1
        try:
            for row in reader:
                if reader.line_num > start and not self.well_quoted:
                    raise csv.Error("its text runs on over the rows below")
                yield start, row
                start = reader.line_num + 1
        except csv.Error as error:
            raise ValueError(
                f"{self.path}: look for an unclosed quote on line {start}: {error}."
            ) from None

    def regular_columns(self, layout: Layout, whole: Sequence[int] = ()) -> pa.Table | None:
        """Arrow's parser is many times faster than `lines`, but only takes even, tidy rows.

        The columns at the places in `whole` must hold whole numbers, and are read as such.
        """
        data, names = self.data, [str(place) for place in range(len(layout.names))]
        quoted = b'"' in data
        opening = re.escape(f'{self.delimiter} "'.encode()) + b'(?!")'
        spaced = self.delimiter == " " or bool(quoted and b" " in data and re.search(opening, data))
        if spaced or not self.well_quoted:
            return None
        start = sum(len(line.encode()) for line in islice(_text(data), layout.start - 1))
        # Blocks of thousands of rows, or a wide file would come in crumbs.
        block = min(2**22 + 2**15 * len(names), 2**28)
        types = dict.fromkeys(names, pa.string()) | {str(place): pa.int32() for place in whole}
        try:
            return arrow_csv.read_csv(
                pa.BufferReader(pa.py_buffer(data)[start:]),
                arrow_csv.ReadOptions(column_names=names, block_size=block),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter, newlines_in_values=quoted, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(column_types=types, null_values=[]),
            )
        except pa.ArrowInvalid:
            return None
