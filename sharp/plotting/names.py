"""Names for the clusters, placed where they hide the least."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from numpy.typing import NDArray

from sharp.plotting.canvas import points_per_unit
from sharp.plotting.lettering import plain_text
from sharp.plotting.structure import Points

LINE = 16
PROBES = 150
DENSE_ROWS = 500
"""In a cluster this large, no single dot is missed under a name."""
CROWDED = 40
"""Among more clusters than this, a name beside one could be taken for its neighbour's."""
ANGLES = np.radians([90, 270, 0, 180, 60, 120, 240, 300, 30, 150, 210, 330])
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
GAPS = np.array([0.5, 1.4, 2.7, 4.2])
"""Between a cluster and a name beside it, in units of the font's size."""


def name_clusters(
    ax: Axes, names: Sequence[str], clusters: Sequence[Points], lines: Sequence[Points]
) -> None:
    """`clusters` holds each one's points, in random order. `lines` are better left uncovered."""
    scale = points_per_unit(ax)
    view = scale * np.array([ax.get_xlim(), ax.get_ylim()]).T
    texts = [textwrap.fill(name, LINE, break_long_words=len(name) > 2 * LINE) for name in names]
    letters = np.array([_extent(text) for text in texts]) + 0.3
    size = float(np.clip(0.27 * np.ptp(view, axis=0).max() / np.sqrt(letters.prod(1).sum()), 5, 10))
    style = plain_text(ha="center", va="center", fontsize=size, zorder=1000, in_layout=False)
    style["bbox"] = {"boxstyle": "round,pad=0.12", "fc": "white", "ec": "none", "alpha": 0.7}
    if ax.name == "3d":
        for text, points in zip(texts, clusters, strict=True):
            arguments: list[Any] = [*np.median(points, axis=0), text]
            ax.text(*arguments, **style)
        return
    room = _Room(
        [scale * points for points in clusters], [scale * line for line in lines], view, size
    )
    # A small cluster has no room to spare, so it chooses first.
    order = np.argsort([len(points) for points in clusters], kind="stable")
    places = {index: room.claim(index, size * letters[index]) for index in order}
    for index, text in enumerate(texts):
        x, y = places[index] / scale
        ax.text(x, y, text, **style)
    if room.leaders:
        ends = [each / scale for each in room.leaders]
        ax.add_collection(LineCollection(ends, colors="0.15", linewidths=0.5), autolim=False)


def _extent(text: str) -> tuple[float, float]:
    """Across and down, in units of the font's size."""
    font, rows = FontProperties(family=plain_text()["family"], size=10), text.split("\n")
    widths = [text_to_path.get_text_width_height_descent(row, font, False)[0] for row in rows]
    return max(widths) / 10, 1.2 * len(rows)


class _Room:
    """The dots and the names so far, in typographic points."""

    def __init__(
        self, clusters: list[Points], lines: list[Points], view: Points, size: float
    ) -> None:
        self.clusters, self.view, self.size = clusters, view, size
        probes = [points[:PROBES] for points in clusters + lines]
        self.dots = np.vstack(probes)
        self.owners = np.repeat(np.arange(len(probes)), [len(each) for each in probes])
        self.solid = self.owners < len(clusters)
        self.shares = np.where(self.solid, 1, 0.1) / np.bincount(self.owners)[self.owners]
        self.places, self.boxes = np.empty((0, 2)), np.empty((0, 2))
        self.leaders: list[NDArray[np.float64]] = []

    def claim(self, index: int, box: NDArray[np.float64]) -> NDArray[np.float64]:
        """The middle of the name. If it isn't plain whose it is, a line leads to the cluster."""
        own = self.clusters[index]
        middle = np.median(own, axis=0)
        reach = np.quantile((own[:2000] - middle) @ DIRECTIONS.T, 0.998, axis=0)
        distances = reach + np.abs(DIRECTIONS) @ box / 2 + self.size * GAPS[:, None]
        places = np.vstack([middle, (middle + distances[..., None] * DIRECTIONS).reshape(-1, 2)])

        near = (np.abs(self.dots - middle) < distances.max() + box.max() + self.size).all(1)
        outside = (np.abs(places[:, None] - self.dots[near]) - box / 2).clip(min=0)
        clearance, foreign = np.linalg.norm(outside, axis=2), self.owners[near] != index
        hidden = (clearance < 0.35 * self.size) @ (self.shares[near] * (1 + 3 * foreign))
        adrift = clearance[:, ~foreign].min(1, initial=4 * self.size) / self.size
        confusing = (
            clearance[:, foreign & self.solid[near]] < self.size * (1 + adrift[:, None])
        ).any(1)
        overlaps = ((self.boxes + box) / 2 - np.abs(places[:, None] - self.places)).clip(min=0)
        beyond = np.maximum(self.view[0] - places + box / 2, places + box / 2 - self.view[1])
        costs = (
            hidden + 0.1 * adrift.clip(min=0.9) + 0.05 * confusing + 0.001 * np.arange(len(places))
        )
        costs += 10 * overlaps.prod(2).sum(1) / box.prod()
        costs += 0.3 * (beyond - 0.5 * self.size).clip(min=0).sum(1) / self.size
        costs[0] += -1 if len(self.clusters) > CROWDED else -0.1 if len(own) >= DENSE_ROWS else 0.25
        best = costs.argmin()
        self.places = np.vstack([self.places, places[best]])
        self.boxes = np.vstack([self.boxes, box])
        if best and (adrift[best] > 0.9 or confusing[best]):
            dot = own[np.linalg.norm(own - places[best], axis=1).argmin()]
            edge = dot.clip(places[best] - box / 2, places[best] + box / 2)
            self.leaders.append(np.array([edge, dot]))
        return places[best]
