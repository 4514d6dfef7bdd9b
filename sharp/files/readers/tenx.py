"""Matrix Market files, and the folders and .h5 files that 10x Genomics' Cell Ranger writes."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from sharp.errors import listing, needs_extra
from sharp.files import limits
from sharp.files.readers.annotated import check_hdf5
from sharp.files.readers.arrays import matrix_of
from sharp.files.readers.unpacking import opening, unpacked_bytes
from sharp.files.table import Reading, Table, distinct_names

MATRIX = re.compile(r"(.*)matrix\.mtx(\.gz)?")
GENES = "Gene Expression"


def matrix_in(folder: Path) -> Path | None:
    found = sorted(path for path in folder.iterdir() if MATRIX.fullmatch(path.name))
    found = [path for path in found if not path.name.startswith(".")]
    if len({path.name.removesuffix(".gz") for path in found}) > 1:
        raise ValueError(f"{folder} holds {listing(path.name for path in found)}. Name one.")
    return next(iter(found), None)


def read_matrix_market(path: Path, reading: Reading) -> Table:
    """With 10x's lists of barcodes and genes beside it, its columns are cells."""
    from scipy.io import mminfo, mmread

    text, kind = unpacked_bytes(path), "a Matrix Market file"
    with opening(path, kind):
        rows, columns, stored = mminfo(io.BytesIO(text))[:3]
        if 2 * stored > len(text) + rows * columns * (rows == columns):
            raise ValueError(f"it has too few lines for its {stored:,} values")
    limits.check_count(path, max(rows, columns), limits.MAX_ROWS, "rows or columns")
    limits.check_count(path, stored, limits.MAX_CELLS, "cells")
    with opening(path, kind):
        values = mmread(io.BytesIO(text), spmatrix=False)
    barcodes, features = _listed(path, "barcodes"), _listed(path, "features", "genes")
    if barcodes is None or features is None:
        table = Table(
            path, rows, matrices={"X": replace(matrix_of(path, "X", values), kind="counts")}
        )
        if reading.transpose is None and MATRIX.fullmatch(path.name):
            raise ValueError(
                f"{path} is named like a 10x matrix of genes by cells, but barcodes.tsv and "
                "features.tsv aren't both beside it. Give --transpose if its columns are the "
                "cells, or else --no-transpose."
            )
        return table
    if (len(features), len(barcodes)) != values.shape:
        raise ValueError(
            f"{path} is {rows:,} by {columns:,}, but the files beside it list {len(features):,} "
            f"genes and {len(barcodes):,} barcodes."
        )
    names = features[min(1, features.shape[1] - 1)]
    return _cells(path, values.T, barcodes[0], names, features.get(2))


def read_10x_h5(path: Path, reading: Reading) -> Table:
    with needs_extra("anndata"):
        import h5py

    kind = "a 10x feature-barcode matrix"
    check_hdf5(path, kind)
    with opening(path, kind), h5py.File(path, "r") as file:
        # Before version 3, each genome had a group of its own.
        groups = [it for it in file.values() if isinstance(it, h5py.Group) and "barcodes" in it]
        if len(groups) != 1:
            raise ValueError(f"it holds {listing(file)}, and not one group with barcodes")
        (group,) = groups
        names = group.get("features/name", group.get("gene_names")).asstr()[:]
        types = group["features/feature_type"].asstr()[:] if "features" in group else None
        parts = tuple(group[part][:] for part in ("data", "indices", "indptr"))
        values = sparse.csr_array(parts, shape=tuple(group["shape"][:][::-1]))
        barcodes = group["barcodes"].asstr()[:]
        if (len(barcodes), len(names)) != values.shape:
            raise ValueError("its lists of barcodes and genes don't fit its matrix")
    return _cells(path, values, barcodes, names, types)


def _listed(matrix: Path, *kinds: str) -> pd.DataFrame | None:
    """One of the lists beside a 10x matrix, which share its prefix, as they do at GEO."""
    if (named := MATRIX.fullmatch(matrix.name)) is None:
        return None
    names = (f"{named[1]}{kind}.tsv{packed}" for kind in kinds for packed in (".gz", ""))
    for path in filter(Path.is_file, map(matrix.with_name, names)):
        text = io.BytesIO(unpacked_bytes(path))
        with opening(path, "a 10x list"):
            return pd.read_csv(text, sep="\t", header=None, dtype=str, keep_default_na=False)
    return None


def _cells(path: Path, values: Any, barcodes: Any, names: Any, types: Any) -> Table:
    matrix, names, notes = matrix_of(path, "X", values), np.asarray(names), []
    values = matrix.values
    if types is not None and (kept := np.asarray(types) == GENES).any() and not kept.all():
        notes.append(f"Used the genes, and left out {listing(sorted(set(types) - {GENES}))}.")
        values, names = values[:, np.flatnonzero(kept)], names[kept]
    matrix = replace(matrix, values=values, names=distinct_names(names), kind="counts")
    columns = {"barcode": pa.chunked_array([list(barcodes)], pa.string())}
    return Table(path, values.shape[0], columns, {"X": matrix}, notes=notes)
