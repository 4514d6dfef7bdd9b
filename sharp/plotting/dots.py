"""The rows: a dot for each, and a disc with its mix of colours for rows that coincide."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform
from numpy.typing import NDArray

from sharp.arranging.outline import Outline
from sharp.plotting.canvas import points_per_unit
from sharp.plotting.colours import Colouring
from sharp.plotting.lettering import extent, plain_text
from sharp.plotting.scene import Scene
from sharp.plotting.structure import Points

MAX_POINTS = 100_000
ALWAYS_SHOWN = 100
"""The rows of each cluster that stay in a view of part of the rows."""
MAX_VECTOR_POINTS = 10_000
INK = 0.2
"""Without shapes, the dots' total size as a share of the plot's area."""
FADED = 0.15
NUMBERED_SHARE = 0.004
"""Coinciding rows get their number written if they are this share of all. With less, a large
table's chance pairs would hide its dots."""
LARGEST_DISC = 22


class Stacks(NamedTuple):
    """The places that several rows share. `of_row` is each row's place among them, or −1."""

    points: Points
    counts: NDArray[np.intp]
    of_row: NDArray[np.intp]

    @classmethod
    def of(cls, points: Points) -> Stacks:
        cells = (points - points.min(0)) / (np.ptp(points, axis=0).max() or 1) * 2e4
        codes = pd.factorize(cells.round() @ 2.0 ** (15 * np.arange(points.shape[1])))[0]
        _, first, counts = np.unique(codes, return_index=True, return_counts=True)
        numbers = np.where(counts > 1, np.cumsum(counts > 1) - 1, -1)
        return cls(points[first[counts > 1]], counts[counts > 1], numbers[codes])

    @property
    def numbered(self) -> NDArray[np.bool_]:
        return self.counts >= NUMBERED_SHARE * len(self.of_row)


def shown_rows(codes: NDArray[np.intp], novel: NDArray[np.bool_]) -> NDArray[np.intp]:
    """In random order, so that no class is painted over another. A sample keeps what is rare."""
    order = np.random.default_rng(0).permutation(len(codes))
    if len(codes) <= MAX_POINTS:
        return order
    groups = np.where(novel, -1, codes)[order]
    rare = pd.Series(groups).groupby(groups).cumcount().to_numpy() < ALWAYS_SHOWN
    return order[np.sort(np.argsort(~rare, kind="stable")[:MAX_POINTS])]


def dot_widths(ax: Axes, scene: Scene, shown: NDArray[np.intp]) -> NDArray[np.float64]:
    """In points. One width, but for the rows of a cluster too small to be seen at it."""
    scale, codes = points_per_unit(ax), scene.clusters[shown]
    if scene.cell is not None:
        return np.full(len(shown), 0.86 * scene.cell * scale)
    usual = (INK * np.ptp(ax.get_xlim()) * np.ptp(ax.get_ylim()) / len(shown)) ** 0.5
    counts, areas = np.bincount(codes, minlength=len(scene.names)), np.zeros(len(scene.names))
    if scene.points.shape[1] == 2 and np.ptp(scene.corners[:, 1]):
        areas[[*scene.outlines]] = [Outline.of(it).area for it in scene.outlines.values()]
    if areas.any():
        usual = max(0.82 * (areas.sum() / len(shown)) ** 0.5, usual / 2)
    if scene.guides:  # the rows are on a lattice, where dots can nearly touch
        own = 0.95 * np.sqrt(areas / counts.clip(min=1))[codes]
        return (scale * np.where(own > 0, own, usual).clip(max=1.3 * usual)).clip(0.7, 10)
    usual = np.clip(usual * scale, 0.7, 5.5)
    return np.maximum(usual, np.minimum(10 / counts[codes] ** 0.5, 2))


def add_dots(
    ax: Axes, points: Points, shown: NDArray[np.intp], colours: Colouring, **style: Any
) -> PathCollection:
    style = {"linewidths": 0, "rasterized": len(shown) > MAX_VECTOR_POINTS} | style
    if colours.norm is not None:
        style |= {"cmap": colours.cmap, "norm": colours.norm, "plotnonfinite": True}
    if colours.focus is not None:
        style["alpha"] = np.where(colours.focus[shown], 1, FADED)
    if ax.name == "3d":  # fading with depth would change the colours' meaning
        style["depthshade"] = False
    style["c"] = colours.values[shown]
    return ax.scatter(*points[shown].T, **style)


def add_rings(ax: Axes, points: Points, widths: NDArray[np.float64]) -> None:
    if len(points):
        style: dict[str, Any] = {"s": (1.2 * widths + 1.2) ** 2, "fc": "none", "ec": "black"}
        style |= {"lw": np.clip(widths / 6, 0.25, 0.7), "gid": "novel", "zorder": 3}
        ax.scatter(*points.T, rasterized=len(points) > MAX_VECTOR_POINTS, **style)


def add_stacks(ax: Axes, stacks: Stacks, colours: Colouring, dot: float) -> NDArray[np.float64]:
    """Each is a pie with the area of its rows' dots. Returns their radii, in points."""
    radii = np.minimum(dot / 2 * np.sqrt(stacks.counts), LARGEST_DISC)
    for index in np.flatnonzero(stacks.numbered):
        text = f"{stacks.counts[index]:,}"
        size = float(np.clip(0.55 * radii[index], 5.5, 9))
        hole = size * (extent(text)[0] / 2 + 0.25)
        radii[index] = max(radii[index], hole + 2)
        x, y = stacks.points[index]
        ax.scatter(x, y, s=(2 * hole) ** 2, c="white", lw=0, zorder=2.6)
        style = plain_text(size=size, ha="center", va="center_baseline", zorder=2.7, gid="stack")
        ax.text(x, y, text, in_layout=False, **style)

    rows = np.flatnonzero(stacks.of_row >= 0)
    paints = colours.rgba[rows]
    if colours.norm is not None:  # or each row would have a slice of its own
        paints = colours.cmap((colours.norm(colours.values[rows]) * 12).round() / 12)
    slices, counts = np.unique(np.c_[stacks.of_row[rows], paints], axis=0, return_counts=True)
    owners = slices[:, 0].astype(int)
    ends = (counts.cumsum() - (stacks.counts.cumsum() - stacks.counts)[owners]) / stacks.counts[
        owners
    ]
    turns = zip(90 - 360 * ends, 360 * counts / stacks.counts[owners], strict=True)
    paths = [Path.unit_circle() if it == 360 else Path.wedge(at, at + it) for at, it in turns]
    style = {"facecolors": slices[:, 1:], "linewidths": 0, "zorder": 2.5, "gid": "stack"}
    style |= {"offsets": stacks.points[owners], "offset_transform": ax.transData}
    pies = PathCollection(paths, radii[owners] ** 2, transform=IdentityTransform(), **style)
    pies.set_rasterized(len(paths) > MAX_VECTOR_POINTS)
    ax.add_collection(pies, autolim=False)
    return radii
