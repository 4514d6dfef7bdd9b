"""Numbers as people write them in cells."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

MISSING = ("", "NA", "N/A", "NaN", "null", "None", "<NA>", "?", ".")
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
NO_LEVEL = ("", "NA", "N/A", "n/a", "NaN", "nan", "<NA>", "?", *SPREADSHEET_ERRORS)
"""`None` and `null` are missing numbers, but they are common names of classes and levels."""
SAMPLE = 1000

# A column of Parquet that is empty throughout has the null type.
_NUMERIC_KINDS = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null)

# These patterns are read both by Python and by Arrow's RE2.
_SPACES = " \u00a0\u202f'’"
_CURRENCY = "[$€£¥₹]"
_UNIT = r"[^0-9\s.,()+−-][^0-9\s]{0,7}[23]?"


def _digits(decimal: str) -> str:
    grouping, mark = ("," if decimal == "." else ".") + _SPACES, re.escape(decimal)
    whole = rf"[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{3}})+|[0-9]+"
    return rf"(?:(?:{whole})(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][+-]?[0-9]+)?"


def _dressed(digits: str) -> str:
    """With a sign, a currency or a unit, or in an accountant's brackets."""
    return (
        rf"^(?P<sign>[(+−-]?)(?P<currency>{_CURRENCY}?) ?(?P<inner>[−-]?)(?P<digits>{digits})"
        rf"[ \xa0]?(?P<unit>{_UNIT})??(?P<close>[)-]?)$"
    )


_NUMBER = {mark: _dressed(_digits(mark)) for mark in ".,"}
_COMPILED = {mark: re.compile(pattern) for mark, pattern in _NUMBER.items()}


class CellError(ValueError):
    """A cell in a column of numbers can't be read. `advice` names flags, and may quote {cell}."""

    def __init__(self, row: int, reason: str, advice: str = "") -> None:
        super().__init__(reason)
        self.row, self.advice = row, advice


def missing_words(extra: Sequence[str] = ()) -> frozenset[str]:
    words = (*MISSING, *SPREADSHEET_ERRORS)
    return frozenset({*words, *map(str.lower, words), *map(str.upper, words), *extra})


def decimal_marks(cell: str) -> str:
    """The decimal marks with which this cell is a number: none, one, or both."""
    return "".join(mark for mark, pattern in _COMPILED.items() if pattern.match(cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that more of these cells need, or None if all can be read either way."""
    needs = [decimal_marks(cell) for cell in cells if "." in cell or "," in cell]
    points, commas = needs.count("."), needs.count(",")
    return None if points == commas else "." if points > commas else ","


def is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def is_numeric(column: pa.ChunkedArray) -> bool:
    return any(is_kind(column.type) for is_kind in _NUMERIC_KINDS)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Any column as it would be typed, with missing cells null."""
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:  # nested values, or bytes
        values = [None if value is None else str(value) for value in column.to_pylist()]
        return pa.chunked_array([values], pa.string())


def without(column: pa.ChunkedArray, words: Iterable[str]) -> pa.ChunkedArray:
    """The column of text with those words made null."""
    absent = pc.is_in(column, pa.array(list(words), column.type))
    if not pc.any(absent).as_py():
        return column
    # With a single None, older versions of Arrow garble a column that is a slice.
    return pc.if_else(absent, pa.nulls(len(column), column.type), column)


def numbers(
    column: pa.ChunkedArray,
    decimal: str | None,
    missing: Sequence[str] = (),
    unit: str | None = None,
) -> NDArray[np.float64] | None:
    """The column's numbers with NaN for the missing, or None if it isn't a column of numbers.

    If they are written with a unit, and a `unit` is given, it must be that one.
    """
    if is_text(column):
        if unit and (own := unit_of(column)) and own != unit:
            row = pc.index(pc.match_substring_regex(column, "[0-9]"), True).as_py()
            raise CellError(row, f"is in {own}, but the model was fitted in {unit}")
        return _parsed(column, decimal, missing)
    return without_codes(_floats(column), missing) if is_numeric(column) else None


def are_words(column: pa.ChunkedArray, missing: Sequence[str] = ()) -> NDArray[np.bool_]:
    """For each cell of a column of text, whether it is neither a number nor missing."""
    number = pc.match_substring_regex(column, f"{_NUMBER['.']}|{_NUMBER[',']}")
    absent = pc.is_in(column, pa.array(list(missing_words(missing)), column.type))
    return ~pc.or_(number, absent).fill_null(True).to_numpy(zero_copy_only=False)


def unit_of(column: pa.ChunkedArray) -> str:
    """The currency or unit of a column of numbers, such as `$` or `mm`; empty if it has none."""
    if not is_text(column):
        return ""
    for part in (column[:100], column):  # the first cells nearly always settle it
        for cell in part.filter(pc.match_substring_regex(part, "[0-9]"))[:20].to_pylist():
            if match := _match(unicodedata.normalize("NFKC", cell)):
                return match["currency"] + (match["unit"] or "")
    return ""


def _match(cell: str) -> re.Match[str] | None:
    return _COMPILED["."].match(cell) or _COMPILED[","].match(cell)


def truths(column: pa.ChunkedArray, missing: Sequence[str] = ()) -> NDArray[np.float64] | None:
    """1 for true and 0 for false, or None if the column holds anything else."""
    if is_text(column):
        try:
            column = without(column, missing_words(missing)).cast(pa.bool_())
        except pa.ArrowInvalid:
            return None
    return _floats(column) if pa.types.is_boolean(column.type) else None


def _floats(column: pa.ChunkedArray) -> NDArray[np.float64]:
    return pc.cast(column, pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def without_codes(values: NDArray[np.float64], missing: Sequence[str]) -> NDArray[np.float64]:
    """A code such as -999 is missing in any spelling."""
    codes = [float(word) for word in missing if re.fullmatch(r"-?[0-9]+\.?[0-9]*", word)]
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def _parsed(
    column: pa.ChunkedArray, decimal: str | None, missing: Sequence[str]
) -> NDArray[np.float64] | None:
    values = None if missing else _plain(column, decimal)
    if values is None:
        column = without(column, missing_words(missing))
        values = _plain(column, decimal)
    if values is None and _mostly_numbers(column):
        values = _formatted(column, decimal)
    return None if values is None else without_codes(values, missing)


def _plain(column: pa.ChunkedArray, decimal: str | None) -> NDArray[np.float64] | None:
    """The quick way, for cells that hold nothing but digits and the file's decimal mark."""
    try:
        # A cast that fails is slow, as it goes on through every cell, so a few are tried first.
        if len(column) > 10 * SAMPLE:
            _floats(_with_points(column[:SAMPLE], decimal))
        return _floats(_with_points(column, decimal))
    except pa.ArrowInvalid:
        return None


def _with_points(column: pa.ChunkedArray, decimal: str | None) -> pa.ChunkedArray:
    """With points for decimal marks. A point that isn't known to be one spoils its cell."""
    if decimal == ".":
        return column
    swaps = bytes.maketrans(b",.", b".," if decimal == "," else b",,")
    chunks = []
    for chunk in column.chunks:  # their bytes are swapped ten times faster than their cells
        *rest, letters = chunk.buffers()
        buffers = [*rest, pa.py_buffer(bytes(letters or b"").translate(swaps))]
        chunks.append(pa.Array.from_buffers(chunk.type, len(chunk), buffers, offset=chunk.offset))
    return pa.chunked_array(chunks, column.type)


def _mostly_numbers(column: pa.ChunkedArray) -> bool:
    """Whether half of the cells are numbers, bare or in one unit. `1st`, `2nd`, `3rd` are not."""
    filled = column.drop_null()
    sample = filled.take(np.linspace(0, len(filled) - 1, min(len(filled), SAMPLE)).astype(int))
    found = map(_match, sample.to_pylist())
    units = [match["unit"] for match in found if match]
    commonest = max((units.count(unit) for unit in set(units) - {None}), default=0)
    return 2 * (units.count(None) + commonest) > len(sample)


def _formatted(column: pa.ChunkedArray, decimal: str | None) -> NDArray[np.float64]:
    """A column's own cells can overrule the file's decimal mark."""
    column = pc.utf8_normalize(column.cast(pa.string()), "NFKC")
    marks = ",." if decimal == "," else ".,"
    parts = {mark: pc.extract_regex(column, _NUMBER[mark]) for mark in marks}
    mark = min(marks, key=lambda mark: parts[mark].null_count)
    _refuse(
        pc.and_(column.is_valid(), parts[mark].is_null()),
        "isn't a number like the others",
        "Mend it, have it filled in with --missing {cell}, or leave the column out with --ignore.",
    )
    values = _values(parts[mark], mark)
    if decimal is None and parts["."].null_count == parts[","].null_count:
        _refuse(
            pa.array(np.abs(_values(parts[","], ",") - values) > 0),
            "can be read with either decimal mark",
            "Give --decimal point or --decimal comma.",
        )
    return values


def _values(parts: pa.ChunkedArray, mark: str) -> NDArray[np.float64]:
    sign, currency, inner, digits, unit, close = parts.flatten()
    for affix in (currency, unit):
        counts = pc.value_counts(affix.drop_null())
        usual = counts.field("values")[int(np.argmax(counts.field("counts")))]
        _refuse(pc.not_equal(affix, usual), "isn't in the same unit as the others")
    opened, closed = pc.equal(sign, "("), pc.equal(close, ")")
    _refuse(pc.xor(opened, closed), "isn't a number like the others")
    negative = pc.match_substring_regex(pc.binary_join_element_wise(sign, inner, close, ""), "[^+]")
    bare = pc.replace_substring_regex(digits, f"[^0-9eE+{mark}-]", "")
    values = _floats(pc.replace_substring(bare, ",", "."))
    return np.where(negative.fill_null(False).to_numpy(zero_copy_only=False), -values, values)


def _refuse(faulty: pa.ChunkedArray, reason: str, advice: str = "") -> None:
    if (row := pc.index(faulty, True).as_py()) >= 0:
        raise CellError(row, reason, advice)
