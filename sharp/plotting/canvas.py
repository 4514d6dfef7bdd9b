"""The axes that a figure is drawn on, and the file that it is saved to."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.spatial.distance import pdist

DPI = 300
MARGIN = 0.055
FEW_CLUSTERS = 40


def new_axes(dims: int, clusters: int, figure: Figure | None = None) -> Axes:
    """On pyplot's next figure unless one is given. It grows to leave room for many names."""
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    side = 6.5 * np.clip(clusters / FEW_CLUSTERS, 1, 16) ** 0.4
    figure.set_size_inches(side + 1.5, side if dims > 1 else 2.5)
    figure.set_layout_engine("compressed" if dims < 3 else "constrained")
    return figure.add_subplot(projection="3d" if dims == 3 else None)


def frame(ax: Axes, points: NDArray[Any]) -> None:
    """Fits the view to the points, with one scale on every axis."""
    low, high = points.min(0), points.max(0)
    reach = float((high - low).max()) or 1.0
    pad = np.maximum(MARGIN * reach, (0.2 * reach - (high - low)) / 2)
    limits = zip(("xlim", "ylim", "zlim"), zip(low - pad, high + pad, strict=True), strict=False)
    ax.set(**dict(limits))
    ax.set_aspect("equal")
    if ax.name == "3d":  # the panes are the only cue of depth
        ax.set(xticklabels=[], yticklabels=[], zticklabels=[])
        ax.tick_params(color="none")
    else:
        ax.set_axis_off()


def turn(ax: Any, centres: NDArray[np.float64]) -> None:
    """Chooses the 3-D view in which the clusters hide each other least, unless one was chosen."""
    if (ax.elev, ax.azim) != (30, -60) or len(centres) < 2:
        return
    views = list(product(range(10, 51, 8), range(-175, 180, 10)))
    up, around = np.radians(views).T
    sights = np.column_stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    crowding = [
        (1 / (pdist(centres - np.outer(centres @ sight, sight), "sqeuclidean") + 1e-9)).sum()
        for sight in sights
    ]
    ax.view_init(*views[int(np.argmin(crowding))])


def settle(ax: Axes) -> None:
    """Gives the axes their final size, now that what surrounds them is known."""
    page = ax.figure.figure
    if (engine := page.get_layout_engine()) is not None:
        engine.execute(page)


def points_per_unit(ax: Axes) -> float:
    """Typographic points for one unit of the plot."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    spans = np.array([np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim())])
    return float((np.array(box.size) * 72 / ax.figure.dpi / spans).min())


def save(figure: Figure, path: Path, dpi: int = DPI) -> None:
    """With text as text, which journals ask for, and the same bytes for the same figure."""
    undated = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}.get(path.suffix.lower())
    with rc_context({"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "sharp"}):
        figure.savefig(path, dpi=dpi, bbox_inches="tight", metadata=undated)
