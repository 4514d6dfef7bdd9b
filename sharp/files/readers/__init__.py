"""From a file of any supported kind to a `Table`."""

import os
from dataclasses import replace
from pathlib import Path

from sharp.errors import listing
from sharp.files.readers.annotated import read_h5ad
from sharp.files.readers.arrays import read_npy, read_npz
from sharp.files.readers.columnar import read_parquet
from sharp.files.readers.delimited import read_delimited
from sharp.files.readers.lists import with_embeddings
from sharp.files.readers.unpacking import UNPACKERS
from sharp.files.readers.workbook import read_workbook
from sharp.files.table import Reading, Table

PARQUET_KINDS = (".parquet", ".pq")
# Each kind's reader, and the options that only it has.
_KINDS = {
    (".csv", ".tsv", ".tab", ".txt", ".data", *UNPACKERS): (read_delimited, "header encoding"),
    (".xlsx", ".xlsm", ".xls", ".ods"): (read_workbook, "header sheet"),
    PARQUET_KINDS: (read_parquet, ""),
    (".npy",): (read_npy, ""),
    (".npz",): (read_npz, ""),
    (".h5ad",): (read_h5ad, "layer obsm"),
}
_READERS = {suffix: kind for suffixes, kind in _KINDS.items() for suffix in suffixes}


def read_table(path: str | os.PathLike[str], reading: Reading | None = None) -> Table:
    path, reading = Path(path), reading or Reading()
    if not path.is_file():
        raise FileNotFoundError(f"{path} isn't a file." if path.exists() else f"No file {path}.")
    if path.suffix.lower() not in _READERS:
        raise ValueError(f"{path}: expected a name that ends in one of {listing(_READERS, 30)}.")
    if not path.stat().st_size:
        raise ValueError(f"{path} is empty.")
    reader, own = _READERS[path.suffix.lower()]
    for option in {"header", "encoding", "sheet", "layer", "obsm"} - set(own.split()):
        if getattr(reading, option) is not None:
            raise ValueError(f"--{option} doesn't apply to a {path.suffix} file such as {path}.")
    return finished(reader(path, reading), reading)


def finished(table: Table, reading: Reading) -> Table:
    """What is the same for every kind of file."""
    if not table.n_rows:
        raise ValueError(f"{table.path} has no rows of data.")
    decimal = reading.decimal or table.decimal
    return with_embeddings(replace(table, decimal=decimal, missing=reading.missing))


def beside(path: Path, ending: str) -> Path:
    """`cells.sharp.png` for `cells.csv.gz` and `.sharp.png`."""
    inner = Path(path.stem)
    packed = path.suffix.lower() in UNPACKERS and inner.suffix.lower() in _READERS
    return path.parent / ((inner if packed else path).stem + ending)
