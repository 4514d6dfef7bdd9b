"""Checking the user's table, and walking through it in pieces of bounded size."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from sharp.data.annotated import is_annotated, model_input
from sharp.data.encoding import Encoding
from sharp.data.kinds import as_frame
from sharp.errors import ColumnWarning, listing, unknown
from sharp.threads import side_by_side

Rows = Any
"""A validated table: a 2-D array of numbers or a CSR matrix. It may be read-only."""

FLOATS = [np.float64, np.float32]
LARGEST = 1e100
CHUNK_CELLS = 2**21
LEAST_WIDTH = 128
"""Later steps need about this many numbers for a row, however narrow it is."""


def checked_rows(
    estimator: BaseEstimator, X: Any, *, reset: bool, like: BaseEstimator | None = None
) -> Rows:
    """X as finite numbers. A data frame goes through the estimator's `Encoding`.

    With `reset`, the estimator learns X's columns, and fits that encoding or takes it from `like`.
    """
    if is_annotated(X):
        if reset:
            raise ValueError("To fit an AnnData object, call sharp.project_anndata(adata).")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return checked_numbers(estimator, model_input(estimator, X), reset=False)
    fitted = like if reset else estimator
    if (n_pcs := (getattr(fitted, "recipe_", None) or {}).get("n_pcs")) and np.ndim(X) == 2:
        X = np.asarray(untensored(X))[:, :n_pcs]  # so that a whole X_pca can be passed
    frame = as_frame(X)
    if reset and like is not None:
        estimator._encoding = like._encoding
    elif reset:
        if frame is None and estimator.text is not None:
            raise ValueError(f"text={estimator.text!r} names a column, so X must be a data frame.")
        plain = frame is None or all(isinstance(it, pd.SparseDtype) for it in set(frame.dtypes))
        estimator._encoding = None if plain else _fit_encoding(estimator, frame)
    encoding = getattr(estimator, "_encoding", None)
    if encoding is None or (frame is None and not encoding.is_mixed):
        return checked_numbers(estimator, X if frame is None else frame, reset=reset)
    if frame is None:
        if sparse.issparse(X) or np.ndim(X) != 2:
            raise ValueError(f"X must be a table with the columns {listing(encoding.names)}.")
        frame = pd.DataFrame(untensored(X)).infer_objects()
    else:
        X = frame
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    _check_column_names(estimator, X, reset)
    if not len(frame):
        raise ValueError("X has no rows.")
    rows = encoding.encode(frame)
    refuse_non_finite(rows, [name for name, _ in encoding.features])
    return rows


def _fit_encoding(estimator: BaseEstimator, frame: pd.DataFrame) -> Encoding:
    if frame.empty:
        raise ValueError(f"X has no rows or no columns: its shape is {frame.shape}.")
    text = [] if estimator.text is None else [estimator.text]
    finds_codes = estimator.scale in ("auto", "robust")
    encoding = Encoding.fit(frame, text, estimator.text_model, finds_codes)
    for note in encoding.notes():
        warnings.warn(note, ColumnWarning, stacklevel=6)
    return encoding


def checked_numbers(estimator: BaseEstimator, X: Any, *, reset: bool) -> Rows:
    """For an X that needs no encoding."""
    # Converting is a large share of the time for one row, so a table that needs none skips it.
    plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in FLOATS
    rows = validate_data(
        estimator,
        untensored(X),
        reset=reset,
        skip_check_array=plain,
        accept_sparse="csr",
        # A mapped file may not fit in memory, so its numbers are converted a chunk at a time.
        dtype=None if isinstance(X, np.memmap) and X.dtype.kind in "iuf" else FLOATS,
        ensure_all_finite=False,
    )
    _check_column_names(estimator, X, reset)
    if sparse.issparse(rows) and not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    refuse_non_finite(rows, getattr(X, "columns", range(rows.shape[1])))
    return rows


def float_type(rows: Rows) -> type[np.floating]:
    """Results are in single precision if the rows are."""
    return np.float32 if rows.dtype == np.float32 else np.float64


def column_weights(
    weights: Sequence[float] | Mapping[str, float] | None, names: list[str] | None, width: int
) -> list[float] | None:
    """One weight for each column. Columns that a mapping leaves out weigh 1."""
    if weights is None:
        return None
    if isinstance(weights, Mapping):
        names = names or [str(index) for index in range(width)]
        for name in weights.keys() - set(names):
            raise ValueError(unknown("column", name, names) + " It is a key of feature_weights.")
        weights = [weights.get(name, 1.0) for name in names]
    if len(weights) != width:
        raise ValueError(f"feature_weights has {len(weights)} values, but X has {width} columns.")
    if not any(weights):
        raise ValueError("feature_weights are all zero.")
    return list(weights)


def untensored(values: Any) -> Any:
    """A tensor as an array or sparse matrix, wherever it lives; anything else as it is."""
    if not isinstance(values, torch.Tensor):
        return values
    values = values.detach().cpu()
    values = values.float() if values.dtype == torch.bfloat16 else values
    if values.layout == torch.strided:
        return values.numpy()
    cells = values.to_sparse_coo().coalesce()
    return sparse.csr_array((cells.values().numpy(), cells.indices().numpy()), shape=cells.shape)


def chunks(rows: Rows, width: int | None = None, cells: int = CHUNK_CELLS) -> Iterator[Rows]:
    """Consecutive slices, each small enough to hold `width` numbers a row (default: all)."""
    step = max(cells // max(width or rows.shape[1], LEAST_WIDTH), 1)
    return (rows[start : start + step] for start in range(0, rows.shape[0], step))


def _check_column_names(estimator: BaseEstimator, X: Any, reset: bool) -> None:
    """scikit-learn compares names only if they are strings; numbered columns can be swapped too."""
    names = [str(name) for name in X.columns] if isinstance(X, pd.DataFrame) else None
    if reset:
        estimator._column_names = names
    elif names and estimator._column_names and not hasattr(estimator, "feature_names_in_"):
        pairs = zip(names, estimator._column_names, strict=True)
        if changed := [(now, before) for now, before in pairs if now != before]:
            now, before = map(listing, zip(*changed, strict=True))
            raise ValueError(f"X has column {now} where it had {before} at fit.")


def refuse_non_finite(rows: Rows, names: Any) -> None:
    if rows.dtype.kind != "f":
        return
    limit = min(float(np.finfo(rows.dtype).max), LARGEST)
    if sparse.issparse(rows):
        faulty = np.unique(rows.indices[~(np.abs(rows.data) <= limit)])
    elif all(side_by_side(lambda it: -limit <= it.min() <= it.max() <= limit, [*chunks(rows)])):
        return
    else:
        faulty = np.flatnonzero(~(np.maximum(rows.max(axis=0), -rows.min(axis=0)) <= limit))
    if len(faulty):
        raise ValueError(
            f"X contains NaN or infinity in column {listing(names[i] for i in faulty.tolist())}. "
            f"Values past {LARGEST:g} count as infinite. "
            "Drop those rows, or pass a data frame with NaN there, which is filled in."
        )


def densified(rows: Rows) -> NDArray[Any]:
    return rows.toarray() if sparse.issparse(rows) else rows
