"""NumPy's .npy and .npz files, and SciPy's sparse .npz."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib.npyio import NpzFile
from scipy import sparse

from sharp.files import limits
from sharp.files.readers.unpacking import check_archive, opening
from sharp.files.table import Matrix, Reading, Table, distinct_names

NPY = "a .npy file of numbers or text"
NPZ = "a .npz file of numbers and text"
OBJECTS = "If it holds Python objects, save them with .astype(str) or .astype(float)."
SPARSE_PARTS = {"format", "shape", "data", "indices", "indptr", "row", "col", "coords", "offsets"}


def mapped(path: Path) -> Any:
    with opening(path, NPY, OBJECTS):
        return np.lib.format.open_memmap(path, mode="r")


def read_npy(path: Path, reading: Reading) -> Table:
    array = mapped(path)
    if array.dtype.names and array.ndim == 1:
        return table_of(path, {name: array[name] for name in array.dtype.names})
    return table_of(path, {"X" if array.ndim > 1 else path.stem: array})


def read_npz(path: Path, reading: Reading) -> Table:
    check_archive(path, NPZ)
    with opening(path, NPZ, OBJECTS), path.open("rb") as file, NpzFile(file) as archive:
        is_sparse = {"format", "shape", "data"} <= archive.keys()
        wanted = [n for n in archive if not (is_sparse and n in {*SPARSE_PARTS, "_is_array"})]
        arrays = {name: np.asarray(archive[name]) for name in wanted}
        if is_sparse:
            arrays = {"X": sparse.load_npz(path)} | arrays
    return table_of(path, arrays)


def table_of(path: Path, arrays: dict[str, Any]) -> Table:
    """Arrays with one value for each row are columns; those of another length are left out."""
    shaped = {name: array for name, array in arrays.items() if array.ndim}
    if not shaped:
        raise ValueError(f"{path} holds no array with rows.")
    largest = max(shaped.values(), key=lambda array: math.prod(array.shape))
    table = Table(path, shaped.get("X", largest).shape[0])
    for name, array in shaped.items():
        if array.shape[0] != table.n_rows:
            if array.ndim > 1:
                table.notes.append(f"Left out {name!r}, which has another number of rows.")
        elif math.prod(array.shape[1:]) == 1 and name != "X":
            limits.check_shape(path, table.n_rows, 1)
            with opening(path, NPY):
                values = np.strings.decode(array) if array.dtype.kind == "S" else array
                native = values.astype(values.dtype.newbyteorder("="), copy=False)
                table.columns[name] = pa.chunked_array([native.ravel()])
        elif array.dtype.kind in "SU" and any(a.dtype.kind not in "SU" for a in shaped.values()):
            table.notes.append(f"Left out {name!r}, which has several texts a row.")
        else:
            matrix = matrix_of(path, name, array)
            table.matrices[name] = replace(matrix, kind="array", names=_names(matrix, shaped))
    return table


def _names(matrix: Matrix, arrays: dict[str, Any]) -> list[str] | None:
    for key in ("feature_names", "features", "columns"):
        names = arrays.get(key)
        if names is not None and names.dtype.kind == "U" and names.shape == matrix.values.shape[1:]:
            return distinct_names(names.tolist())
    return None


def matrix_of(path: Path, name: str, array: Any) -> Matrix:
    """An array with more than two axes is a stack of images, and each is flattened."""
    width = math.prod(array.shape[1:])
    if array.dtype.kind not in "biuf" or not width:
        raise ValueError(f"{path}: {name} holds {width} {array.dtype} a row, not real numbers.")
    if sparse.issparse(array):
        limits.check_shape(path, array.shape[0], width, array.nnz)
        with opening(path, "a valid sparse matrix"):
            if hasattr(array, "check_format"):
                array.check_format()  # SciPy trusts the indices, and would crash on wrong ones
            return Matrix(sparse.csr_array(array))
    limits.check_shape(path, len(array), width)
    item_shape = array.shape[1:] if array.ndim > 2 else None
    return Matrix(np.asarray(array).reshape(len(array), width), item_shape=item_shape)
