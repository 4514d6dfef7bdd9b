"""Parquet files, and columns whose cells are lists of numbers."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from sharp.files import cells, limits
from sharp.files.readers.unpacking import opening
from sharp.files.table import Matrix, Reading, Table, distinct_names

KIND = "a Parquet file"
WRITTEN_LIST = re.compile(r"\[\s*-?[\d.][\d.eE+-]*([,\s]+-?[\d.][\d.eE+-]*){3,}[\s\]]*\]")


def read_parquet(path: Path, reading: Reading) -> Table:
    limits.check_shape(path, *checked_size(path))
    with opening(path, KIND), parquet.ParquetFile(path) as file:
        data = file.read()
    return table_of(path, data)


def checked_size(path: Path) -> tuple[int, int, int]:
    """The numbers of rows, columns and stored values."""
    with opening(path, KIND):
        metadata = parquet.read_metadata(path)
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        stored = sum(g.column(c).num_values for g in groups for c in range(g.num_columns))
    limits.check_count(path, metadata.num_columns, limits.MAX_TABLE_COLUMNS, "columns")
    limits.check_unpacking(path, max(8 * stored, sum(group.total_byte_size for group in groups)))
    return metadata.num_rows, metadata.num_columns, stored


def table_of(path: Path, data: pa.Table) -> Table:
    columns = dict(zip(distinct_names(data.column_names), data.columns, strict=True))
    return Table(path, data.num_rows, columns)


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
