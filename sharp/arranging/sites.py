"""Evenly spread places inside shapes, one for each row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharp.arranging.outline import Outline, Points
from sharp.errors import ShapeError

HEXAGONAL = np.array([1.0, 3**0.5 / 2]) / (3**0.5 / 2) ** 0.5
"""The steps along and between a lattice's lines, for one site in a unit of area."""
SHRINK = 0.995
"""The least by which a lattice with too few sites is made finer. Nearer to 1 fills the rim better,
in more tries."""
LINED_ROWS = 50
"""Fewer rows had better stay around a rectangle's middle than fill it line by line."""
MAX_SITES = 2**24


def even_sites(shape: Outline, count: int, upright: bool = False) -> Points:
    """On a hexagonal lattice. Its staggered lines run across, or up, so that it has the finest
    steps in that direction.
    """
    step, flip = (shape.area / count) ** 0.5, slice(None, None, -1 if upright else 1)
    while True:
        steps = step * HEXAGONAL[flip]
        cells = _cells_around(shape.vertices - shape.centre, steps).astype(float)
        cells[:, int(upright)] += cells[:, int(not upright)] % 2 / 2
        sites = shape.centre + cells * steps
        if len(sites := sites[shape.contains(sites)]) >= count:
            return _innermost(shape, sites, count)
        step *= _finer(len(sites), count)


def grid_sites(
    shapes: Mapping[Any, Outline], counts: Mapping[Any, int]
) -> tuple[dict[Any, Points], float]:
    """The middles of cells of one square grid, of which no two shapes share any, and their side."""
    step = min((shapes[cluster].area / count) ** 0.5 for cluster, count in counts.items())
    queue = sorted(counts, key=counts.__getitem__)
    while True:
        sites: dict[Any, Points] = {}
        taken: set[complex] = set()
        for cluster in queue:
            shape, count = shapes[cluster], counts[cluster]
            free = _free_cells(shape, count, step, taken)
            if len(free) < count:
                step *= _finer(len(free), count)
                queue.insert(0, queue.pop(queue.index(cluster)))  # it is the likeliest to fail
                break
            sites[cluster] = _innermost(shape, free, count)
            taken.update(_keys(sites[cluster], step))
        else:
            return sites, step


def nearest_cells(points: Points, step: float, taken: Points) -> Points:
    """A free cell near each of these points, which have no shape to fill."""
    cells, used = np.round(points / step), set(_keys(taken, step))
    waiting, reach = np.arange(len(points)), 1
    random = np.random.default_rng(0)
    while len(waiting):
        tried = cells[waiting] + random.integers(1 - reach, reach, (len(waiting), 2))
        left = []
        for row, key in zip(waiting.tolist(), _keys(tried, 1), strict=True):
            if key in used:
                left.append(row)
            else:
                used.add(key)
                cells[row] = key.real, key.imag
        waiting, reach = np.array(left, int), reach + 1
    return cells * step


def _free_cells(shape: Outline, count: int, step: float, taken: set[complex]) -> Points:
    # A shape with far more room than rows needs only the cells near its middle.
    share = min(4 * (count + 4) * step**2 / shape.area, 1) ** 0.5
    for part in dict.fromkeys([share, 1]):
        sites = _cells_around(shape.centre + part * (shape.vertices - shape.centre), step) * step
        sites = sites[shape.contains(sites)]
        sites = sites[np.array([key not in taken for key in _keys(sites, step)], np.bool_)]
        if len(sites) >= count:
            break
    return sites


def _keys(sites: Points, step: float) -> list[complex]:
    return (np.round(sites / step) @ [1, 1j]).tolist()


def _cells_around(corners: Points, steps: Points | float) -> NDArray[np.int64]:
    low = np.floor(corners.min(0) / steps).astype(int) - 1
    high = np.ceil(corners.max(0) / steps).astype(int) + 1
    if np.prod(high - low, dtype=float) > MAX_SITES:
        raise ShapeError("A shape is too thin to arrange so many rows in.")
    return np.mgrid[low[0] : high[0], low[1] : high[1]].reshape(2, -1).T


def _innermost(shape: Outline, sites: Points, count: int) -> Points:
    if count < LINED_ROWS or shape.area < 0.97 * np.ptp(shape.vertices, axis=0).prod():
        return sites[np.sort(shape.depths(sites).argsort(kind="stable")[:count])]
    # A rectangle is filled line by line, so that only its top line is ragged.
    columns = np.unique(sites[:, 0], return_inverse=True)[1]
    spare = int((columns.max() + 1) * (1 - (count / len(sites)) ** 0.5))
    narrowed = sites[(columns >= spare // 2) & (columns <= columns.max() - (spare + 1) // 2)]
    sites = narrowed if len(narrowed) >= count else sites
    sites = sites[np.lexsort(sites.T)]
    first = sites[:, 1].searchsorted(sites[(len(sites) - count) // 2, 1])
    return sites[first : first + count]


def _finer(found: int, wanted: int) -> float:
    return min(max(found / wanted, 0.5) ** 0.5, SHRINK)
