"""Approximate neighbours for many rows, by an inverted file: a query searches only nearby cells."""

from functools import partial

import torch
from torch import Tensor

from sharp.blocks import in_blocks, product
from sharp.data.groups import group_means, members
from sharp.neighbors.distances import as_queries, as_references, least
from sharp.neighbors.exact import centred_single, nearest, nearest_among
from sharp.randomness import permutation
from sharp.threads import side_by_side

CELL_ROWS = 256
PROBED_CELLS = 8
"""At most. More cells, or larger ones, find more of the true neighbours and take longer."""
AMPLE_RECALL = 0.99
LEAST_RECALL = 0.9
"""Shares of the true neighbours. Past the first, no more cells are probed. Under the second, the
search isn't worth its misses."""
CHECKED = 200
"""The queries that tell the recall. More tell it more exactly, and take longer."""


def approximate_nearest(features: Tensor, asked: Tensor, count: int) -> Tensor | None:
    """Most of `nearest_among`, or None if a sample shows that too many would be missed."""
    rows = centred_single(features)
    queries = rows.index_select(0, asked)
    centres = k_centres(rows, max(len(rows) // max(CELL_ROWS, 4 * count), 1))
    homes, probes = nearest(rows, centres, 1)[:, 0], nearest(queries, centres, PROBED_CELLS)
    checked = permutation(len(asked))[:CHECKED]
    wanted = homes[nearest_among(features, asked[checked], count)]
    recalls = (wanted[:, :, None] == probes[checked, None]).double().mean((0, 1)).cumsum(0)
    if recalls[-1] < LEAST_RECALL:
        return None
    needed = int((recalls < AMPLE_RECALL).sum()) + 1
    return _nearest_in_cells(queries, probes[:, :needed], rows, homes, centres, count)


def _nearest_in_cells(
    queries: Tensor, probes: Tensor, rows: Tensor, homes: Tensor, centres: Tensor, count: int
) -> Tensor:
    """`probes` are the cells that each query searches, and `homes` the cell of each row."""
    distances = rows.new_full((probes.numel(), count), torch.inf)
    found = torch.zeros_like(distances, dtype=torch.int32)
    residents, visits = members(homes), members(probes.flatten())

    def search(cell: int) -> None:
        own, asked = residents[cell], visits[cell]
        # Measured from the cell's centre, so that fewer digits cancel.
        visitors = queries.index_select(0, asked // probes.shape[1]).sub_(centres[cell])
        squares = product(as_queries(visitors), as_references(rows[own] - centres[cell]))
        near = least(squares, min(count, len(own)))
        distances.numpy()[asked, : near.shape[1]] = squares.gather(1, near)
        found.numpy()[asked, : near.shape[1]] = own.numpy()[near]

    list(side_by_side(search, [*residents.keys() & visits.keys()]))
    distances, found = (each.view(len(queries), -1) for each in (distances, found))
    best = in_blocks(partial(least, count=count), distances, distances.shape[1])
    distances, found = distances.gather(1, best), found.gather(1, best).long()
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
