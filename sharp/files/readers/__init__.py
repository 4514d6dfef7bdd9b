"""From a file of any supported kind to a `Table`."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sharp.errors import listing
from sharp.files.readers.annotated import read_h5ad
from sharp.files.readers.arrays import read_npy, read_npz
from sharp.files.readers.columnar import PARQUET_KINDS, read_json_lines, read_parquet
from sharp.files.readers.delimited import read_delimited
from sharp.files.readers.lists import with_embeddings
from sharp.files.readers.metadata import with_metadata
from sharp.files.readers.tenx import matrix_in, read_10x_h5, read_matrix_market
from sharp.files.readers.transposing import oriented
from sharp.files.readers.unpacking import UNPACKERS, inner_suffix
from sharp.files.readers.vectors import read_word_vectors
from sharp.files.readers.workbook import read_workbook
from sharp.files.table import Reading, Table

Reader = Callable[[Path, Reading], Table]

# Each kind's reader, and the options that only it has. The first ones may be compressed.
_TEXT_KINDS: dict[tuple[str, ...], tuple[Reader, str]] = {
    (".csv", ".tsv", ".tab", ".txt", ".data"): (read_delimited, "header encoding"),
    (".jsonl", ".ndjson"): (read_json_lines, ""),
    (".vec",): (read_word_vectors, "encoding"),
    (".mtx",): (read_matrix_market, ""),
}
_KINDS = _TEXT_KINDS | {
    (".xlsx", ".xlsm", ".xls", ".ods"): (read_workbook, "header sheet"),
    PARQUET_KINDS: (read_parquet, ""),
    (".npy",): (read_npy, ""),
    (".npz",): (read_npz, ""),
    (".h5ad",): (read_h5ad, "layer obsm"),
    (".h5",): (read_10x_h5, ""),
}
_READERS = {suffix: kind for suffixes, kind in _KINDS.items() for suffix in suffixes}


def read_table(path: str | os.PathLike[str], reading: Reading | None = None) -> Table:
    path, reading = Path(path), reading or Reading()
    table = oriented(_read(path, reading), reading.transpose)
    if reading.metadata is None:
        return table
    return with_metadata(table, Path(reading.metadata), _read)


def _read(path: Path, reading: Reading) -> Table:
    if path.is_dir():
        path, suffix = (matrix, ".mtx") if (matrix := matrix_in(path)) else (path, ".parquet")
    elif not path.is_file():
        raise FileNotFoundError(f"{path} isn't a file." if path.exists() else f"No file {path}.")
    elif not path.stat().st_size:
        raise ValueError(f"{path} is empty.")
    else:
        suffix = _known_suffix(path)
    reader, own = _READERS[suffix]
    for option in {"header", "encoding", "sheet", "layer", "obsm"} - set(own.split()):
        if getattr(reading, option) is not None:
            raise ValueError(f"--{option} doesn't apply to a {suffix} file such as {path}.")
    return finished(reader(path, reading), reading)


def _known_suffix(path: Path) -> str:
    packed = path.suffix.lower() in UNPACKERS
    suffix = (inner_suffix(path) or ".csv") if packed else path.suffix.lower()
    if suffix not in _READERS:
        raise ValueError(
            f"{path}: expected a name that ends in one of {listing(_READERS, 30)}, not {suffix!r}."
        )
    if packed and not any(suffix in suffixes for suffixes in _TEXT_KINDS):
        raise ValueError(f"{path}: a {suffix} file must be unpacked first.")
    return suffix


def finished(table: Table, reading: Reading) -> Table:
    """What is the same for every kind of file."""
    if not table.n_rows:
        raise ValueError(f"{table.path} has no rows of data.")
    decimal = reading.decimal or table.decimal
    return with_embeddings(replace(table, decimal=decimal, missing=reading.missing))


def beside(path: Path, ending: str) -> Path:
    """`cells.sharp.png` for `cells.csv.gz`, or for the folder `cells`, and `.sharp.png`."""
    path = path.resolve() if path.name in ("", "..") else path
    inner = Path(path.stem)
    packed = path.suffix.lower() in UNPACKERS and inner.suffix.lower() in _READERS
    dotted = path.is_dir() and path.suffix.lower() not in _READERS
    return path.parent / ((path.name if dotted else (inner if packed else path).stem) + ending)
