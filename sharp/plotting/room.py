"""The free room of a plot, in which texts are placed so that they hide nothing.

Libraries for this push texts apart, and some overlap remains. Here every place within reach is
tried on a raster, so a text either has a place of its own or is left out. Lengths are in points.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from matplotlib.path import Path
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt, maximum_filter

from sharp.plotting.structure import Points

CELLS = 700
"""Along the longer side at most. More fit texts more tightly, and take longer."""
SIDES = {(0, 1): 0.0, (0, -1): 0.3, (1, 0): 0.5, (-1, 0): 0.5}
"""What it costs to stand above, below, right or left of a thing, in units of the font's size."""

Mask = NDArray[np.bool_]


class Place(NamedTuple):
    """`box` says which of the boxes went there. A `leader` runs from it to its owner."""

    middle: Points
    box: int
    cost: float
    leader: Points | None


class Room:
    """`solid` cells have dots, `taken` ones have texts, and `worth` is the cost of covering one."""

    def __init__(self, view: Points) -> None:
        self.origin, self.step = view[0], max(np.ptp(view, axis=0).max() / CELLS, 1.0)
        shape = (np.ptp(view, axis=0) / self.step).astype(int) + 1
        self.solid, self.taken = np.zeros((2, *shape), bool)
        self.worth = np.zeros(shape, np.float32)

    def copy(self) -> Self:
        return copy.deepcopy(self)

    def cells(self, points: Points) -> NDArray[np.intp]:
        found = np.round((points - self.origin) / self.step).astype(np.intp)
        return found.clip(0, np.array(self.solid.shape) - 1)

    def discs(self, points: Points, radius: float) -> Points:
        """The middles of the cells that these discs cover."""
        reach = int(radius / self.step + 0.5)
        offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
        offsets = offsets[np.linalg.norm(offsets, axis=1) <= radius / self.step + 0.5]
        cells = (np.unique(self.cells(points) @ [1, 1j])[:, None] + offsets @ [1, 1j]).ravel()
        return self.origin + self.step * np.unique(cells).view(float).reshape(-1, 2)

    def inside(self, vertices: Points) -> Points:
        """The middles of the cells within a polygon."""
        (left, low), (right, high) = self.cells(np.array([vertices.min(0), vertices.max(0)]))
        grid = self.origin + self.step * np.mgrid[left : right + 1, low : high + 1].reshape(2, -1).T
        return grid[Path(vertices).contains_points(grid)]

    def mark(self, layer: Mask, points: Points) -> None:
        layer[*self.cells(points).T] = True

    def spare(self, points: Points, worth: float) -> None:
        self.worth[*self.cells(points).T] = worth

    def mark_line(self, layer: Mask, ends: Points) -> None:
        steps = int(np.linalg.norm(ends[-1] - ends[0]) / self.step) + 2
        self.mark(layer, np.linspace(ends[0], ends[-1], steps))

    def take(self, middle: Points, box: Points) -> None:
        self.taken[self._window(middle, box)] = True

    def is_free(self, middle: Points, box: Points, over_dots: bool = False) -> bool:
        end = self.origin + self.step * (np.array(self.solid.shape) - 1)
        within = (middle - box / 2 >= self.origin).all() and (middle + box / 2 <= end).all()
        window = self._window(middle, box)
        return bool(
            within and not self.taken[window].any() and (over_dots or not self.solid[window].any())
        )

    def find(
        self,
        own: Points,
        boxes: Sequence[Points],
        size: float,
        reach: float,
        home: Points | None = None,
    ) -> Place | None:
        """The best place for one of the boxes, of which the first is best, near the cells `own`.

        It is as near as can be to its `home`, or else squarely on one side of its owner.
        """
        low, high = own.min(0), own.max(0)
        window = self._window((low + high) / 2, high - low + 2 * (np.max(boxes, 0) + reach))
        start = np.array([it.start for it in window])
        mine = np.zeros_like(self.solid[window])
        mine[*(self.cells(own) - start).T] = True
        x, y = np.meshgrid(
            *(np.arange(it.start, it.stop) for it in window), indexing="ij", sparse=True
        )
        x, y = self.origin[0] + self.step * x, self.origin[1] + self.step * y
        best = None
        for index, box in enumerate(boxes):
            span = 2 * np.ceil(box / self.step / 2).astype(int) + 1
            blocked = maximum_filter(
                self.solid[window] | self.taken[window], span, mode="constant", cval=True
            )
            gap, other = (self._gaps(it, span) / size for it in (mine, self.solid[window] & ~mine))
            costs = gap + 1.5 * (gap + 0.7 - other).clip(min=0) + 0.25 * index
            costs += maximum_filter(self.worth[window], span)
            slots = {
                (low + high) @ [0.5, 0.5j] + ((high - low + box) * side) @ [0.5, 0.5j]: cost
                for side, cost in SIDES.items()
            }
            slots = slots if home is None else {complex(*home): 0.0}
            costs += np.min(
                [cost + 0.2 * np.abs(x + 1j * y - at) / size for at, cost in slots.items()], 0
            )
            costs[blocked | (gap > reach / size)] = np.inf
            cell = np.unravel_index(costs.argmin(), costs.shape)
            if costs[cell] < (np.inf if best is None else best.cost):
                middle, leader = self.origin + self.step * (start + cell), None
                if gap[cell] > 0.8 or other[cell] < gap[cell] + 0.2:
                    edges = own.clip(middle - box / 2, middle + box / 2)
                    lengths = np.linalg.norm(own - edges, axis=1) + 0.1 * np.linalg.norm(
                        own - middle, axis=1
                    )
                    leader = np.array([edges[lengths.argmin()], own[lengths.argmin()]])
                best = Place(middle, index, float(costs[cell]), leader)
        return best

    def _gaps(self, cells: Mask, span: NDArray[np.intp]) -> NDArray[np.float64]:
        """From a box at each place to the nearest of these cells."""
        if not cells.any():
            return np.full(cells.shape, np.inf)
        return self.step * distance_transform_edt(~maximum_filter(cells, span))

    def _window(self, middle: Points, box: Points) -> tuple[slice, slice]:
        (left, low), (right, high) = self.cells(np.array([middle - box / 2, middle + box / 2]))
        return slice(left, right + 1), slice(low, high + 1)
