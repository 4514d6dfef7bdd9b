"""From the user's arguments to an order of a fitted model's rows."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

from sharp.arranging.arrangement import Arrangement, Order, arrange_points, is_banded
from sharp.data.kinds import as_frame
from sharp.describe.columns import as_matrix, is_key, row_values, typed
from sharp.describe.variables import MAX_LEVELS
from sharp.hardware import plain_torch
from sharp.methods.placement import Placement

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

FULL_CELLS = 2**24


def arrange(
    model: "ShaRP",
    X: Any,
    across: Any = None,
    up: Any = None,
    outward: Any = None,
    corners: Any = None,
    grid: bool = False,
) -> NDArray[np.floating]:
    """Each row's place when every shape is ordered inside, and still evenly filled.

    It is a view of these rows: each stays in its shape, and the model doesn't change.

    Parameters
    ----------
    across, up, outward : str, int or array, optional
        What rises to the right, to the top, or to the rim: a column of X, a measure such as
        "confidence" or "doubt", or one value for each row. Categories fill bands, as in a stacked
        bar. With only one of `across` and `up`, neighbours stay together along the other.
    corners : list, DataFrame or "auto", optional
        A column for each corner of a triangle or polygon, clockwise from the top. With "auto", the
        corners are each cluster's own archetypes. Rows lie by their mixture.
    grid : bool
        Whether each row gets a cell of its own in one square grid. It goes with any of the others.
    """
    placed = model.place(X)
    order = order_of(model, X, None, placed, across, up, outward, corners, grid)
    return arranged(model, X, placed, order).points.astype(placed.points.dtype)


def arranged(model: "ShaRP", X: Any, placed: Placement, order: Order) -> Arrangement:
    features = _features(model, X, order.archetypes) if order.archetypes or order.grid else None
    return arrange_points(placed.points, placed.labels, model.shapes_, order, features)


def _features(model: "ShaRP", X: Any, reduced: bool) -> NDArray[np.floating]:
    """The principal components miss some neighbours, so all columns are used if that is cheap."""
    rows, preparation = model._checked(X), model._model.preparation
    with plain_torch():
        if reduced or sparse.issparse(rows) or rows.size > FULL_CELLS:
            return preparation.features(rows).numpy()
        return (
            normalize(preparation.scaled(rows)) if preparation.cosine else preparation.scaled(rows)
        )


def order_of(
    model: "ShaRP",
    X: Any,
    y: Any,
    placed: Placement,
    across: Any = None,
    up: Any = None,
    outward: Any = None,
    corners: Any = None,
    grid: bool = False,
    about: Any = None,
) -> Order:
    def values(given: Any, role: str) -> pd.Series:
        return typed(row_values(model, X, y, placed, given, role, about))

    if not isinstance(grid, bool | np.bool_):
        raise ValueError(f"grid must be True or False, not {grid!r}.")
    asked = {"across": across, "up": up, "outward": outward}
    fields: dict[str, Any] = {
        role: axis_values(values(given, role), role)
        for role, given in asked.items()
        if given is not None
    }
    if isinstance(corners, str) and corners == "auto":
        fields["archetypes"] = True
    elif corners is not None:
        fields["corners"] = _corner_columns([values(it, "corners") for it in _each_corner(corners)])
    return Order(**fields, grid=bool(grid))


def axis_values(values: pd.Series, role: str) -> pd.Series:
    """Two numbers, such as 0 and 1, are shown as categories are."""
    name = role if values.name is None else f"{role}={values.name!r}"
    if not (count := values.nunique()):
        raise ValueError(f"{name} has no values to order the rows by.")
    if is_banded(values) and count > MAX_LEVELS:
        raise ValueError(
            f"{name} has {count:,} different texts. Give numbers, or up to {MAX_LEVELS} categories."
        )
    return values.convert_dtypes().astype("category") if count == 2 else values


def _each_corner(corners: Any) -> list[Any]:
    if (frame := as_frame(corners)) is not None:
        return [column for _, column in frame.items()]
    if is_key(corners) or not np.iterable(corners):
        raise ValueError(f"corners must be 'auto', or a column for each corner, not {corners!r}.")
    if isinstance(corners, dict):
        return [pd.Series(np.asarray(values), name=name) for name, values in corners.items()]
    return list(as_matrix(corners).T if getattr(corners, "ndim", 1) == 2 else corners)


def _corner_columns(columns: list[pd.Series]) -> pd.DataFrame:
    if len(columns) < 3:
        raise ValueError(f"corners needs three columns or more, but got {len(columns)}.")
    for column in columns:
        if column.dtype.kind not in "iuf":
            raise ValueError(f"corners needs numbers, but {column.name!r} holds other values.")
    names = [f"corner {i}" if it.name is None else it.name for i, it in enumerate(columns, 1)]
    return pd.concat(columns, axis=1).astype(float).set_axis(names, axis=1)
