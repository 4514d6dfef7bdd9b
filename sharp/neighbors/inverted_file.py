"""Approximate neighbours for many rows, by an inverted file: a query searches only nearby cells."""

import torch
from torch import Tensor

from sharp.data.groups import group_means
from sharp.neighbors.distances import as_queries, as_references, least
from sharp.neighbors.exact import nearest
from sharp.randomness import permutation

CELL_ROWS = 256
PROBED_CELLS = 8
"""More cells, or larger ones, find more of the true neighbours and take longer."""


def approximate_nearest(queries: Tensor, rows: Tensor, count: int) -> Tensor:
    """Most of each query's `count` nearest rows."""
    centres = k_centres(rows, max(len(rows) // max(CELL_ROWS, 4 * count), 1))
    homes, probes = nearest(rows, centres, 1), nearest(queries, centres, PROBED_CELLS)
    distances = rows.new_full((probes.numel(), count), torch.inf)
    found = torch.zeros_like(distances, dtype=torch.long)
    cells = (_grouped(each.flatten(), len(centres)) for each in (homes, probes))
    for centre, own, visits in zip(centres, *cells, strict=True):
        if len(own) and len(visits):
            # Measured from the cell's centre, so that fewer digits cancel.
            visitors, residents = queries[visits // probes.shape[1]] - centre, rows[own] - centre
            squares = as_queries(visitors) @ as_references(residents)
            near = least(squares, min(count, len(own)))
            distances[visits, : near.shape[1]] = squares.gather(1, near)
            found[visits, : near.shape[1]] = own[near]
    distances, best = distances.view(len(queries), -1).topk(count, largest=False)
    found = found.view(len(queries), -1).gather(1, best)
    if (short := distances[:, -1].isinf()).any():
        found[short] = nearest(queries[short], rows, count)
    return found


def k_centres(rows: Tensor, count: int, rounds: int = 3) -> Tensor:
    """At most `count` centres, by k-means on a sample of 32 rows for each."""
    sample = rows[permutation(len(rows))[: 32 * count]]
    centres = sample[:count]
    for _ in range(rounds):
        cells = nearest(sample, centres, 1)[:, 0]
        centres = group_means(sample, cells.unique(return_inverse=True)[1])
    return centres


def _grouped(cells: Tensor, count: int) -> tuple[Tensor, ...]:
    return cells.argsort(stable=True).split(cells.bincount(minlength=count).tolist())
