"""Figures of what the inverse projection puts at each place of the plot."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import NDArray

from sharp.arranging.outline import Outline
from sharp.data.images import image_shape_for
from sharp.data.rows import chunks
from sharp.describe.columns import as_series
from sharp.errors import counted
from sharp.files.recipe import Recipe
from sharp.methods.placement import Placement
from sharp.plotting.canvas import frame, new_axes
from sharp.plotting.captions import quoted
from sharp.plotting.colours import Colouring, class_colours, colouring
from sharp.plotting.dots import add_dots, dot_widths, shown_rows
from sharp.plotting.drawing import add_outlines
from sharp.plotting.keys import add_caption, add_legend
from sharp.plotting.scene import scene_of

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

MAX_RESOLUTION = 2000
MAX_MOSAIC_PIXELS = 2**25
CHECKED_ROWS = 5000
LISTED_CLASSES = 5
FADED = 0.3
"""How strongly a place outside every shape is drawn: no data is there to bear it out."""


def plot_decisions(
    model: "ShaRP",
    classifier: Any,
    X: Any = None,
    y: Any = None,
    *,
    resolution: int = 200,
    ax: Axes | None = None,
) -> Axes:
    """Colour each place of the plot by the class that `classifier` gives to the row there.

    `classifier` is any fitted scikit-learn classifier of the model's columns. The colour is paler
    where it is less sure. With X, the rows are drawn too, and the caption says how often the map
    agrees with the classifier on them, by class. With y, those that it gets wrong are crossed.
    `resolution` is the number of pixels along the longer side.
    """
    if not hasattr(classifier, "predict"):
        raise ValueError(f"{classifier!r} isn't a classifier: it has no predict method.")
    placed = None if X is None else model.place(X)
    ax = _framed(model, ax, None if placed is None else placed.points)
    grid, extent = _grid(ax, resolution, MAX_RESOLUTION, "resolution")
    places = grid.reshape(-1, 2)
    predicted, sureness = _decisions(model, classifier, places)
    classes = np.asarray(getattr(classifier, "classes_", np.unique(predicted))).tolist()
    entries = class_colours(model, classes)
    pixels = np.array(list(entries.values()))[pd.Index(classes).get_indexer(predicted)]
    pixels[:, 3] = (0.1 + 0.5 * sureness) * np.where(_inside(model, places), 1, 2 * FADED)
    ax.imshow(pixels.reshape(*grid.shape[:2], 4), extent=extent, interpolation="nearest")
    add_outlines(ax, [shape.outline for shape in model.shapes_.values()])
    notes = ["The classifier's class for the inverse projection; paler where it is less sure."]
    if placed is not None:
        notes += _add_rows(ax, model, classifier, X, y, placed, entries)
    add_legend(ax, entries)
    add_caption(ax, notes)
    return ax


def _add_rows(
    ax: Axes,
    model: "ShaRP",
    classifier: Any,
    X: Any,
    y: Any,
    placed: Placement,
    entries: dict[Any, Any],
) -> Iterator[str]:
    """Draws the rows, and yields what they tell of the map and of the classifier."""
    scene, verdicts = scene_of(model, placed), np.asarray(classifier.predict(X))
    shown = shown_rows(scene.clusters, np.zeros(len(verdicts), bool))
    colours = colouring(model, X, y, placed, None)
    comparable = y is not None and colours.entries.keys() - {"no label"} <= entries.keys()
    if y is None or comparable:
        colours = _alike(entries, verdicts if y is None else y, colours)
    widths = 0.7 * dot_widths(ax, scene, shown)
    add_dots(ax, placed.points, shown, colours, s=widths**2, edgecolors="black", linewidths=0.15)

    # Each class has its share of the checks, so that a rare one is measured too.
    ranks = pd.Series(shown).groupby(verdicts[shown]).cumcount().to_numpy()
    checked = shown[ranks < max(CHECKED_ROWS // len(entries), 1)]
    agrees = _decisions(model, classifier, placed.points[checked])[0] == verdicts[checked]
    by_class = pd.Series(agrees).groupby(verdicts[checked]).mean().sort_values(kind="stable")
    overall = (by_class * pd.Series(verdicts).value_counts(normalize=True)).sum()
    each = ", ".join(f"{quoted(name)} {it:.0%}" for name, it in by_class[:LISTED_CLASSES].items())
    which = "lowest by class" if len(by_class) > LISTED_CLASSES else "by class"
    yield f"The map agrees with it at {overall:.0%} of {len(verdicts):,} rows; {which}: {each}."
    if comparable:
        labels = as_series(y, len(verdicts), "y").astype(object)
        wrong = (labels.isin([*entries]) & (labels != verdicts)).to_numpy()
        style: dict[str, Any] = {"marker": "x", "c": "black", "linewidths": 0.5, "gid": "wrong"}
        style["s"] = widths[wrong[shown]] ** 2 + 2
        ax.scatter(*placed.points[shown[wrong[shown]]].T, **style)
        yield f"Crossed: {counted(int(wrong.sum()), 'row')} that it gets wrong."


def _alike(entries: dict[Any, Any], labels: Any, colours: Colouring) -> Colouring:
    """The rows in the map's own colours, which go by the classifier's classes."""
    places = pd.Index(list(entries)).get_indexer(np.asarray(labels, dtype=object).ravel())
    if colours.norm is not None:
        return colours
    own = np.array(list(entries.values()))[places]
    return Colouring(np.where(places[:, None] >= 0, own, colours.values))


def _decisions(
    model: "ShaRP", classifier: Any, places: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The class at each place, and its probability scaled so that 0 is a toss-up."""
    names = getattr(classifier, "feature_names_in_", None)
    own = getattr(model, "feature_names_in_", names)

    def decide(rows: Any) -> tuple[NDArray[Any], NDArray[np.float64]]:
        table = (
            rows
            if isinstance(rows, pd.DataFrame) or names is None
            else pd.DataFrame(rows, columns=own)
        )
        table = table if names is None else table[names]
        predicted = np.asarray(classifier.predict(table))
        if not hasattr(classifier, "predict_proba"):
            return predicted, np.ones(len(rows))
        chances = np.asarray(classifier.predict_proba(table))
        even = 1 / max(chances.shape[1], 2)
        return predicted, ((chances.max(1) - even) / (1 - even)).clip(0, 1)

    parts = _each_inverse(model, places, decide)
    return np.concatenate([p for p, _ in parts]), np.concatenate([s for _, s in parts])


def _each_inverse(model: "ShaRP", places: NDArray[Any], use: Callable[[Any], Any]) -> list[Any]:
    return [use(model.inverse_transform(part)) for part in chunks(places, model.n_features_in_)]


def plot_reconstructions(
    model: "ShaRP",
    image_shape: tuple[int, ...] | None = None,
    *,
    tiles: int = 24,
    cmap: str = "gray_r",
    ax: Axes | None = None,
) -> Axes:
    """Tile the plot with the image that the inverse projection gives at each place.

    `image_shape` is (height, width), or (height, width, 3) for colour. By default, it is that of
    the file that the model was fitted on, or else a square. `tiles` counts along the longer side.
    """
    width = model.n_features_in_
    square = (math.isqrt(width),) * 2
    shape = image_shape_for(width, image_shape or Recipe.of(model).item_shape or square)
    ax = _framed(model, ax, None)
    grid, extent = _grid(ax, tiles, math.isqrt(MAX_MOSAIC_PIXELS) // max(shape), "tiles")
    places = grid.reshape(-1, 2)
    images, inside = model.inverse_transform(places), _inside(model, places)
    low, high = np.quantile(images, [0.02, 0.995])
    images = ((images - low) / (high - low or 1)).clip(0, 1).reshape(len(places), *shape)

    colours = colormaps[cmap](images, bytes=True)[..., :3] if len(shape) == 2 else 255 * images
    strength = np.broadcast_to(np.where(inside, 255, 255 * FADED)[:, None, None], images.shape[:3])
    pixels = np.concatenate([colours, strength[..., None]], axis=3).astype(np.uint8)
    # Each image goes in the middle of a clear square, which keeps its proportions.
    side = max(shape[:2]) + 2 * math.ceil(max(shape[:2]) / 20)
    margins = [((side - each) // 2, (side - each + 1) // 2) for each in shape[:2]]
    squares = np.pad(pixels, [(0, 0), *margins, (0, 0)]).reshape(*grid.shape[:2], side, side, 4)
    ax.imshow(squares.swapaxes(1, 2).reshape(len(grid) * side, -1, 4), extent=extent)
    add_outlines(ax, [shape.outline for shape in model.shapes_.values()])
    add_caption(ax, ["The inverse projection at each place; faded outside the shapes."])
    return ax


def _framed(model: "ShaRP", ax: Axes | None, points: NDArray[Any] | None) -> Axes:
    edges = [shape.outline for shape in model.shapes_.values()]
    if edges[0].shape[1] != 2:
        raise ValueError("This figure needs a model with n_components=2.")
    ax = ax or new_axes(2, len(edges))
    frame(ax, np.vstack(edges if points is None else [*edges, points]))
    return ax


def _grid(ax: Axes, count: int, limit: int, name: str) -> tuple[NDArray[np.float64], Any]:
    """The middles of square cells that cover the view, top row first, and their extent."""
    if not isinstance(count, int | np.integer) or not 2 <= count <= limit:
        raise ValueError(f"{name} must be a whole number from 2 to {limit}, not {count!r}.")
    limits = np.array([ax.get_xlim(), ax.get_ylim()])
    step = np.ptp(limits, axis=1).max() / count
    counts = np.ceil(np.ptp(limits, axis=1) / step - 1e-9)
    left, bottom = limits.mean(1) - counts * step / 2
    right, top = limits.mean(1) + counts * step / 2
    ax.set(xlim=(left, right), ylim=(bottom, top))
    across, down = (step * (np.arange(each) + 0.5) for each in counts)
    return np.stack(np.meshgrid(left + across, top - down), -1), (left, right, bottom, top)


def _inside(model: "ShaRP", places: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Unless the model is fully shaped, its rows aren't confined to the shapes."""
    inside = np.full(len(places), model.shape_strength < 1)
    for shape in model.shapes_.values():
        near = ((places >= shape.outline.min(0)) & (places <= shape.outline.max(0))).all(1)
        if (near := near & ~inside).any():
            inside[near] = Outline.of(shape).contains(places[near])
    return inside
