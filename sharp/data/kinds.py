"""What a data frame's column holds: numbers, categories, documents, or nothing to compare by."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sharp.data import cells
from sharp.data.documents import UNSPACED
from sharp.data.gaps import LEAST_REPEATS

Kind = Literal["numbers", "categories", "documents", "names each row", "dates", "empty"]

FEW_LEVELS = 12
SAMPLE_ROWS = 20_000
DOCUMENT_WORDS = 5
"""Shorter texts that are all different are names or addresses."""
DATE = r"\d{4}[-/]\d\d?[-/]\d\d?([ T].*)?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?( .*)?"


def as_frame(X: Any) -> pd.DataFrame | None:
    """A pandas, polars or Arrow table as a pandas one."""
    if isinstance(X, pd.DataFrame):
        return X
    return X.to_pandas() if hasattr(X, "to_pandas") and hasattr(X, "columns") else None


def kind_of(column: pd.Series) -> Kind:
    if column.dtype.kind in "iuf":
        return "numbers"
    if not len(known := column.dropna()):
        return "empty"
    if column.dtype.kind == "b":
        return "categories"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "names each row" if len(known) > FEW_LEVELS and known.is_unique else "categories"
    known = _sample(known)
    inferred = pd.api.types.infer_dtype(known)
    if inferred.startswith(("date", "time", "period")):
        return "dates"
    if inferred == "complex" or pd.api.types.is_list_like(known.iloc[0]):
        raise ValueError(f"Column {column.name!r} of X has several values in a cell.")
    try:
        if inferred != "boolean" and cells.numbers(written(known), ".") is not None:
            return "numbers"
    except cells.CellError as error:
        if not is_a_level(known, error.row):
            return "numbers"  # reading them names the faulty cell
    return kind_of_text(known)


def is_a_level(column: pd.Series, row: int) -> bool:
    """Whether this row's word among numbers is one of a few levels, as in `0`, `1`, `2`, `3+`."""
    return column.nunique() <= FEW_LEVELS and (column == column.iloc[row]).sum() >= LEAST_REPEATS


def kind_of_text(known: pd.Series) -> Kind:
    """For the cells of a column that isn't numbers."""
    texts = _sample(known).astype(str).str.strip()
    if not len(texts := texts[texts != ""]):
        return "empty"
    sample = texts.iloc[:: len(texts) // cells.SAMPLE + 1]
    if sample.str.fullmatch(DATE).mean() > 0.9:
        return "dates"
    distinct = texts.str.casefold().nunique()
    if distinct <= max(len(texts) / 2, 2) and distinct < len(texts):
        return "categories"
    prose = sample.str.count(rf"\s+|[{UNSPACED}]").median() + 1 >= DOCUMENT_WORDS
    return "documents" if prose else "names each row"


def _sample(column: pd.Series) -> pd.Series:
    return column if len(column) <= SAMPLE_ROWS else column.sample(SAMPLE_ROWS, random_state=0)


def written(column: pd.Series) -> pa.ChunkedArray:
    """As the cells of a text file."""
    return pa.chunked_array([pa.array(column.astype("string").str.strip())]).cast(pa.string())


def numbers_of(column: pd.Series, unit: str | None = None) -> NDArray[np.float64]:
    """Text is read as it is in a file. `unit` is the one that the column had at fit."""
    if column.dtype.kind in "biuf" or pd.api.types.infer_dtype(column) == "boolean":
        return column.astype("Float64").to_numpy(np.float64, na_value=np.nan)
    text = written(column)
    try:
        values = cells.numbers(text, ".", unit=unit)
    except cells.CellError as error:
        cell = f"{column.iloc[error.row]!r}, in row {error.row},"
        raise ValueError(f"In column {column.name!r} of X, {cell} {error}.") from None
    if values is None:
        found = column.dropna().iloc[0]
        raise ValueError(f"Column {column.name!r} of X must hold numbers, but has {found!r}.")
    return values
