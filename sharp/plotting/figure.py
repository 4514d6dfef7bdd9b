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

from sharp.methods.placement import Placement
from sharp.novelty import novelty_limit
from sharp.plotting.canvas import frame, new_axes, points_per_unit, settle, turn
from sharp.plotting.colours import GREY, Colouring, colouring
from sharp.plotting.lettering import add_caption, add_key, shortened
from sharp.plotting.names import name_clusters
from sharp.plotting.structure import add_links, add_parts, strongest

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
    shows as a point of another colour. Clusters that are joined in the data are bridged, a
    well-separated part of a cluster is enclosed, and rows unlike the training data are ringed.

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
    placed = model.place(X)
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
    caption: bool = True,
    total: int | None = None,
) -> list[str]:
    """Returns the caption's sentences. `total` counts the rows that these are a sample of."""
    if (ax.name == "3d") != (placed.points.shape[1] == 3):
        raise ValueError("`ax` must have projection='3d' exactly when n_components is 3.")
    points = _padded(placed.points)
    edges = [_padded(shape.outline) for shape in model.shapes_.values()]
    # The whole model is framed, so that figures of different rows can be laid side by side.
    frame(ax, np.vstack([points.min(0), points.max(0), *(edges if model.shape_strength else [])]))
    if ax.name == "3d":
        turn(ax, np.array([shape.centre for shape in model.shapes_.values()]))
    codes, labels = pd.factorize(placed.labels, sort=True)
    novel = placed.novelty > novelty_limit(placed.novelty)
    shown = shown_rows(codes, novel)
    noise = np.array([label == model.noise_label_ for label in labels.tolist()])
    shown = shown[np.argsort(~noise[codes[shown]], kind="stable")]  # noise goes underneath
    sizes = dot_sizes(ax, codes[shown])
    dots = add_dots(ax, points, shown, sizes, colours)
    drawn = points[shown]
    _add_rings(ax, drawn[novel[shown]], sizes[novel[shown]])
    if outlines:
        add_outlines(ax, model)

    groups = pd.Series(shown).groupby(codes[shown])
    members = {labels[code]: rows.to_numpy() for code, rows in groups if not noise[code]}
    clusters = {label: points[rows] for label, rows in members.items()}
    links = {pair: each for pair, each in model.links_.items() if clusters.keys() >= set(pair)}
    bridges = add_links(ax, strongest(links), clusters)
    parts = sum(add_parts(ax, points[rows], placed.parts[rows], drawn) for rows in members.values())

    if legend:
        add_key(ax, dots, colours)
    marks = _mark_notes(ax, len(bridges), len(links), parts)
    notes = [*_membership_notes(model), *marks, *_row_notes(novel[shown], total or len(novel))]
    if caption:
        add_caption(ax, notes)
    if names and clusters:
        settle(ax)
        # A found cluster's bare number would pass for one of the labels in the legend.
        prefix = "cluster " if model.holdout_accuracy_ is None else ""
        texts = [prefix + shortened(label) for label in clusters]
        name_clusters(ax, texts, list(clusters.values()), bridges)
    return notes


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


def _add_rings(ax: Axes, points: NDArray[Any], sizes: NDArray[np.float64]) -> None:
    if len(points):
        across = np.sqrt(sizes)
        style: dict[str, Any] = {"s": (1.3 * across + 1.5) ** 2, "fc": "none", "ec": "black"}
        style |= {"lw": np.clip(across / 5, 0.25, 0.7), "gid": "novel"}
        ax.scatter(*points.T, rasterized=len(points) > MAX_VECTOR_POINTS, **style)


def _padded(points: NDArray[Any]) -> NDArray[Any]:
    return np.hstack([points, np.zeros_like(points)]) if points.shape[1] == 1 else points


def _membership_notes(model: "ShaRP") -> Iterator[str]:
    accuracy = model.holdout_accuracy_
    if model.membership == "given":
        held = "" if accuracy is None else f" ({accuracy:.0%} of held-out rows are predicted right)"
        yield f"Membership was given rather than learned{held}."
    elif accuracy is not None:
        yield f"Shapes hold predicted classes ({accuracy:.0%} right held out)."


def _mark_notes(ax: Axes, bridges: int, links: int, parts: int) -> Iterator[str]:
    if bridges:
        some = f" (the strongest {bridges} of {links})" * (bridges < links)
        yield f"Grey bridges: clusters that are joined in the data{some}."
    if parts:
        yield f"{'Crossed' if ax.name == '3d' else 'Dashed'}: a well-separated part of a cluster."


def _row_notes(novel: NDArray[np.bool_], total: int) -> Iterator[str]:
    if count := int(novel.sum()):
        yield f"Ringed: {count:,} row{'s' * (count > 1)} unlike the training data."
    if len(novel) < total:
        yield f"Showing {len(novel):,} of {total:,} rows."
