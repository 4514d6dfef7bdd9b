"""A user's file in memory, before any column has been given a role."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from sharp.errors import listing, unknown


@dataclass(frozen=True)
class Reading:
    """The user's word on how to read a file. Whatever is None is worked out from the file.

    `header` counts lines from 1, and is 0 for a file without one. `missing` adds to the words
    that mean a missing number.
    """

    sheet: str | None = None
    header: int | None = None
    encoding: str | None = None
    decimal: str | None = None
    missing: Sequence[str] = ()
    layer: str | None = None
    obsm: str | None = None
    transpose: bool | None = None
    metadata: Path | None = None


@dataclass(frozen=True)
class Matrix:
    """Numbers that belong together, such as an embedding: a dense or CSR row for each table row.

    `kind` is what the file says of them: that they are an embedding, that they may be counts of
    genes, or nothing. `graph` joins the rows that are neighbours by `metric`, if the file says.
    It was built from the first `n_pcs` columns, and only those are used unless the user says so.
    """

    values: Any
    names: list[str] | None = None
    item_shape: tuple[int, ...] | None = None
    kind: Literal["embedding", "counts", "array"] = "embedding"
    graph: Any = None
    metric: str = "euclidean"
    n_pcs: int | None = None


@dataclass
class Table:
    """A text file's `columns` hold text as typed. `notes` tell the user what the reader did.

    `decimal` is the decimal mark of numbers written as text, or None if nothing shows it. If
    the table is a part of its file, `rows` holds its rows' places there.

    The other fields are by column: why the file's format rules it out as a feature, the unit that
    stands under its name, and the colours that the file gives its levels.
    """

    path: Path
    n_rows: int
    columns: dict[str, pa.ChunkedArray] = field(default_factory=dict)
    matrices: dict[str, Matrix] = field(default_factory=dict)
    decimal: str | None = "."
    missing: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    rows: Any = None
    aside: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    colours: dict[str, dict[str, str]] = field(default_factory=dict)

    def row_number(self, index: int) -> int:
        """As messages count them: from 1, in the whole file."""
        return 1 + int(index if self.rows is None else self.rows[index])

    def find(self, name: str) -> str:
        """The name of a column or matrix as this file spells it."""
        return find_name("column", name, [*self.columns, *self.matrices], self.path)


def find_name(kind: str, name: str, present: Collection[str], path: Path) -> str:
    (found,) = matched([name], present)
    if found is None:
        alike = [each for each in present if _folded(each) == _folded(name)]
        cause = f"{name!r} could be any of {listing(alike)}." if alike else None
        raise ValueError(f"{path}: {cause or unknown(kind, name, present)}")
    return found


def matched(wanted: Sequence[str], present: Collection[str]) -> list[str | None]:
    """Each name's exact match, or else the only one that differs just in case and spacing."""
    exact, spare = set(wanted).intersection(present), defaultdict(list)
    if exact.issuperset(wanted):
        return list(wanted)
    for name in present:
        if name not in exact:
            spare[_folded(name)].append(name)
    found = []
    for name in wanted:
        choices = [name] if name in exact else spare.pop(_folded(name), [])
        found.append(choices[0] if len(choices) == 1 else None)
    return found


def distinct_names(names: Iterable[str]) -> list[str]:
    """Names a blank as `column 3`, and a repeat as `mass (2)`."""
    given = [name.strip() or f"column {place}" for place, name in enumerate(names, start=1)]
    taken, seen, distinct = set(given), defaultdict[str, int](int), []
    for name in given:
        renamed = name
        while seen[name] and renamed in taken:
            seen[name] += 1
            renamed = f"{name} ({seen[name]})"
        seen[name] = seen[name] or 1
        taken.add(renamed)
        distinct.append(renamed)
    return distinct


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())
