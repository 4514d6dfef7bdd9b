"""AnnData's .h5ad files."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from sharp.data.annotated import colours, expression, in_memory, neighbours
from sharp.errors import listing, needs_extra
from sharp.files import limits
from sharp.files.readers.arrays import matrix_of
from sharp.files.readers.unpacking import opening
from sharp.files.table import Matrix, Reading, Table, distinct_names, find_name

KIND = "an .h5ad file"


def read_h5ad(path: Path, reading: Reading) -> Table:
    """The one matrix is named for its place: `X`, `layers/counts` or `obsm/X_pca`."""
    if reading.layer and reading.obsm:
        raise ValueError("Give --layer or --obsm, not both.")
    data = open_h5ad(path, backed=True)
    try:
        source, graph, metric, n_pcs = neighbours(data)
        name, values = _representation(path, data, reading, source)
        with opening(path, KIND):
            values = in_memory(values)
    finally:
        data.file.close()
    matrix = matrix_of(path, name, values)
    if not name.startswith("obsm/"):
        matrix = replace(matrix, names=distinct_names(data.var_names), kind="counts")
    if graph is not None and name in (source, f"obsm/{source}"):
        matrix = replace(matrix, graph=matrix_of(path, "its graph", graph).values, metric=metric)
        if n_pcs and reading.obsm is None and n_pcs < matrix.values.shape[1]:
            matrix = replace(matrix, n_pcs=n_pcs)
    obs = [data.obs_names, *(column for _, column in data.obs.items())]
    names = distinct_names([str(data.obs_names.name or "obs_names"), *data.obs.columns])
    columns = [pa.chunked_array([pa.array(column, from_pandas=True)]) for column in obs]
    table = Table(path, data.n_obs, dict(zip(names, columns, strict=True)), {name: matrix})
    for own, stored in zip(names[1:], data.obs.columns, strict=True):
        if found := colours(data, stored):
            table.colours[own] = {str(level): colour for level, colour in found.items()}
    return table


def genes(path: Path) -> Matrix | None:
    """The file's `expression`, whatever the plot was made from."""
    data = open_h5ad(path, backed=True)
    try:
        with opening(path, KIND):
            found = expression(data) if "X" in data.file or data.raw is not None else None
    finally:
        data.file.close()
    return found and replace(matrix_of(path, "X", found[0]), names=distinct_names(found[1]))


def open_h5ad(path: Path, *, backed: bool) -> Any:
    with needs_extra("anndata"):
        import anndata

    check_hdf5(path, KIND)
    # An old layout is read well, but with advice that is meant for programmers.
    with opening(path, KIND), warnings.catch_warnings(action="ignore"):
        return anndata.read_h5ad(path, backed="r" if backed else None)


def check_hdf5(path: Path, kind: str) -> None:
    import h5py

    sizes = []
    with opening(path, kind), h5py.File(path, "r") as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    limits.check_unpacking(path, sum(sizes))


def _representation(path: Path, data: Any, reading: Reading, usual: str) -> tuple[str, Any]:
    if reading.layer not in (None, "X"):
        layer = find_name("layer", str(reading.layer), ["X", *filter(None, data.layers)], path)
        if layer != "X":
            return f"layers/{layer}", data.layers[layer]
    if reading.obsm or (reading.layer is None and usual in data.obsm):
        key = find_name("obsm key", reading.obsm or usual, list(data.obsm), path)
        return f"obsm/{key}", data.obsm[key]
    if "X" not in data.file:
        raise ValueError(f"{path} has no X. Give --layer, or --obsm: {listing(data.obsm)}.")
    limits.check_shape(path, data.n_obs, data.n_vars, 0 if hasattr(data.X, "to_memory") else None)
    return "X", data.X
