"""A table's column of labels, the same whichever kind of file it came in."""

from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sharp.data import cells
from sharp.data.cells import as_text
from sharp.errors import counted, listing
from sharp.files.table import Table

RARE_SPELLING = 0.1


def labels_of(
    table: Table, name: str, unlabeled: str | None = None
) -> tuple[NDArray[np.object_], list[str]]:
    """Each row's label, None for none, and notes. Whole numbers are ints; the rest is as typed."""
    typed, places = _distinct(table, name)
    known = _without_blanks(typed, unlabeled)
    codes, spellings = pd.factorize(known.to_numpy())
    codes = codes[places]
    blank, *counts = np.bincount(codes + 1, minlength=len(spellings) + 1)
    classes, notes = _typed(pd.Series(spellings, dtype=object), np.array(counts))
    if blank:
        notes.append(f"Kept {counted(int(blank), 'row')} with no label.")
    if "NA" in typed.filter(known.is_null()).to_pylist() and unlabeled != "NA":
        notes.append("'NA' was read as no label. If it is a class, give --unlabeled ''.")
    return np.array([*classes, None], dtype=object)[codes], notes


def order_of(table: Table, name: str, y: NDArray[np.object_]) -> list[Any] | None:
    """The classes in their order, if the file stores the column as ordered categories."""
    column = table.columns[name]
    if not (pa.types.is_dictionary(column.type) and column.type.ordered):
        return None
    ranks = pd.Series(column.to_pandas().cat.codes.to_numpy(), y)
    return ranks[ranks.index.notna()].sort_values().index.unique().tolist()


def spellings_of(table: Table, name: str) -> pa.ChunkedArray:
    """The labels as text, null where there is none."""
    typed, places = _distinct(table, name)
    return _without_blanks(typed, "").take(places)


def _distinct(table: Table, name: str) -> tuple[pa.ChunkedArray, NDArray[np.integer]]:
    """The column's different cells, tidied, and each row's place among them."""
    if name in table.matrices or pa.types.is_nested(table.columns[name].type):
        raise ValueError(f"{table.path}: {name!r} has several values a row, so it can't be labels.")
    text = as_text(table.columns[name])
    found = pc.unique(text)
    trimmed = pc.utf8_trim_whitespace(pc.utf8_rtrim(found, "\0")).to_pylist()
    # Older versions of Arrow take letters and their accents apart, even for NFC.
    tidied = pa.array([it and normalize("NFC", it) for it in trimmed], pa.string())
    return pa.chunked_array([tidied]), pc.index_in(text, found).to_numpy()


def _without_blanks(typed: pa.ChunkedArray, unlabeled: str | None) -> pa.ChunkedArray:
    """With `unlabeled` empty, only an empty cell is blank."""
    own = [] if unlabeled is None else [unlabeled, f"{unlabeled}.0"]
    return cells.without(typed, [""] if unlabeled == "" else [*cells.NO_LEVEL, *own])


def _typed(spellings: pd.Series, counts: NDArray[np.intp]) -> tuple[list[Any], list[str]]:
    if spellings.str.fullmatch(r"-?(0|[1-9][0-9]{0,17})(\.0)?").all():
        return [int(spelling.removesuffix(".0")) for spelling in spellings], []
    if spellings.str.fullmatch(r"-?[0-9]+([.,][0-9]+)?([eE][+-]?[0-9]+)?").all():
        numbers = spellings.str.replace(",", ".").astype(float)
        # As floats, a continuous target is recognised and refused.
        if numbers.is_unique and (numbers % 1 != 0).any():
            return numbers.tolist(), []
    return _mended(spellings, counts)


def _mended(spellings: pd.Series, counts: NDArray[np.intp]) -> tuple[list[Any], list[str]]:
    """A rare `adelie` among many `Adelie` is a slip. Common `a` and `A` are two classes."""
    keys = spellings.str.normalize("NFKC").str.casefold().str.replace(r"\s+", " ", regex=True)
    frame = pd.DataFrame({"key": keys.str.removesuffix("."), "count": counts})
    if frame["key"].is_unique:
        return spellings.tolist(), []
    usual = frame.groupby("key")["count"].transform("idxmax").to_numpy()
    twins = usual != np.arange(len(usual))
    slips = twins & (counts <= RARE_SPELLING * counts[usual]) & (keys.str.len() > 2).to_numpy()
    notes = []
    for chosen, verb, link in ((slips, "Read", "as"), (twins & ~slips, "Kept", "apart from")):
        if chosen.any():
            own, other = listing(spellings[chosen], 4), listing(spellings[usual[chosen]], 4)
            notes.append(f"{verb} the label {own} {link} {other}.")
    return spellings.mask(slips, spellings[usual].to_numpy()).tolist(), notes
