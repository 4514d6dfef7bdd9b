"""Parquet files, folders of them, and JSON Lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pyarrow import json, parquet

from sharp.errors import listing
from sharp.files import limits
from sharp.files.readers.unpacking import opening, unpacked_bytes
from sharp.files.table import Reading, Table, distinct_names

KIND = "a Parquet file"
PARQUET_KINDS = (".parquet", ".pq")


@dataclass(frozen=True)
class Parquet:
    """One file, or a folder's `parts`, each with the columns that its place there gives it.

    `stored` counts the values in all of them.
    """

    path: Path
    parts: dict[Path, dict[str, Any]]
    schema: pa.Schema
    n_rows: int
    stored: int

    @classmethod
    def open(cls, path: Path) -> Self:
        """Only the metadata is read."""
        parts = _parts(path) if path.is_dir() else {path: {}}
        schemas, n_rows, stored = [], 0, 0
        for part, keys in parts.items():
            with opening(part, KIND):
                about = parquet.read_metadata(part)
                groups = [about.row_group(index) for index in range(about.num_row_groups)]
                own = sum(g.column(c).num_values for g in groups for c in range(g.num_columns))
                empty = about.schema.to_arrow_schema().empty_table()
                schemas.append(_with_keys(empty, keys).schema)
            if odd := set(schemas[-1].names) ^ set(schemas[0].names):
                raise ValueError(
                    f"{path} isn't a folder of parts of one table: only one of {part} and "
                    f"{next(iter(parts))} has column {listing(sorted(odd), 6)}."
                )
            limits.check_count(part, about.num_columns, limits.MAX_TABLE_COLUMNS, "columns")
            limits.check_unpacking(part, max(8 * own, sum(it.total_byte_size for it in groups)))
            n_rows, stored = n_rows + about.num_rows, stored + own
        schema = schemas[0]
        if len(schemas) > 1:
            with opening(path, "a folder of parts of one table"):
                schema = pa.unify_schemas(schemas, promote_options="permissive")
        return cls(path, parts, schema, n_rows, stored)

    def batches(self, step: int, columns: list[str] | None = None) -> Iterator[pa.Table]:
        for part, keys in self.parts.items():
            # With a buffer, Arrow reads page by page, however large a row group is.
            with (
                opening(part, KIND),
                parquet.ParquetFile(part, buffer_size=2**16, pre_buffer=False) as file,
            ):
                known = file.schema_arrow.names
                own = columns and ([name for name in columns if name in known] or known[:1])
                for batch in file.iter_batches(step, columns=own):
                    data = self._conformed(pa.Table.from_batches([batch]), keys)
                    yield data if columns is None else data.select(columns)

    def whole(self) -> pa.Table:
        found = []
        for part, keys in self.parts.items():
            with opening(part, KIND), parquet.ParquetFile(part) as file:
                found.append(self._conformed(file.read(), keys))
        return pa.concat_tables(found)

    def table(self, data: pa.Table) -> Table:
        """Some of the rows, as a `Table`."""
        table = _table_of(self.path, data)
        index = (self.schema.pandas_metadata or {}).get("index_columns", ())
        table.aside = {name: "index" for name in index if isinstance(name, str)}
        table.aside |= {name: "names the folders" for keys in self.parts.values() for name in keys}
        return table

    def _conformed(self, data: pa.Table, keys: dict[str, Any]) -> pa.Table:
        if not self.path.is_dir():
            return data
        both = [self.schema.empty_table(), _with_keys(data, keys)]
        return pa.concat_tables(both, promote_options="permissive")


def read_parquet(path: Path, reading: Reading) -> Table:
    source = Parquet.open(path)
    limits.check_shape(path, source.n_rows, len(source.schema), source.stored)
    return source.table(source.whole())


def read_json_lines(path: Path, reading: Reading) -> Table:
    """A nested object's fields become columns such as `meta.source`."""
    text = unpacked_bytes(path)
    limits.check_count(path, text.count(b"\n"), limits.MAX_ROWS, "lines")
    if b"NaN" in text:  # Python writes it for a missing number, though it isn't JSON
        text = re.sub(rb'("(?:[^"\\\n]|\\.)*+")|NaN', lambda found: found[1] or b"null", text)
    with opening(path, "JSON Lines, with one object on each line"):
        data = json.read_json(pa.BufferReader(text), json.ReadOptions(block_size=2**26))
    while any(map(pa.types.is_struct, data.schema.types)):
        data = data.flatten()
    limits.check_count(path, data.num_columns, limits.MAX_TABLE_COLUMNS, "columns")
    return _table_of(path, data)


def _table_of(path: Path, data: pa.Table) -> Table:
    columns = dict(zip(distinct_names(data.column_names), data.columns, strict=True))
    return Table(path, data.num_rows, columns)


def _parts(folder: Path) -> dict[Path, dict[str, Any]]:
    """In the order of their numbers, so that `part.10` follows `part.9`."""
    from pyarrow import dataset  # slow to import

    if (folder / "_delta_log").is_dir():
        raise ValueError(
            f"{folder} is a Delta table, whose parts may hold deleted rows. Export it."
        )
    files = [
        str(file)
        for file in folder.rglob("*")
        if file.suffix.lower() in PARQUET_KINDS and file.is_file()
        if not any(name[0] in "._" for name in file.relative_to(folder).parts)
    ]
    if not files:
        raise ValueError(f"{folder} is a folder with no .parquet parts, and no 10x matrix.mtx.")
    files.sort(key=lambda name: re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name))
    with opening(folder, "a folder of Parquet parts"):
        found = dataset.dataset(files, partitioning="hive", partition_base_dir=str(folder))
        return {
            Path(part.path): dataset.get_partition_keys(part.partition_expression)
            for part in found.get_fragments()
        }


def _with_keys(data: pa.Table, keys: dict[str, Any]) -> pa.Table:
    for name in sorted(keys.keys() - set(data.column_names)):
        data = data.append_column(name, pa.repeat(keys[name], data.num_rows))
    return data
