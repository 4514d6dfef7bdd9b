"""The default figure."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from sharp.plotting.canvas import frame, new_axes, points_per_unit, settle, turn
from sharp.plotting.colours import GREY, Colouring, colouring
from sharp.plotting.lettering import add_caption, add_key, shortened
from sharp.plotting.names import name_clusters
from sharp.plotting.placement import Placement, novelty_limit, place

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

MAX_POINTS = 100_000
ALWAYS_SHOWN = 100
"""The rows of each cluster that stay in a view of part of the rows."""
MAX_VECTOR_POINTS = 10_000
INK = 0.2
"""The dots' total size, as a share of the plot's area."""


def plot(
    model: "ShaRP",
    X: Any,
    y: Any = None,
    *,
    color: Any = None,
    ax: Axes | None = None,
    outlines: bool = False,
    names: bool = True,
    legend: bool = True,
) -> Axes:
    """Draw the rows of X in their shapes.

    A shape is named after the class that the model puts there, so a row whose label disagrees
    shows as a point of another colour. Rows unlike the training data are ringed.

    Parameters
    ----------
    y : array, optional
        The labels. Rows without one are grey.
    color : str, int or array, optional
        "label", "cluster", "confidence", "novelty", "trustworthiness" or "density"; a column of X,
        by name or number; or a class or number for each row. By default `y`, or else the cluster.
    ax : Axes, optional
        Where to draw; it must be 3-D for a 3-D model. By default, a new pyplot figure.
    outlines, names, legend : bool
        Whether to draw the shapes' edges, the clusters' names, and the key to the colours.
    """
    placed = place(model, X)
    colours = colouring(model, X, y, placed, color)
    ax = ax or new_axes(placed.points.shape[1], len(model.shapes_))
    draw(ax, model, placed, colours, outlines=outlines, names=names, legend=legend)
    return ax


def draw(
    ax: Axes,
    model: "ShaRP",
    placed: Placement,
    colours: Colouring,
    *,
    outlines: bool = False,
    names: bool = True,
    legend: bool = True,
) -> None:
    if (ax.name == "3d") != (placed.points.shape[1] == 3):
        raise ValueError("`ax` must have projection='3d' exactly when n_components is 3.")
    points = _padded(placed.points)
    edges = [_padded(shape.outline) for shape in model.shapes_.values()]
    # The whole model is framed, so that figures of different rows can be laid side by side.
    frame(ax, np.vstack([points.min(0), points.max(0), *(edges if model.shape_strength else [])]))
    if ax.name == "3d":
        turn(ax, np.array([shape.centre for shape in model.shapes_.values()]))
    codes, clusters = pd.factorize(placed.labels, sort=True)
    novel = placed.novelty > novelty_limit(placed.novelty)
    shown = shown_rows(codes, novel)
    sizes = dot_sizes(ax, codes[shown])
    dots = add_dots(ax, points, shown, sizes, colours)
    if (ringed := novel[shown]).any():
        style: dict[str, Any] = {"fc": "none", "ec": "black", "rasterized": dots.get_rasterized()}
        diameters = np.sqrt(sizes[ringed])
        style |= {"s": (1.3 * diameters + 1.5) ** 2, "lw": np.clip(diameters / 5, 0.25, 0.7)}
        ax.scatter(*points[shown][ringed].T, **style)
    if outlines:
        add_outlines(ax, model)
    if legend:
        add_key(ax, dots, colours)
    add_caption(ax, list(_notes(model, novel, len(shown))))
    if names:
        settle(ax)
        add_names(ax, model, clusters, codes[shown], points[shown])


def shown_rows(codes: NDArray[np.intp], novel: NDArray[np.bool_]) -> NDArray[np.intp]:
    """In random order, so that no class is painted over another. A sample keeps what is rare."""
    order = np.random.default_rng(0).permutation(len(codes))
    if len(codes) <= MAX_POINTS:
        return order
    groups = np.where(novel, -1, codes)[order]
    rare = pd.Series(groups).groupby(groups).cumcount().to_numpy() < ALWAYS_SHOWN
    return order[np.sort(np.argsort(~rare, kind="stable")[:MAX_POINTS])]


def dot_sizes(ax: Axes, codes: NDArray[np.intp]) -> NDArray[np.float64]:
    """One size, but for the rows of a cluster too small to be seen at it."""
    area = points_per_unit(ax) ** 2 * np.ptp(ax.get_xlim()) * np.ptp(ax.get_ylim())
    usual = np.clip(INK * area / len(codes), 0.5, 28)
    return np.maximum(usual, np.minimum(100 / np.bincount(codes), 4))[codes]


def add_dots(
    ax: Axes,
    points: NDArray[Any],
    shown: NDArray[np.intp],
    sizes: NDArray[np.float64],
    colours: Colouring,
    **style: Any,
) -> PathCollection:
    style = {"linewidths": 0, "rasterized": len(shown) > MAX_VECTOR_POINTS} | style
    if colours.norm is not None:
        scale = colormaps["viridis"].with_extremes(bad=GREY)
        style |= {"cmap": scale, "norm": colours.norm, "plotnonfinite": True}
    if ax.name == "3d":  # fading with depth would change the colours' meaning
        style["depthshade"] = False
    style |= {"c": colours.values[shown], "s": sizes}
    return ax.scatter(*points[shown].T, **style)


def add_outlines(ax: Axes, model: "ShaRP") -> None:
    for shape in model.shapes_.values():
        if shape.outline.shape[1] == 2:
            ax.fill(*shape.outline.T, fill=False, edgecolor="0.35", linewidth=0.6)
        elif shape.outline.shape[1] == 3:
            faces = shape.outline[ConvexHull(shape.outline, qhull_options="QJ").simplices]
            ax.add_collection(Poly3DCollection(faces, facecolor="0.5", alpha=0.08), autolim=False)


def add_names(
    ax: Axes, model: "ShaRP", clusters: NDArray[Any], codes: NDArray[np.intp], points: NDArray[Any]
) -> None:
    groups = pd.Series(codes).groupby(codes).indices
    # A found cluster's bare number would pass for one of the labels in the legend.
    prefix = "cluster " if model.holdout_accuracy_ is None else ""
    names = [prefix + shortened(clusters[code]) for code in groups]
    name_clusters(ax, names, [points[rows] for rows in groups.values()])


def _padded(points: NDArray[Any]) -> NDArray[Any]:
    return np.hstack([points, np.zeros_like(points)]) if points.shape[1] == 1 else points


def _notes(model: "ShaRP", novel: NDArray[np.bool_], shown: int) -> Iterator[str]:
    if model.holdout_accuracy_ is not None:
        yield f"Shapes hold predicted classes ({model.holdout_accuracy_:.0%} right held out)."
    if count := int(novel.sum()):
        yield f"Ringed: {count:,} row{'s' * (count > 1)} unlike the training data."
    if shown < len(novel):
        yield f"Showing {shown:,} of {len(novel):,} rows."
