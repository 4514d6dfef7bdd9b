"""Winning back some of the neighbours that rows lose when they are put on a grid."""

from itertools import permutations, product

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from sharp.arranging.matching import NEIGHBOURS, Indices
from sharp.arranging.outline import Points
from sharp.neighbors.exact import nearest_others

LEAST_ROWS = 100
MOST_ROWS = 6000
"""Fewer rows gain nothing. More are split, since the search for neighbours grows as the square."""
SWAPS = 3 * [(1, 0), (0, 1), (1, 1), (1, -1), (2, 0), (0, 2)]
PHASES = 5
"""One pair of cells in this many swaps at once, since each row counts on its neighbours to stay."""
WORTH = 0.8 * np.array([1, 1, 1, 0, 0.5, *[0] * 35]) + 0.2 / (1 + np.arange(40) / 3.5)
"""Of a neighbour, by its squared distance in cells: its chance to be among the ten nearest, and a
little besides that draws it in from farther off."""


def swapped(chosen: Indices, sites: Points, features: NDArray[np.floating], step: float) -> Indices:
    """Rows in nearby cells of side `step` swap, where that brings more of their neighbours near."""
    if len(chosen) < LEAST_ROWS:
        return chosen
    chosen, places = chosen.copy(), sites[chosen]
    if len(chosen) > MOST_ROWS:
        for half in np.array_split(places[:, np.ptp(places, axis=0).argmax()].argsort(), 2):
            chosen[half] = swapped(chosen[half], sites, features[half], step)
        return chosen
    neighbours = _both_ways(features)
    cells = np.round((places - places.min(0)) / step).astype(np.int32) + 2
    board, (x, y) = np.full(cells.max(0) + 3, -1), cells.T.copy()
    board[x, y] = np.arange(len(chosen))

    def gain(rows: Indices, partners: Indices) -> NDArray[np.float64]:
        ends = neighbours[rows]
        before, after = (
            WORTH.take((x[ends] - x[at, None]) ** 2 + (y[ends] - y[at, None]) ** 2, mode="clip")
            for at in (rows, partners)
        )
        return ((after - before) * ((ends != rows[:, None]) & (ends != partners[:, None]))).sum(1)

    for (dx, dy), phase in product(SWAPS, range(PHASES)):
        along = x // dx + 2 * y if dx else y // dy + 2 * x
        first = np.flatnonzero((along % PHASES == phase) & (board[x + dx, y + dy] >= 0))
        pairs = np.array([first, board[x[first] + dx, y[first] + dy]])
        pairs = pairs[:, sum(gain(*it) for it in permutations(pairs)) > 0]
        for values in (x, y, chosen):
            values[pairs] = values[pairs[::-1]]
        board[x[pairs], y[pairs]] = pairs
    return chosen


def _both_ways(features: NDArray[np.floating]) -> Indices:
    """Each row's strongest edges to and from others. A row with few fills up with itself."""
    found, count = (
        nearest_others(torch.tensor(features).double(), NEIGHBOURS).numpy(),
        len(features),
    )
    starts, strengths = np.arange(count).repeat(NEIGHBOURS), np.linspace(2, 1, NEIGHBOURS)
    graph = sparse.coo_array((np.tile(strengths, count), (starts, found.ravel())), (count, count))
    graph = (graph + graph.T).tocoo()
    order = np.lexsort([-graph.data, graph.row])
    rows, ends = graph.row[order], graph.col[order]
    ranks, width = np.arange(len(rows)) - rows.searchsorted(rows), NEIGHBOURS + 2
    neighbours = np.arange(count)[:, None].repeat(width, 1)
    neighbours[rows[ranks < width], ranks[ranks < width]] = ends[ranks < width]
    return neighbours
