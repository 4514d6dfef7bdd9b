"""The figure of a fitted model."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sharp.arranging.arrangement import Arrangement, Order, is_banded
from sharp.arranging.request import arranged, order_of
from sharp.describe.columns import as_read, as_series, column_of, is_key, row_values
from sharp.describe.naming import names_by_label
from sharp.describe.variables import Variables, variables_of
from sharp.errors import unknown
from sharp.files.recipe import Recipe
from sharp.methods.placement import Placement
from sharp.plotting import captions, charts
from sharp.plotting.colours import Colouring, colouring
from sharp.plotting.mosaic import checked_images
from sharp.plotting.page import draw_panels, new_panels, with_spread
from sharp.plotting.scene import Scene, rearranged, scene_of
from sharp.plotting.style import Style

if TYPE_CHECKING:
    from sharp.estimator import ShaRP


def plot(
    model: "ShaRP",
    X: Any,
    y: Any = None,
    *,
    color: Any = None,
    palette: Any = None,
    across: Any = None,
    up: Any = None,
    outward: Any = None,
    corners: Any = None,
    grid: bool = False,
    images: Any = None,
    arrows: bool = False,
    names: bool | str | Mapping[Any, Any] = True,
    counts: bool = False,
    ids: Any = None,
    about: Any = None,
    marks: bool | Collection[str] = True,
    outlines: bool = False,
    legend: bool = True,
    caption: bool = True,
    title: str | None = None,
    size: Any = None,
    spread: bool | None = None,
    ax: Any = None,
) -> Any:
    """Draw the rows of X in their shapes, and return the `Axes`; for panels, an array of them.

    A shape is named after the class that the model puts there, so a row whose label disagrees
    shows as a point of another colour. Clusters that are joined in the data are bridged, a
    well-separated part of a cluster is enclosed, and rows unlike the training data are ringed.

    Parameters
    ----------
    y : array or str, optional
        The labels, or the name of their column. Rows without one are grey.
    color : str, int, array or list, optional
        "label", "cluster", "confidence", "doubt", "novelty", "trustworthiness" or "density"; a
        column, by name or number; or a class or number for each row. A list of several gives a
        panel for each. By default `y`, or else the cluster.
    palette : str, list or dict, optional
        The name of a matplotlib colormap, a list of colours, or colours by class.
    across, up, outward, corners, grid
        Order the inside of each shape, as in `sharp.arrange`, and mark that order.
    images : array, list, tuple or True, optional
        Draws a mosaic. An image or a file for each row; or, if the rows of X are images, their
        shape, or True for squares.
    arrows : bool
        Whether to show the features that rise across each shape.
    names : bool, dict or "auto"
        Whether to name the clusters; their names; or "auto" for those of `sharp.name_clusters`.
    counts : bool
        Whether each name is followed by its cluster's number of rows.
    ids : str, array or True, optional
        Names for single rows: a column, a text or None for each row, or True for X's index.
    about : optional
        A frame, texts or an AnnData with an entry for each row. Names and arrows then speak of it
        in place of X, and its columns can be named wherever those of X can.
    marks : bool or list
        Whether to draw the marks, or which of "bridges", "parts" and "rings".
    outlines, legend, caption : bool
        Whether to draw the shapes' edges, the key to the colours, and the caption.
    size : "slide", "page", "column" or (width, height), optional
        A 16:9 slide, a journal's page or column, or inches.
    spread : bool, optional
        Whether the shapes are moved, each as a whole, to fill the page. By default they are if
        `size` is given, or if a new figure has more names than would fit between them.
    ax : Axes, optional
        Where to draw, with one for each panel; it must be 3-D for a 3-D model. By default, a new
        pyplot figure.
    """
    style = Style(outlines, names is not False, marks, legend, caption, title, size)
    placed = model.place(X)
    if isinstance(y, str):
        y = row_values(model, X, None, placed, y, "column", about)
    images = None if images is False else images
    grid = grid or images is not None
    order = order_of(model, X, y, placed, across, up, outward, corners, grid, about)
    colourings = colourings_of(model, X, y, placed, color, order, palette, about)
    classes = [str(name) for each in colourings for name in each.entries]
    if isinstance(palette, Mapping) and palette and not set(map(str, palette)) & set(classes):
        raise ValueError(
            unknown("class", next(iter(palette)), classes) + " It is a key of palette."
        )
    found = arranged(model, X, placed, order)
    scene = compose(
        model, X, y, placed, found, colourings, images, arrows, names, counts, ids, about
    )
    style = with_spread(
        style, scene, spread if ax is None else spread or (size is not None and spread is None)
    )
    panels = new_panels(scene, colourings, style) if ax is None else [*np.ravel(ax)]
    if len(panels) != len(colourings):
        raise ValueError(f"ax must hold {len(colourings)} Axes, one for each colouring.")
    draw_panels(panels, scene, colourings, style)
    return np.array(panels) if _lists_panels(color, len(placed.points)) else panels[0]


def colourings_of(
    model: "ShaRP",
    X: Any,
    y: Any,
    placed: Placement,
    color: Any,
    order: Order,
    palette: Any = None,
    about: Any = None,
) -> list[Colouring]:
    """Bands are coloured by their levels, unless the labels say more than the shapes do."""
    if color is None and (y is None or model.holdout_accuracy_ is not None):
        color = next((it for it in order.axes.values() if is_banded(it)), None)
        color = None if color is None else color.rename(color.name or "value")
    each = color if _lists_panels(color, len(placed.points)) else [color]
    return [colouring(model, X, y, placed, it, palette, about) for it in each]


def compose(
    model: "ShaRP",
    X: Any,
    y: Any,
    placed: Placement,
    found: Arrangement | None,
    colourings: list[Colouring],
    images: Any = None,
    arrows: bool = False,
    names: Any = True,
    counts: bool = False,
    ids: Any = None,
    about: Any = None,
) -> Scene:
    count = len(placed.points)

    @cache
    def variables() -> Variables:
        return variables_of(as_read(model, X) if about is None else about, count)

    if isinstance(names, str):
        if names != "auto":
            raise ValueError(unknown("names", names, [True, False, "auto"]))
        names = names_by_label(placed.labels, variables(), model.noise_label_)
    notes = [*captions.membership_notes(model, placed, y)]
    notes += captions.feature_notes(model, [it.title for it in colourings])
    given = None if isinstance(names, bool | np.bool_) else names
    scene = scene_of(model, placed, given, counts=counts, ids=_ids(X, about, ids, count))
    if images is not None:
        images = checked_images(images, X, count, Recipe.of(model).item_shape)
        scene = replace(scene, images=images)
    if found is not None and found.order:
        scene = rearranged(scene, model, found, variables() if found.order.archetypes else None)
        notes += captions.order_notes(found)
    if placed.points.shape[1] != 2 and (
        arrows or (ids is not None and placed.points.shape[1] == 3)
    ):
        raise ValueError(f"{'arrows' if arrows else 'ids'} need a plot with n_components=2.")
    return replace(scene, notes=notes, arrows=charts.arrows(scene, variables()) if arrows else ())


def _lists_panels(color: Any, count: int) -> bool:
    """A list as long as the table holds a value for each row."""
    return (
        isinstance(color, list | tuple)
        and 0 < len(color) != count
        and (len(color) < count / 2 or all(isinstance(it, str) or not is_key(it) for it in color))
    )


def _ids(X: Any, about: Any, ids: Any, count: int) -> list[str | None] | None:
    if ids is None or ids is False:
        return None
    if ids is True:
        ids = getattr(X, "obs_names", X.index if isinstance(X, pd.DataFrame) else np.arange(count))
    elif is_key(ids):
        found = [it for table in (X, about) if (it := column_of(table, ids)) is not None]
        if not found:
            raise ValueError(unknown("ids column", ids, getattr(X, "columns", ())))
        ids = found[0]
    return [
        None if pd.isna(it) else str(it) for it in as_series(ids, count, "ids").convert_dtypes()
    ]
