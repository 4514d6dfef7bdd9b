"""Giving each row one site. Every function returns the number of each row's site."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from sharp.arranging.outline import Points

Indices = NDArray[np.intp]

EXACT_ROWS = 300
BLOCK = 32
"""The rows that trade sites at once. The time for a row grows with the square of this."""
ZOOM = 6
"""Each pass works within windows of this many times fewer rows. More is quicker, and coarser."""
FINE_PASSES = 6
NEIGHBOURS = 10
SMOOTHINGS = 12


def transport(targets: Points, sites: Points) -> Indices:
    """Close to the least sum of squared distances, in time that grows as n log n.

    Blocks of rows trade their sites exactly. The first blocks are drawn from the whole shape, and
    later ones from ever smaller windows.
    """
    count = len(sites)
    if count <= EXACT_ROWS:
        return _assignment(targets[None], sites[None])[0]
    random, chosen = np.random.default_rng(0), np.arange(count)
    windows = {max(count // ZOOM**level, BLOCK) for level in range(12)} - {BLOCK}
    for window in [*sorted(2 * [*windows], reverse=True), *[BLOCK] * FINE_PASSES]:
        chosen = _traded(chosen, targets, sites, window, random)
    return chosen


def in_strips(
    ranks: Indices,
    strips: Indices,
    along: NDArray[np.float64],
    guess: NDArray[np.float64],
    neighbours: Indices | None = None,
) -> Indices:
    """The row of each rank gets a site in the strip `strips[rank]`, where sites come in strips.

    Within a strip, rows lie `along` it by `guess`, and then by where their `neighbours` are.
    """
    slots, chosen = np.lexsort([along, strips]), np.empty_like(ranks)
    for _ in range(1 if neighbours is None else SMOOTHINGS):
        chosen[np.lexsort([guess, strips[ranks]])] = slots
        if neighbours is not None:
            guess = along[chosen][neighbours].mean(1)
    return chosen


def nearest_rows(points: Points) -> Indices:
    """Each row's neighbours in the plot, and itself."""
    # A tree can't split equal points, and would search them all for each one.
    shaken = points + np.random.default_rng(0).normal(0, 1e-6 * (points.std() or 1), points.shape)
    return KDTree(shaken).query(shaken, np.arange(min(NEIGHBOURS, len(points))) + 1)[1]


def _traded(
    chosen: Indices, targets: Points, sites: Points, window: int, random: np.random.Generator
) -> Indices:
    owners, order = chosen.argsort(), _by_window(sites, window, random)
    whole = len(order) - len(order) % BLOCK
    for blocks in (order[:whole].reshape(-1, BLOCK), order[None, -BLOCK:]):
        if len(blocks):
            rows = owners[blocks]
            owners[np.take_along_axis(blocks, _assignment(targets[rows], sites[blocks]), 1)] = rows
    return owners.argsort()


def _assignment(targets: Points, sites: Points) -> Indices:
    """For each block of rows and of sites: (blocks, rows, 2)."""
    # Moving or scaling the targets leaves the best assignment as it is, and the solver is quicker.
    targets, sites = _standardized(targets), _standardized(sites)
    costs = (sites**2).sum(2)[:, None] / 2 - targets @ sites.mT
    return np.array([linear_sum_assignment(each)[1] for each in costs])


def _standardized(blocks: Points) -> Points:
    centred = blocks - blocks.mean(1, keepdims=True)
    spreads = np.sqrt((centred**2).mean((1, 2), keepdims=True))
    return centred / np.where(spreads > 0, spreads, 1)


def _by_window(sites: Points, window: int, random: np.random.Generator) -> Indices:
    """The sites window by window, in random order within each. Windows differ at each call."""
    angle, count = random.uniform(0, np.pi), len(sites)
    across, up = (sites @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]).T
    strips = np.empty(count, int)
    strips[across.argsort()] = np.arange(count) // (window * max(round((count / window) ** 0.5), 1))
    order = np.lexsort([up, strips])
    return order[np.argsort(np.arange(count) // window + random.random(count))]
