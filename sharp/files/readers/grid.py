"""Finding the table in a grid of text: its header, and what is written above its rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from sharp.data import cells
from sharp.errors import listing
from sharp.files import limits
from sharp.files.table import Reading

HEAD_ROWS = 200
PROBE_COLUMNS = 100
NO_UNIT = re.compile(r"(?i)\W*(units?)?\W*|[(\[].*")
FENCE = re.compile(r"(```|~~~)\S*\s*")
"""Markdown has such a line above and below a table that is copied from a chat or a README."""
IMPORT_ID = '{"ImportId":'
RECORD = re.compile(
    IMPORT_ID + r' ?"(status|progress|duration|finished|ipAddress|(location|recipient)\w+'
    r'|externalDataReference|distributionChannel|userLanguage)"'
)
"""What Qualtrics records of a response, beside its answers."""

Line = tuple[int, Sequence[str]]
"""The number of the line where a row starts, and its cells."""


@dataclass(frozen=True)
class Layout:
    """The data starts at line `start`. `numeric` holds the places of some columns of numbers.

    `units` and `aside` are by place, and are otherwise as in `Table`.
    """

    names: list[str]
    start: int
    numeric: list[int]
    decimal: str | None
    notes: list[str] = field(default_factory=list)
    units: dict[int, str] = field(default_factory=dict)
    aside: dict[int, str] = field(default_factory=dict)


def head_of(lines: Iterable[Line], reading: Reading) -> list[Line]:
    """The first rows that hold anything, from the header that the user named."""
    trimmed = ((number, [cell.strip() for cell in row]) for number, row in lines)
    below = (line for line in trimmed if line[0] >= (reading.header or 0))
    filled = (line for line in below if not FENCE.fullmatch(text := "".join(line[1])) and text)
    head: list[Line] = list(islice(filled, HEAD_ROWS // 5))
    wide = bool(head) and len(head[-1][1]) > 10 * PROBE_COLUMNS
    return head if wide else head + list(islice(filled, HEAD_ROWS - len(head)))


def find_layout(path: Path, head: list[Line], reading: Reading) -> Layout:
    if not head:
        raise ValueError(f"{path} has no rows of data.")
    # The later rows are clear of any title, so they show what the data is like.
    body = [row for _, row in head[len(head) // 2 :]]
    width = max(Counter(map(len, body)).items(), key=lambda seen: seen[::-1])[0]
    limits.check_count(path, width, limits.MAX_TABLE_COLUMNS, "columns")
    rows = [[*row, *[""] * (width - len(row))] for _, row in head]
    grid = _Grid(rows, width, cells.missing_words(reading.missing))
    place = grid.header() if reading.header is None else 0 if reading.header else None
    first = place + 1 if place is not None else 0 if reading.header == 0 else grid.first_data or 0

    notes, units, aside = [], {}, {}
    if above := head[: first if place is None else place]:
        notes.append(f"Skipped {_lines(above)} above the table: {quoted(above[0][1])}.")
    if place is None:
        notes.append(f"Line {head[first][0]} is read as data, not as a header (see --header).")
    elif count := grid.question_rows(place):
        notes.append(f"Skipped {_lines(head[first : first + count])}, as a survey's questions.")
        first += count
        aside = {c: "survey record" for c, cell in enumerate(rows[first - 1]) if RECORD.match(cell)}
    elif first + 1 < len(rows) and grid.holds_units(rows[first]):
        units = {c: unit for c, cell in enumerate(rows[first]) if (unit := cell.strip("()[]- "))}
        notes.append(f"Skipped line {head[first][0]}, as units: {quoted(rows[first])}.")
        first += 1
    elif place == grid.first_data and reading.header is None:
        notes.append(f"Line {head[place][0]} is read as the header, numbers too (see --header).")
    if first >= len(head):
        raise ValueError(f"{path} has no rows under its header.")

    names = [] if place is None else list(head[place][1])
    names[:1] = [name.removeprefix("# ") for name in names[:1]]  # as numpy.savetxt writes it
    # R leaves out the name of the first column, which holds its row names.
    if len(names) == width - 1 and any(row[-1] for row in rows[first:]):
        names.insert(0, "")
    names += [""] * (width - len(names))
    while len(names) > width and not names[-1]:
        names.pop()
    if repeats := [name for name, count in Counter(names).items() if name and count > 1]:
        notes.append(f"Numbered the repeats of column {listing(repeats)}.")
    decimal = cells.decimal_mark(row[column] for row in rows[first:] for column in grid.numeric)
    return Layout(names, head[first][0], grid.numeric, decimal, notes, units, aside)


class _Grid:
    """The first rows, judged by what they hold in the columns of numbers."""

    def __init__(self, rows: list[list[str]], width: int, missing: frozenset[str]) -> None:
        self.rows, self.missing = rows, missing
        body = rows[len(rows) // 2 :]
        self.used = [column for column in range(width) if any(row[column] for row in body)]
        self.probes = sorted({*self.used[:PROBE_COLUMNS], *self.used[-PROBE_COLUMNS // 10 :]})
        self.numeric = [c for c in self.probes if self._lead(row[c] for row in body) > 0]
        self.first_data = next((i for i, row in enumerate(rows) if self._is_data(row)), None)

    def header(self) -> int | None:
        """The fullest row above the data, as titles and group names leave most cells empty."""
        if (ids := self._import_ids()) is not None:
            return max(ids - 2, 0)
        above = range((len(self.rows) + 1) // 2 if self.first_data is None else self.first_data)
        best = max(above, key=lambda place: self._fullness(self.rows[place]), default=None)
        if self.first_data is None:
            return None if best is None or self._holds_levels(best) else best
        if best is not None and 2 * self._fullness(self.rows[best]) > len(self.used):
            return best
        return self.first_data if self._numbers_are_names() else None

    def question_rows(self, header: int) -> int:
        """How many rows under the header are a survey export's questions and codes."""
        if (ids := self._import_ids()) is not None:
            return max(ids - header, 0)
        if header + 2 >= len(self.rows) or len(self.numeric) < 2:
            return 0
        words = {self.rows[header + 1][column] for column in self.numeric} - self.missing
        phrases = sum(len(word.split()) > 2 for word in words)
        questions = len(words) == len(self.numeric) and 2 * phrases >= len(words)
        return int(questions and not any(map(cells.decimal_marks, words)))

    def _import_ids(self) -> int | None:
        """The place of the row of codes that ends a Qualtrics header."""
        rows = enumerate(self.rows[:3])
        return next((place for place, row in rows if place and row[0].startswith(IMPORT_ID)), None)

    def _holds_levels(self, place: int) -> bool:
        """In a table of text alone, a header's cells don't come again in their columns."""
        row, below = self.rows[place], self.rows[place + 1 :]
        again = sum(any(other[c] == row[c] for other in below if other != row) for c in self.probes)
        return 2 * again > len(self.probes)

    def holds_units(self, row: list[str]) -> bool:
        """Unlike a row of data whose values are lost, it has nothing in the columns of text."""
        words = [row[column] for column in self.numeric if row[column] not in self.missing]
        text = [row[column] for column in self.probes if column not in self.numeric]
        unnamed = all(map(NO_UNIT.fullmatch, text)) and not any(map(cells.decimal_marks, words))
        return len(self.numeric) > 1 and bool(words) and unnamed

    def _lead(self, values: Iterable[str]) -> int:
        """How many more numbers there are than words."""
        filled = [value for value in values if value not in self.missing]
        return sum(1 if cells.decimal_marks(value) else -1 for value in filled)

    def _is_data(self, row: list[str]) -> bool:
        full = 2 * sum(bool(row[column]) for column in self.used) > len(self.used)
        return full and self._lead(row[column] for column in self.numeric) > 0

    def _fullness(self, row: list[str]) -> int:
        if row[0].startswith("#") and len(row) != sum(map(bool, row)):
            return 0
        # The first column may be an index, which has no name.
        names = [row[column] for column in self.used]
        return len(set(names) - {""}) + (not names[0] and all(names[1:]))

    def _numbers_are_names(self) -> bool:
        """Names can be years, wavelengths or 0, 1, 2; but then they are unlike the data."""
        first, *rest = ([row[c] for c in self.numeric] for row in self.rows[self.first_data :])
        if any(cell not in self.missing and not cells.decimal_marks(cell) for cell in first):
            return True
        names, data = _rough_numbers(first), np.array([_rough_numbers(row) for row in rest])
        steps = np.diff(names[np.isfinite(names)])
        if not len(steps) or not rest or not ((steps > 0).all() or (steps < 0).all()):
            return False
        data = np.ma.masked_invalid(data)
        far = np.ma.filled(np.abs(names - data.mean(0)) > 5 * data.std(0), False)
        counting = (steps == 1).all() and (len(steps) > 2 or np.nanmin(names) == 0)
        return bool(counting or (far.mean() > 0.5 and len(rest) >= 5))


def _rough_numbers(row: list[str]) -> np.ndarray:
    found = (re.match(r"-?\d+\.?\d*([eE][+-]?\d+)?", cell.replace(",", ".")) for cell in row)
    return np.array([float(match[0]) if match else np.nan for match in found])


def _lines(lines: list[Line]) -> str:
    return f"line {lines[0][0]}" if len(lines) == 1 else f"lines {lines[0][0]} to {lines[-1][0]}"


def quoted(row: Sequence[str]) -> str:
    text = ", ".join(filter(None, row[:20]))
    return repr(text if len(text) <= 40 else text[:39] + "…")
