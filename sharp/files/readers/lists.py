"""Columns whose cells are lists of numbers, such as an embedding."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sharp.data import cells
from sharp.files import limits
from sharp.files.table import Matrix, Table

WRITTEN_LIST = re.compile(r"\[\s*-?[\d.][\d.eE+-]*([,\s]+-?[\d.][\d.eE+-]*){3,}[\s\]]*\]")


def with_embeddings(table: Table) -> Table:
    """The table with each column of equally long lists of numbers made a matrix."""
    columns, matrices = {}, dict(table.matrices)
    for name, column in table.columns.items():
        lists = _written_lists(table, name) if cells.is_text(column) else column
        if lists is not None and (matrix := _stacked(table, name, lists)) is not None:
            matrices[name] = matrix
        else:
            columns[name] = column
    return replace(table, columns=columns, matrices=matrices)


def _written_lists(table: Table, name: str) -> pa.ChunkedArray | None:
    """pandas writes a list into a CSV file as `[0.1, 0.2]`, and an array as `[0.1 0.2]`."""
    column = table.columns[name]
    first = next(filter(None, column[:5].to_pylist()), "")
    if not first.startswith("[") or not WRITTEN_LIST.fullmatch(first):
        return None
    bare = pc.utf8_trim(cells.without(column, cells.missing_words()), "[] \n")
    lists = pc.utf8_split_whitespace(pc.replace_substring(bare, ",", " "))
    try:
        return lists.cast(pa.list_(pa.float64()))
    except pa.ArrowInvalid as error:
        raise ValueError(f"{table.path}: column {name!r} holds lists of numbers: {error}") from None


def _stacked(table: Table, name: str, lists: pa.ChunkedArray) -> Matrix | None:
    kind = lists.type
    if not isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return None
    floating = pa.types.is_floating(kind.value_type)
    if not floating and not pa.types.is_integer(kind.value_type):
        return None
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    present = lengths > 0
    if not present.any():
        return None
    width = int(np.median(lengths[present]))
    if len(odd := np.flatnonzero(present & (lengths != width))):
        if not floating or 2 * len(odd) > present.sum():
            return None  # tokens or tags, not an embedding
        raise ValueError(
            f"{table.path}: column {name!r} holds lists of {width} numbers, but row "
            f"{table.row_number(odd[0])} has {lengths[odd[0]]}."
        )
    limits.check_shape(table.path, len(lists), width)
    values = pc.list_flatten(lists).to_numpy().reshape(-1, width)
    if present.all():
        return Matrix(values)
    limits.check_unpacking(table.path, 4 * len(lists) * width)
    padded = np.full((len(lists), width), np.nan, np.result_type(values, np.float32))
    padded[present] = values
    return Matrix(padded)
