"""Approximate neighbours for many rows: each row searches only the cells nearest to it."""

import torch
from torch import Tensor

from sharp.layout.neighbours import class_means, nearest

EXACT_ROWS = 12_000
CELL_ROWS = 256
PROBED_CELLS = 8
ROUNDS = 3
SAMPLED_ROWS = 32


def near_rows(rows: Tensor, count: int) -> Tensor:
    """Each row's `count` nearest rows, itself among them. Exact unless the rows are many."""
    cell_rows = max(CELL_ROWS, 4 * count)
    if len(rows) <= max(EXACT_ROWS, 4 * PROBED_CELLS * cell_rows):
        return nearest(rows, rows, count)
    centres = _centres(rows, len(rows) // cell_rows)
    probes = nearest(rows, centres, PROBED_CELLS)
    distances = rows.new_full((probes.numel(), count), torch.inf)
    found = torch.zeros_like(distances, dtype=torch.long)
    cells = (_grouped(each, len(centres)) for each in (probes[:, 0], probes.flatten()))
    for centre, own, visits in zip(centres, *cells, strict=True):
        if len(own):
            # Measured from the cell's centre, so that fewer digits cancel.
            visitors, residents = rows[visits // probes.shape[1]] - centre, rows[own] - centre
            squares, near = _closest(visitors, residents, count)
            distances[visits, : near.shape[1]] = squares + visitors.square().sum(1, keepdim=True)
            found[visits, : near.shape[1]] = own[near]
    distances, best = distances.view(len(rows), -1).topk(count, largest=False)
    found = found.view(len(rows), -1).gather(1, best)
    if (short := distances[:, -1].isinf()).any():
        found[short] = nearest(rows[short], rows, count)
    return found


def _closest(queries: Tensor, rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    scores = torch.addmm(rows.square().sum(1), queries, rows.T, alpha=-2)
    return scores.topk(min(count, len(rows)), largest=False, sorted=False)


def _centres(rows: Tensor, count: int) -> Tensor:
    sample = rows[torch.randperm(len(rows))[: SAMPLED_ROWS * count]]
    centres = sample[:count]
    for _ in range(ROUNDS):
        cells = nearest(sample, centres, 1)[:, 0]
        centres = class_means(sample, cells.unique(return_inverse=True)[1])
    return centres


def _grouped(cells: Tensor, count: int) -> tuple[Tensor, ...]:
    return cells.argsort(stable=True).split(cells.bincount(minlength=count).tolist())
