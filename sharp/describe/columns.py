"""One value for each row: a column of the user's table, a measure, or values that were given."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from sharp import metrics
from sharp.colour_by import MEASURES
from sharp.data.annotated import expression, in_memory, is_annotated
from sharp.data.kinds import as_frame, kind_of, numbers_of
from sharp.data.rows import Rows, densified, untensored
from sharp.errors import unknown
from sharp.methods.placement import Placement

if TYPE_CHECKING:
    from sharp.estimator import ShaRP


def is_key(value: Any) -> bool:
    """Whether it names a column or a measure, rather than holds values."""
    return isinstance(value, str | int | np.integer) and not isinstance(value, bool)


def as_read(model: "ShaRP", X: Any) -> Any:
    """A frame as the model read it: a code such as −999 is a missing cell. Anything else as is."""
    if (frame := as_frame(X)) is None or model._encoding is None or not model._encoding.codes:
        return X
    frame, places = frame.copy(), model._encoding.sources[model._encoding.is_number]
    for place, column in zip(places.tolist(), model._encoding.numbers(frame).T, strict=True):
        frame.isetitem(place, column)
    return frame


def as_matrix(values: Any) -> Rows:
    values = in_memory(untensored(values))
    return sparse.csr_array(values) if sparse.issparse(values) else values


def as_series(values: Any, count: int, role: str) -> pd.Series:
    """By position, with the name and the categories that the values came with."""
    name, values = getattr(values, "name", None), untensored(values)
    if not isinstance(values, pd.Series | pd.Index | pd.Categorical):
        if hasattr(values, "to_arrow"):
            values = values.to_arrow().to_pandas()
        else:
            values = values.tolist() if np.ma.isMaskedArray(values) else values
            values = np.asarray(values, dtype=getattr(values, "dtype", object))
            values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.shape != (count,):
        got = f"the shape {values.shape}" if values.ndim else repr(values.item())
        raise ValueError(f"{role} must hold one value for each of the {count} rows, but got {got}.")
    return pd.Series(values, name=name or None).reset_index(drop=True).infer_objects()


def typed(values: pd.Series) -> pd.Series:
    """Numbers or dates as they are, numbers that were read as text as numbers, else categories."""
    if values.dtype.kind in "iuf":
        return values.where(np.isfinite(values.astype(float)))
    if values.dtype.kind in "mM" or isinstance(values.dtype, pd.CategoricalDtype):
        return values
    if (kind := kind_of(values)) == "numbers":
        return pd.Series(numbers_of(values), values.index, name=values.name)
    if kind == "dates" and not pd.api.types.is_string_dtype(values.dropna()):
        return pd.to_datetime(values)
    values = values.astype("category")
    levels = values.cat.categories
    return values.cat.remove_categories(levels[levels.astype(str).str.strip() == ""])


def column_of(table: Any, key: Any) -> pd.Series | None:
    """By name; or by number, unless that is a name. An AnnData's are its `obs` and its genes."""
    if is_annotated(table):
        if key in table.obs:
            return table.obs[key].reset_index(drop=True)
        values, names = expression(table) or (None, [])
        return _column(values, names.index(key)).rename(key) if key in names else None
    frame = as_frame(table)
    if frame is not None and key in frame.columns:
        return frame[key].reset_index(drop=True)
    if isinstance(key, str) or table is None:
        return None
    rows = as_matrix(table) if frame is None else frame
    if not -rows.shape[1] <= key < rows.shape[1]:
        raise ValueError(f"There is no column {key}: X has {rows.shape[1]}.")
    if frame is not None:
        return frame.iloc[:, key].reset_index(drop=True)
    return _column(rows, key).rename(f"feature {key}")


def row_values(
    model: "ShaRP", X: Any, y: Any, placed: Placement, given: Any, role: str, about: Any = None
) -> pd.Series:
    """A column of X, or else of `about`, wins over a measure of the same name."""
    count = len(placed.points)
    if not is_key(given):
        return as_series(given, count, role)
    tables = [as_read(model, X), about if isinstance(given, str) else None]
    for table in tables:
        if (column := column_of(table, given)) is not None:
            return as_series(column, count, role)
    if given not in MEASURES:
        names = [name for table in tables for name in _column_names(table)]
        raise ValueError(unknown(role, given, [*MEASURES, *names]))
    return _measure(model, X, y, placed, given)


def _column(rows: Rows, index: int) -> pd.Series:
    column = rows[:, [index]]
    return pd.Series(np.ravel(densified(column)))


def _column_names(table: Any) -> list[Any]:
    if is_annotated(table):
        return [*table.obs.columns, *(table.raw or table).var_names]
    return list(getattr(table, "columns", ()))


def _measure(model: "ShaRP", X: Any, y: Any, placed: Placement, name: str) -> pd.Series:
    if name == "label":
        if y is None:
            raise ValueError("There are no labels to go by.")
        labels = as_series(y, len(placed.points), "y")
        return labels.astype("category").rename(labels.name or name)
    if name == "cluster":
        return pd.Series(pd.Categorical(placed.labels, model.classes_), name=name)
    if name == "trustworthiness":
        rows = model.compared_rows(X)
        found = metrics.trustworthiness(rows, placed.points, metric=model.metric, per_row=True)
        return pd.Series(found, name=name)
    if name == "density":
        found = metrics.density(model.compared_rows(X), metric=model.metric)
        return pd.Series(found, name="density in the data (log₂)")
    return pd.Series(1 - placed.confidence if name == "doubt" else getattr(placed, name), name=name)
