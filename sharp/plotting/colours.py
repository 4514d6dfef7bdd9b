"""Each row's colour."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.colors import Normalize, to_rgba, to_rgba_array
from numpy.typing import NDArray
from scipy import sparse

from sharp import metrics
from sharp.colour_by import MEASURES
from sharp.data.labels import UNKNOWN, NotClassesError, encoded_labels, label_column
from sharp.data.rows import untensored
from sharp.errors import unknown
from sharp.methods.placement import Placement

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

GREY = "#d0d0d0"
# Seven of Petroff's colours, then those farthest from the rest and from grey under simulated
# protanopia, deuteranopia and tritanopia.
PALETTE = to_rgba_array(
    [
        *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#a96b59", "#e76300", "#b9ac70"),
        *("#85cbfa", "#285762", "#c085a8", "#91e36e", "#570528", "#7ab49d", "#4b056e"),
        *("#626e91", "#854b4b", "#85111c", "#4b8585", "#4b3f7a", "#053f3f"),
    ]
)
REUSED_COLOURS = 13
FEW_VALUES = 12


@dataclass(frozen=True)
class Colouring:
    """`values` holds an RGBA colour for each row, or a number that `norm` maps to one."""

    values: NDArray[np.float64]
    title: str = ""
    entries: dict[Any, Any] = field(default_factory=dict)
    norm: Normalize | None = None


def colouring(model: "ShaRP", X: Any, y: Any, placed: Placement, color: Any) -> Colouring:
    """A column of X wins over a measure of the same name."""
    if color is not None and not isinstance(color, str | int | np.integer):
        return _by_values(model, placed, color, prefer_numbers=True)
    if color is not None and (column := _feature(X, color)) is not None:
        return _by_number(column, color if isinstance(color, str) else f"feature {color}")
    if color == "label" and y is None:
        raise ValueError("There are no labels to colour by.")
    if color in (None, "label") and y is not None:
        return _with_grey_noise(model, placed, _by_values(model, placed, y, prefer_numbers=False))
    if color in (None, "cluster"):
        return _with_grey_noise(
            model, placed, Colouring(_by_class(model, placed, placed.labels).values)
        )
    if color in ("confidence", "novelty"):
        return _by_number(getattr(placed, str(color)), str(color), clipped=False)
    if color == "trustworthiness":
        rows = model.compared_rows(X)
        found = metrics.trustworthiness(rows, placed.points, metric=model.metric, per_row=True)
        return _by_number(found, "trustworthiness")
    if color == "density":
        found = metrics.density(model.compared_rows(X), metric=model.metric)
        return _by_number(found, "density in the data (log₂)")
    raise ValueError(unknown("color", color, [*MEASURES, *getattr(X, "columns", ())]))


def _with_grey_noise(model: "ShaRP", placed: Placement, colours: Colouring) -> Colouring:
    label = model.noise_label_
    if label is None or colours.norm is not None:
        return colours
    values = np.where((placed.labels == label)[:, None], to_rgba(GREY), colours.values)
    entries = {name: colour for name, colour in colours.entries.items() if name != label}
    return replace(colours, values=values, entries=entries | {"noise": GREY})


def _feature(X: Any, key: Any) -> NDArray[np.float64] | None:
    if isinstance(X, pd.DataFrame) and key in X.columns:
        return X[key].to_numpy(dtype=float)
    if isinstance(key, str):
        return None
    rows = untensored(X)
    rows = sparse.csr_array(rows) if sparse.issparse(rows) else np.asarray(rows)
    if not -rows.shape[1] <= key < rows.shape[1]:
        raise ValueError(f"color={key} names no column: X has {rows.shape[1]}.")
    column: Any = rows[:, [key]]
    return (column.toarray() if sparse.issparse(column) else column).ravel().astype(float)


def _by_values(model: "ShaRP", placed: Placement, values: Any, prefer_numbers: bool) -> Colouring:
    name = getattr(values, "name", None)
    title, column = "" if name is None else str(name), label_column(values, len(placed.points))
    kind = pd.api.types.infer_dtype(column)
    categories = isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)
    numeric = kind in {"floating", "integer", "mixed-integer-float"}
    graded = kind != "integer" or column.nunique() > FEW_VALUES
    if not (prefer_numbers and numeric and graded and not categories):
        try:
            return _by_class(model, placed, values, title)
        except NotClassesError:
            if not numeric:
                raise ValueError("Colours need classes or numbers, not unique text.") from None
    return _by_number(column.to_numpy(dtype=float, na_value=np.nan), title)


def _by_number(values: NDArray[np.float64], title: str, clipped: bool = True) -> Colouring:
    """A few extreme values would leave all the others in one colour."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return Colouring(values, title, norm=Normalize(0, 1))
    low, high = np.quantile(finite, [0.01, 0.99])
    if not clipped or np.ptp(finite) < 1.5 * (high - low) or low == high:
        low, high = finite.min(), finite.max()
    return Colouring(values, title, norm=Normalize(low, high))


def _by_class(model: "ShaRP", placed: Placement, values: Any, title: str = "") -> Colouring:
    count = len(placed.points)
    own = values is placed.labels
    labels = None if own else encoded_labels(values, count, model.unlabeled)
    if own:
        codes, classes = pd.factorize(values)
    elif labels is None:
        codes, classes = np.full(count, UNKNOWN), np.empty(0)
    else:
        codes, classes = labels.codes.numpy(), labels.classes
    entries = class_colours(model, classes.tolist(), own=own)
    colours = np.array([*entries.values(), to_rgba(GREY)])[codes]
    if (codes == UNKNOWN).any():
        entries["no label"] = GREY
    return Colouring(colours, title, entries)


def class_colours(model: "ShaRP", classes: list[Any], *, own: bool = False) -> dict[Any, Any]:
    """The model's classes come first, so that each keeps its colour in a plot of other rows."""
    known = model.classes_.tolist() if own or model.holdout_accuracy_ is not None else []
    names = list(dict.fromkeys(known + classes if set(classes) & set(known) else classes))
    noise = [name for name in names if name == model.noise_label_ and name in known]
    names = [name for name in names if name not in noise]
    places = range(len(names)) if len(names) <= len(PALETTE) else _spread(model, names)
    palette = dict(zip(names, PALETTE[list(places)], strict=True))
    palette |= dict.fromkeys(noise, to_rgba(GREY))
    return {name: palette[name] for name in classes}


def _spread(model: "ShaRP", names: list[Any]) -> list[int]:
    """No 200 colours can be told apart. A few are reused, each as far from itself as it can be."""
    shapes, places = model.shapes_, []
    drawn = [name for name in names if name in shapes]
    centres = np.array([shapes[name].centre for name in drawn])
    nearest = np.full((len(drawn), REUSED_COLOURS), np.inf)
    for row, centre in enumerate(centres):
        places.append(int(nearest[row].argmax()))
        distances = np.linalg.norm(centres - centre, axis=1)
        nearest[:, places[-1]] = np.minimum(nearest[:, places[-1]], distances)
    chosen = dict(zip(drawn, places, strict=True))
    return [chosen.get(name, index % REUSED_COLOURS) for index, name in enumerate(names)]
