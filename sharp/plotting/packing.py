"""Places on a page for boxes that grow with a scale, near where they start. Lengths are in points.

Both ways return the largest scale that they found room for, and the boxes' middles.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.spatial import KDTree

from sharp.arranging.matching import transport
from sharp.plotting.structure import Points

Boxes = Callable[[float], Points]

FULLNESS = (0.78, 0.72, 0.66, 0.6, 0.54, 0.48, 0.42, 0.35, 0.28, 0.2)
"""The shares of the page that the boxes are tried at. The first that leaves no overlap is kept."""
STEPS = 400
HUDDLE = 4.0
"""How much a box goes by its family's place, beside its own. With less, families fall apart."""
GAP = 4.0
GUTTER = 9.0
"""The further gap between two families."""


def in_lines(starts: Points, boxes: Boxes, page: Points) -> tuple[float, Points] | None:
    """A few boxes on common base lines. Lines that they start in, as ordered classes do, stay."""
    count, levels = len(starts), np.unique(starts[:, 1].round(), return_inverse=True)[1]
    choices = [levels]
    if 2 * (levels.max() + 1) > count or count < 3:
        slots = (_slots(count, lines, page) for lines in range(1, count + 1))
        choices = [np.unique(it[transport(starts, it), 1], return_inverse=True)[1] for it in slots]
    found = []
    for lines in choices:

        def used(scale: float, lines: NDArray[np.intp] = lines) -> Points:
            widths, heights = _line_sizes(boxes(scale), lines)
            return np.array([widths.max(), heights.sum()]) / page

        if scale := _largest(lambda it: float(used(it).max()) - 1):
            # Slightly smaller shapes are better than a page that is half empty.
            found.append((scale * used(scale).min() ** 0.6, scale, lines))
    if not found:
        return None
    _, scale, lines = max(found, key=lambda it: it[0])
    sizes, places = boxes(scale), np.empty_like(starts)
    heights = _line_sizes(sizes, lines)[1]
    for line, floor in enumerate(_middles(heights, page[1]) - heights / 2):
        own = np.flatnonzero(lines == line)[starts[lines == line, 0].argsort()]
        places[own] = np.column_stack([_middles(sizes[own, 0], page[0]), floor + sizes[own, 1] / 2])
    return scale, places


def in_families(
    starts: Points, boxes: Boxes, page: Points, families: NDArray[np.intp]
) -> tuple[float, Points] | None:
    """Many boxes start evenly spread, each family in one patch, and push each other apart."""
    count, shares = len(starts), (families[:, None] == families) / np.bincount(families)[families]
    for share in FULLNESS:

        def excess(scale: float, share: float = share) -> float:
            sizes = boxes(scale)
            return max(sizes.prod(1).sum() / (share * page.prod()), (sizes / page).max()) - 1

        if not (scale := _largest(excess)):
            break
        across, down = page / boxes(scale).mean(0)
        slots, homes = _slots(count, max(round((count * down / across) ** 0.5), 1), page), starts
        for _ in range(4):
            homes = slots[transport(starts + HUDDLE * shares @ homes, slots)]
        if (places := _parted(homes, boxes(scale), families, page)) is not None:
            return scale, places
    return None


def _largest(excess: Callable[[float], float]) -> float:
    """The scale at which nothing is left to spare, or 0 if even that is too large."""
    return 0 if excess(0) >= 0 else brentq(excess, 0, 1e12, maxiter=500)


def _slots(count: int, lines: int, page: Points) -> Points:
    line = np.arange(count) * lines // count
    along = (np.arange(count) - line.searchsorted(line) + 0.5) / np.bincount(line)[line]
    return page * np.column_stack([along, (line + 0.5) / lines])


def _line_sizes(sizes: Points, lines: NDArray[np.intp]) -> tuple[NDArray[Any], Points]:
    heights = np.zeros(lines.max() + 1)
    np.maximum.at(heights, lines, sizes[:, 1])
    return np.bincount(lines, sizes[:, 0]), heights


def _middles(lengths: Points, room: float) -> Points:
    """One after another, each with the same share of what is left around it."""
    padded = lengths + (room - lengths.sum()) / len(lengths)
    return padded.cumsum() - padded / 2


def _parted(homes: Points, boxes: Points, groups: NDArray[np.intp], page: Points) -> Points | None:
    """The middles of the boxes, which grow from nothing so that neighbours stay neighbours."""
    low, high = boxes / 2, page - boxes / 2
    homes = homes.clip(low, high)
    places = homes + np.random.default_rng(0).normal(0, 0.01, homes.shape)
    for step in range(STEPS):
        if step % 10 == 0:
            near = KDTree(places / (boxes.max(0) + GUTTER)).query_pairs(
                1.5, np.inf, output_type="ndarray"
            )
            first, second = near.T
            needed = (boxes[first] + boxes[second]) / 2 + GUTTER * (
                groups[first] != groups[second]
            )[:, None]
        grown, apart = min(0.5 + 1.5 * step / STEPS, 1), places[first] - places[second]
        overlaps = (grown * needed - np.abs(apart)).clip(min=0)
        if grown == 1 and overlaps.min(1).max(initial=0) < GAP / 2:
            return places
        pushes = 0.55 * np.sign(apart) * overlaps * (overlaps == overlaps.min(1, keepdims=True))
        # A little along the line between them, or boxes in a row could never slip out of it.
        pushes += 0.15 * overlaps.min(1, keepdims=True) * apart / needed
        np.add.at(places, first, pushes)
        np.add.at(places, second, -pushes)
        places = (places + 0.1 * (1 - grown) * (homes - places)).clip(low, high)
    return None
