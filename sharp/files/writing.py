"""Writing results: CSV, TSV, Parquet, .npy, or a copy of an .h5ad file."""

import csv
import gzip
import io
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from sharp.data.annotated import annotate
from sharp.data.cells import as_text
from sharp.errors import listing
from sharp.files.readers.annotated import open_h5ad

TEXT_KINDS = {".csv": ",", ".tsv": "\t", ".csv.gz": ",", ".tsv.gz": "\t"}
TABLE_KINDS = (*TEXT_KINDS, ".parquet")
# What a spreadsheet would run: these first characters, unless the cell is a number or signs.
FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
HARMLESS = r"^([+-]+|[+-]?[0-9.,]+([eE][+-]?[0-9]+)?%?)$"


def kind_of(path: Path, kinds: tuple[str, ...]) -> str:
    for kind in kinds:
        if path.name.lower().endswith(kind):
            return kind
    raise ValueError(f"{path}: expected a name that ends in one of {listing(kinds)}.")


def results_of(
    points: NDArray[Any], clusters: Any, confidence: NDArray[Any], novelty: NDArray[Any]
) -> tuple[NDArray[np.float32], dict[str, Any]]:
    """The points, and the columns that follow them in every table of results."""
    # Seven digits are all that the same row keeps from one batch to the next.
    columns = {"cluster": clusters, "confidence": confidence.round(4), "novelty": novelty.round(4)}
    return points.astype(np.float32), columns


def joined(results: Mapping[str, Any], carried: Mapping[str, pa.ChunkedArray]) -> pa.Table:
    """A carried column that is named like a result gets `_input` added."""
    columns = {name: _column(values) for name, values in results.items()}
    for name, column in carried.items():
        renamed = name
        while renamed in columns or (renamed != name and renamed in carried):
            renamed += "_input"
        columns[renamed] = column
    return pa.table(columns)


def _column(values: Any) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowInvalid, pa.ArrowTypeError:  # classes of mixed types, from a fit in Python
        return pa.array(map(str, values))


def list_column(rows: NDArray[Any]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(rows.ravel()), rows.shape[1])


def write_table(path: Path, table: pa.Table) -> None:
    write_tables(path, [table])


def write_tables(path: Path, parts: Iterable[pa.Table]) -> None:
    """The parts have the same columns, and only one is held at a time."""
    kind, parts = kind_of(path, TABLE_KINDS), iter(parts)
    first = next(parts)
    if kind == ".parquet":
        with parquet.ParquetWriter(path, first.schema) as writer:
            for part in chain([first], parts):
                writer.write_table(part)
        return
    names, header = _inert(pa.array(first.column_names)).to_pylist(), io.StringIO()
    quoting: Any = csv.QUOTE_ALL if {";", "\t"} & set("".join(names)) else csv.QUOTE_MINIMAL
    delimiter = TEXT_KINDS[kind]
    csv.writer(header, delimiter=delimiter, lineterminator="\n", quoting=quoting).writerow(names)
    with (
        path.open("wb") as raw,
        # Without a name, since that of a draft would be stored in it.
        gzip.GzipFile("", "wb", 3, raw) if kind.endswith(".gz") else nullcontext(raw) as file,
    ):
        file.write(header.getvalue().encode())
        for part in chain([first], parts):
            _write_rows(file, part, delimiter)


def _write_rows(file: Any, table: pa.Table, delimiter: str) -> None:
    numeric = [pa.types.is_integer(t) or pa.types.is_floating(t) for t in table.schema.types]
    columns = [c if n else _inert(as_text(c)) for c, n in zip(table.columns, numeric, strict=True)]
    # Arrow quotes all text or none. A spreadsheet may split at a semicolon or tab as well.
    text = (column for column, number in zip(columns, numeric, strict=True) if not number)
    quoted = any(pc.any(pc.match_substring_regex(c, '[,;"\t\r\n]')).as_py() for c in text)
    options = arrow_csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="needed" if quoted else "none"
    )
    # Arrow writes stray bytes if a column starts with an empty chunk.
    whole = pa.table(columns, names=table.column_names).combine_chunks()
    if whole.num_rows:
        arrow_csv.write_csv(whole, file, options)


def _inert(text: Any) -> Any:
    risky = pc.match_substring_regex(text, FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, HARMLESS))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)


def write_array(path: Path, parts: Iterable[NDArray[Any]], n_rows: int) -> None:
    """A .npy file of the parts, one below the other."""
    with path.open("wb") as file:
        for index, part in enumerate(map(np.ascontiguousarray, parts)):
            if index == 0:
                header = np.lib.format.header_data_from_array_1_0(part)
                header["shape"] = (n_rows, *part.shape[1:])
                np.lib.format.write_array_header_1_0(file, header)
            part.tofile(file)


def write_h5ad(path: Path, source: Path, points: NDArray[Any], results: Mapping[str, Any]) -> None:
    """A copy of `source` with the points in `obsm` and the other results in `obs`."""
    data = open_h5ad(source, backed=False)
    annotate(data, points, results)
    data.write_h5ad(path, convert_strings_to_categoricals=False)
