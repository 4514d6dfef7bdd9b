"""Approximate neighbours for many rows: each query searches only the cells nearest to it."""

import torch
from torch import Tensor

from sharp.layout.distances import as_queries, as_references, least
from sharp.layout.neighbours import class_means, nearest

EXACT_ROWS = 12_000
FEW_QUERIES = 2000
CELL_ROWS = 256
PROBED_CELLS = 8
ROUNDS = 3
SAMPLED_ROWS = 32


def few(queries: Tensor, rows: Tensor) -> bool:
    """Whether an exact search is about as quick."""
    return len(queries) <= (EXACT_ROWS**2 // len(rows) if len(rows) <= EXACT_ROWS else FEW_QUERIES)


def near_rows(queries: Tensor, rows: Tensor, count: int) -> Tensor:
    """Each query's `count` nearest rows. Exact unless both are many."""
    cell_rows = max(CELL_ROWS, 4 * count)
    if few(queries, rows) or len(rows) <= 4 * PROBED_CELLS * cell_rows:
        return nearest(queries, rows, count)
    centres = k_centres(rows, len(rows) // cell_rows, ROUNDS)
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


def k_centres(rows: Tensor, count: int, rounds: int) -> Tensor:
    """At most `count` centres, by k-means on a sample."""
    sample = rows[torch.randperm(len(rows))[: SAMPLED_ROWS * count]]
    centres = sample[:count]
    for _ in range(rounds):
        cells = nearest(sample, centres, 1)[:, 0]
        centres = class_means(sample, cells.unique(return_inverse=True)[1])
    return centres


def _grouped(cells: Tensor, count: int) -> tuple[Tensor, ...]:
    return cells.argsort(stable=True).split(cells.bincount(minlength=count).tolist())
