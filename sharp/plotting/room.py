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
        self.origin, self.step = view[0], max(float(np.ptp(view, axis=0).max()) / CELLS, 1.0)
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
        best = None
        for index, box in enumerate(boxes):
            handicap = 0.25 * index
            if best is not None and best.cost <= handicap:
                break
            found = self._best_for(own, box, size, reach, home)
            if found is not None and (best is None or found.cost + handicap < best.cost):
                best = found._replace(box=index, cost=found.cost + handicap)
        return best

    def _best_for(
        self, own: Points, box: Points, size: float, reach: float, home: Points | None
    ) -> Place | None:
        low, high = own.min(0), own.max(0)
        centre, touching = (low + high) / 2, (high - low + box) / 2
        window = self._window(centre, 2 * (touching + reach) + box)
        start, solid = np.array([it.start for it in window]), self.solid[window]
        span = 2 * np.ceil(box / self.step / 2).astype(int) + 1
        blocked = maximum_filter(solid | self.taken[window], span, mode="constant", cval=True)
        cells = np.argwhere(~blocked)
        middles = self.origin + self.step * (start + cells)
        if not len(cells):
            return None
        mine = np.zeros_like(solid)
        mine[*(self.cells(own) - start).T] = True
        gap, other = (self._gaps(cells, it, span) / size for it in (mine, solid & ~mine))
        costs = gap + 1.5 * (gap + 0.7 - other).clip(min=0)
        if (worth := self.worth[window]).any():
            costs += maximum_filter(worth, span)[*cells.T]
        beside = [(centre + touching * side, cost) for side, cost in SIDES.items()]
        slots = beside if home is None else [(home, 0.0)]
        costs += np.min([cost + 0.2 * np.hypot(*(middles - at).T) / size for at, cost in slots], 0)
        costs[gap > reach / size] = np.inf
        if costs[best := costs.argmin()] == np.inf:
            return None
        is_clear = gap[best] <= 0.8 and other[best] >= gap[best] + 0.2
        leader = None if is_clear else _leader(own, middles[best], box)
        return Place(middles[best], 0, float(costs[best]), leader)

    def _gaps(self, places: NDArray[np.intp], cells: Mask, span: NDArray[np.intp]) -> Points:
        """From a box at each of the `places` to the nearest of these cells."""
        if not cells.any():
            return np.full(len(places), np.inf)
        clear = ~maximum_filter(cells, span)
        nearest = distance_transform_edt(clear, return_distances=False, return_indices=True)
        return self.step * np.hypot(*(nearest[:, *places.T] - places.T))

    def _window(self, middle: Points, box: Points) -> tuple[slice, slice]:
        (left, low), (right, high) = self.cells(np.array([middle - box / 2, middle + box / 2]))
        return slice(left, right + 1), slice(low, high + 1)


def _leader(own: Points, middle: Points, box: Points) -> Points:
    """The ends of a short line from the box to its owner, which had best point at its middle."""
    edges = own.clip(middle - box / 2, middle + box / 2)
    lengths = np.linalg.norm(own - edges, axis=1) + 0.1 * np.linalg.norm(own - middle, axis=1)
    return np.array([edges[lengths.argmin()], own[lengths.argmin()]])
