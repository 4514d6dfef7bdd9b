"""The default figure."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
from matplotlib import colormaps, colors, patheffects
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from sharp.inputs.labels import UNKNOWN, Labels, NotClassesError, encoded_labels, label_column

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

MAX_POINTS = 200_000
MAX_LEGEND = 20
MAX_NAME = 24
INK = 900
"""The dots' total size, in square points for each square inch of the axes."""
GREY = "#d0d0d0"
# Petroff's ten colours, which stay distinct under the common kinds of colour blindness.
PALETTE = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"),
)


def plot(
    model: "ShaRP",
    X: Any,
    y: Any = None,
    *,
    ax: Axes | None = None,
    outlines: bool = False,
    legend: bool = True,
) -> Axes:
    """Draw the rows of X, coloured by `y`, which may be continuous, or else by their cluster.

    A shape is named after the class that the model puts there, so a row whose label disagrees
    shows as a point of another colour. Rows without a label are grey.
    """
    points, predicted = np.asarray(model.transform(X)), _predicted(model, X)
    ax = ax or _new_axes(points.shape[1])
    if (ax.name == "3d") != (points.shape[1] == 3):
        raise ValueError("`ax` must have projection='3d' exactly when n_components is 3.")
    entries: dict[Any, Any] = {}
    try:
        given = encoded_labels(y, len(points), model.unlabeled)
    except NotClassesError:
        values = label_column(y, len(points))
        if pd.api.types.infer_dtype(values) not in {"floating", "integer", "mixed-integer-float"}:
            raise ValueError("y must hold classes or numbers to colour by.") from None
        colours = values.to_numpy(dtype=float, na_value=np.nan)
    else:
        colours, entries = _class_colours(model, given, predicted)

    # In random order, so that no class is painted over another.
    shown = np.random.default_rng(0).permutation(len(points))[:MAX_POINTS]
    square_inches = ax.bbox.width * ax.bbox.height / ax.figure.dpi**2
    style: dict[str, Any] = {
        "c": colours[shown],
        "s": np.clip(INK * square_inches / len(shown), 0.4, 25),
        "linewidths": 0,
        "rasterized": len(shown) > 20_000,
    }
    if colours.ndim == 1:
        style |= {"cmap": colormaps["viridis"].with_extremes(bad=GREY), "plotnonfinite": True}
    dots = ax.scatter(*_padded(points[shown]).T, **style)
    ax.set_aspect("equal")
    ax.set_axis_off()
    _annotate(ax, model, points, predicted, outlines)
    if legend and colours.ndim == 1:
        ax.figure.colorbar(dots, ax=ax, shrink=0.6)
    elif legend and 0 < len(entries) <= MAX_LEGEND:
        _legend(ax, entries)
    _caption(ax, model, len(shown), len(points))
    return ax


def _class_colours(
    model: "ShaRP", given: Labels | None, predicted: Labels
) -> tuple[NDArray[np.float64], dict[Any, Any]]:
    """Each row's colour, and the legend's entries."""
    labels = given or predicted
    classes = labels.classes.tolist()
    # The model's classes come first, so that a class keeps its colour in a plot of other rows.
    known = [] if model.holdout_accuracy_ is None else model.classes_.tolist()
    names = list(dict.fromkeys(known + classes if set(classes) & set(known) else classes))
    palette = dict(zip(names, _palette(len(names)), strict=True))
    entries = {name: palette[name] for name in classes}
    colours = np.array([*entries.values(), colors.to_rgba(GREY)])[labels.codes.numpy()]
    if (labels.codes == UNKNOWN).any():
        entries["no label"] = GREY
    return colours, entries if given else {}


def _predicted(model: "ShaRP", X: Any) -> Labels:
    codes = pd.Index(model.classes_).get_indexer(model.predict(X))
    return Labels(model.classes_, torch.tensor(codes))


def _new_axes(dims: int) -> Axes:
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=(8, 7), layout="constrained")
    return figure.add_subplot(projection="3d" if dims == 3 else None)


def _palette(count: int) -> NDArray[np.float64]:
    if count <= len(PALETTE):
        return colors.to_rgba_array(PALETTE[:count])
    # Golden steps keep classes with neighbouring numbers far apart in colour.
    return colormaps["turbo"](0.05 + 0.9 * (np.arange(count) * 0.618034 % 1))


def _padded(points: NDArray[Any]) -> NDArray[Any]:
    return np.hstack([points, np.zeros_like(points)]) if points.shape[1] == 1 else points


def _annotate(
    ax: Axes, model: "ShaRP", points: NDArray[Any], predicted: Labels, outlines: bool
) -> None:
    shapes = model.shapes_
    style: dict[str, Any] = {
        "ha": "center",
        "va": "center",
        "fontsize": np.clip(45 / np.sqrt(len(shapes)), 5, 11),
        "fontweight": "bold",
        "path_effects": [patheffects.withStroke(linewidth=2.5, foreground="white")],
        "parse_math": False,
    }
    middles = pd.DataFrame(_padded(points)).groupby(predicted.codes.numpy()).median()
    # A found cluster's bare number would pass for one of the labels in the legend.
    prefix = "cluster " if model.holdout_accuracy_ is None else ""
    for cluster, *middle in middles.itertuples():
        arguments: list[Any] = [*middle, prefix + _shortened(model.classes_[cluster])]
        ax.text(*arguments, **style)
    if outlines and points.shape[1] == 2:
        for shape in shapes.values():
            ax.fill(*shape.outline.T, fill=False, edgecolor="0.4", linewidth=0.6)


def _legend(ax: Axes, entries: dict[Any, Any]) -> None:
    dots = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in entries.values()]
    names = [_shortened(name) for name in entries]
    legend = ax.legend(dots, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)


def _caption(ax: Axes, model: "ShaRP", shown: int, total: int) -> None:
    notes = []
    if model.holdout_accuracy_ is not None:
        notes.append(
            f"Shapes hold predicted classes ({model.holdout_accuracy_:.0%} right held out)"
        )
    if shown < total:
        notes.append(f"Showing {shown:,} of {total:,} rows")
    ax.annotate(
        ". ".join(notes), (0.5, 0), xycoords="axes fraction", ha="center", va="top", color="0.35"
    ).set_fontsize(8)


def _shortened(label: Any) -> str:
    text = str(label)
    return text if len(text) <= MAX_NAME else text[: MAX_NAME - 1] + "…"
