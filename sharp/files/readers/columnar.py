"""Parquet files."""

from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from sharp.files import limits
from sharp.files.readers.unpacking import opening
from sharp.files.table import Reading, Table, distinct_names

KIND = "a Parquet file"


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
