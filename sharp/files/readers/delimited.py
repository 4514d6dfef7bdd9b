"""CSV and TSV files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import charset_normalizer
import pyarrow as pa
from pyarrow import csv as arrow_csv

from sharp.files import cells, limits
from sharp.files.readers.grid import Layout, Line, columns_of, find_layout, head_of, table_of
from sharp.files.readers.unpacking import unpacked_bytes
from sharp.files.table import Reading, Table

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
DELIMITERS = "\t;|,"
PROBE_LINES = 60
PROBE_BYTES = 2**20


def read_delimited(path: Path, reading: Reading) -> Table:
    data, encoding = _as_utf8(path, unpacked_bytes(path), reading.encoding)
    delimiter = _delimiter(data)
    head = head_of(_lines(path, data, delimiter), reading)
    layout = find_layout(path, head, reading)
    if data.count(b"\n") > limits.MAX_ROWS:
        limits.check_count(path, data.count(b"\n") - layout.start, limits.MAX_ROWS, "lines")
    columns = _regular_columns(data, delimiter, layout)
    if columns is None:
        columns = columns_of(path, _lines(path, data, delimiter), layout)
    table = table_of(path, columns, layout)
    # Semicolons are what a spreadsheet uses where the comma is the decimal mark.
    if table.decimal is None and delimiter != ";":
        table.decimal = "."
    if encoding == "cp1252" and not reading.encoding:
        table.notes.append("Read the text as Western European Windows text (see --encoding).")
    return table


def _as_utf8(path: Path, data: bytes, encoding: str | None) -> tuple[bytes, str]:
    if encoding is None:
        # The first that decodes: the library's own ranking is for prose, and misjudges numbers.
        fits = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=99)
        guess = min(fits, key=lambda fit: ENCODINGS.index(fit.encoding), default=None)
        if guess is None or "\0\0" in str(guess)[:PROBE_BYTES]:
            raise ValueError(f"{path} isn't text in UTF-8, UTF-16 or Windows-1252. See --encoding.")
        return str(guess).encode(), guess.encoding
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"{path} can't be read with --encoding {encoding}: {error}") from None


def _text(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", "replace", newline="")


def _delimiter(data: bytes) -> str:
    """The one that cuts most lines into equally many cells; on a tie, the one that gives numbers.

    `csv.Sniffer` is thrown by a title, and by decimal commas.
    """
    lines = [line for line in islice(_text(data[:PROBE_BYTES]), PROBE_LINES) if line.strip()]

    def merit(delimiter: str) -> tuple[int, float]:
        try:
            rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            return 0, 0
        counts = Counter(len(row) for row in rows if len(row) > 1)
        sample = [cell.strip() for row in rows for cell in row[:20]]
        numbers = sum(bool(cells.decimal_marks(cell)) for cell in sample)
        return max(counts.values(), default=0) * bool(numbers), numbers / max(len(sample), 1)

    merits = {delimiter: merit(delimiter) for delimiter in DELIMITERS}
    most = max(agreeing for agreeing, _ in merits.values())
    if not most:
        return " " if merit(" ")[0] > len(lines) / 2 else ","
    close = [delimiter for delimiter in DELIMITERS if merits[delimiter][0] >= 0.8 * most]
    return max(close, key=lambda delimiter: merits[delimiter][::-1])


def _lines(path: Path, data: bytes, delimiter: str) -> Iterator[Line]:
    """Rows as people type them: of any length, and with spaces before their quotes."""
    reader = csv.reader(_text(data), delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for row in reader:
            if reader.line_num > start and not _closes_its_quotes(row, delimiter):
                raise csv.Error("its text runs on over the rows below")
            yield start, row
            start = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path}: look for an unclosed quote on line {start}: {error}.") from None


def _closes_its_quotes(row: list[str], delimiter: str) -> bool:
    return not any(re.search(_swallowed_rows(delimiter), cell) for cell in row if "\n" in cell)


def _swallowed_rows(delimiter: str) -> str:
    """Matches a cell that holds a line of delimited numbers, as one does after a stray quote."""
    mark = re.escape(delimiter) if delimiter != "\t" else r"\t"
    return rf"\n([^\n]*{mark})?-?[0-9][0-9.,]*{mark}-?[0-9][0-9.,]*({mark}[^\n]*)?\r?(\n|$)"


def _regular_columns(data: bytes, delimiter: str, layout: Layout) -> pa.Table | None:
    """Arrow's parser is many times faster than `_lines`, but only takes even, well-quoted rows."""
    if delimiter == " " or f'{delimiter} "'.encode() in data[:PROBE_BYTES]:
        return None
    names = [str(place) for place in range(len(layout.names))]
    start = sum(len(line.encode()) for line in islice(_text(data), layout.start - 1))
    try:
        columns = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            # Blocks of thousands of rows, or a wide file would come in crumbs.
            arrow_csv.ReadOptions(
                column_names=names, block_size=min(2**22 + 2**15 * len(names), 2**28)
            ),
            arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=b'"' in data),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    # A stray quote in the last column leaves the rows even, and swallows the rest.
    swallowed = pa.compute.match_substring_regex(columns.columns[-1], _swallowed_rows(delimiter))
    return None if pa.compute.any(swallowed).as_py() else columns
