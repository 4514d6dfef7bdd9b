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

from sharp.errors import listing, unknown

DPI = 300
MARGIN = 0.055
SIZES = {"slide": (40 / 3, 7.5), "page": (7.2, 5.4), "column": (3.5, 4.2)}
"""In inches. Most journals have columns of 89 mm, on a page of 183 mm."""
AREA = 52
"""Of a figure with few names, in square inches."""
NARROW = 330
"""In points. A legend beside a narrower plot would take too much of it."""


def page_size(size: Any) -> tuple[float, float]:
    if isinstance(size, str):
        if size not in SIZES:
            raise ValueError(unknown("size", size, SIZES))
        return SIZES[size]
    sides = np.asarray(size)
    if (
        sides.shape != (2,)
        or sides.dtype.kind not in "iuf"
        or not ((sides >= 2) & (sides <= 50)).all()
    ):
        raise ValueError(
            f"size must be {listing(SIZES)}, or a width and a height from 2 to 50 inches, "
            f"not {size!r}."
        )
    return float(sides[0]), float(sides[1])


def natural_size(points: NDArray[Any], crowding: float = 1) -> tuple[float, float]:
    """In the plot's own proportions. `crowding` is how many times the usual area it needs."""
    area = AREA * np.clip(crowding, 1, 9)
    if points.shape[1] == 1:
        return 1.2 * area**0.5, 2.8
    spans = np.ptp(points, axis=0) + 1e-300
    aspect = np.clip(spans[0] / spans[1], 0.7, 2.2) if len(spans) == 2 else 1
    return (area * aspect) ** 0.5 + 0.8, (area / aspect) ** 0.5 + 0.3


def new_axes(dims: int, clusters: int, figure: Figure | None = None) -> Axes:
    """A square one, which grows with the number of clusters."""
    return new_grid(dims, natural_size(np.eye(dims), clusters / 40), figure)[0]


def new_grid(
    dims: int, size: tuple[float, float], figure: Figure | None = None, panels: int = 1
) -> list[Axes]:
    """On pyplot's next figure unless one is given."""
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    figure.set_size_inches(size)
    figure.set_layout_engine("constrained")
    rows, columns = panel_grid(panels, size[0] / size[1])
    kind = "3d" if dims == 3 else None
    return [figure.add_subplot(rows, columns, it + 1, projection=kind) for it in range(panels)]


def panel_grid(panels: int, aspect: float) -> tuple[int, int]:
    """The rows and columns that leave the largest square for each panel."""
    grids = [(-(-panels // columns), columns) for columns in range(1, panels + 1)]
    return max(grids, key=lambda grid: min(1 / grid[0], aspect / grid[1]))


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


def fill(ax: Axes, points: NDArray[Any], margins: NDArray[np.float64]) -> None:
    """The view takes all the room of the axes, with these margins in points on each side."""
    low, high, size = points.min(0), points.max(0), room(ax)
    spans = np.maximum(high - low, 1e-6 * (np.ptp(points) or 1e6))
    half = size / (np.maximum(size - 2 * margins, size / 2) / spans).min() / 2
    middle = (low + high) / 2
    ax.set(xlim=middle[0] + [-half[0], half[0]], ylim=middle[1] + [-half[1], half[1]])
    ax.set_aspect("equal")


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


def room(ax: Axes) -> NDArray[np.float64]:
    """The width and height that the axes may take, in typographic points."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return np.array(box.size) * 72 / ax.figure.dpi


def is_narrow(ax: Axes) -> bool:
    return bool(72 * ax.figure.figure.get_figwidth() < NARROW)


def points_per_unit(ax: Axes) -> float:
    """Typographic points for one unit of the plot."""
    return float((room(ax) / [np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim())]).min())


def save(figure: Figure, path: Path, dpi: int = DPI, trim: bool = True) -> None:
    """With text as text, which journals ask for, and the same bytes for the same figure."""
    undated = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}.get(path.suffix.lower())
    with rc_context({"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "sharp"}):
        figure.savefig(path, dpi=dpi, bbox_inches="tight" if trim else None, metadata=undated)
