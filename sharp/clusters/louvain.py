"""Communities of a graph by Louvain's method, with many nodes moving at once."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sharp.randomness import draw_seed

ROUNDS = 16
"""Of moves at each level. More raise the modularity slightly, and take longer."""
CLOSED = 0.05
"""An island gets at most this share of its edges' weight from outside. More would test many."""

Numbers = NDArray[np.int64]


def louvain(edges: sparse.csr_array, sizes: Numbers, resolution: float, least: int) -> Numbers:
    """Each node's community. `edges[i, j]` is the weight of j among the neighbours of i.

    Modularity would absorb any small group into a large neighbour. So an island, which is a
    group of a size of `least` or more that no other node looks to, is left as it is.
    """
    random, communities = np.random.default_rng(draw_seed()), np.arange(edges.shape[0])
    merged = edges
    while True:
        inner = merged.diagonal()
        movable = (sizes < least) | (merged.sum(0) - inner > CLOSED * inner)
        groups = _local_moves(merged, np.arange(len(inner)), movable, resolution, random)
        if groups.max() + 1 == len(groups):
            # A node may have been merged before it was clear where it belongs.
            loose = np.bincount(communities)[communities] >= least
            return _local_moves(edges, communities, loose, resolution, random)
        members = _indicator(groups)
        merged, sizes = sparse.csr_array(members.T @ merged @ members), members.T @ sizes
        communities = groups[communities]


def _local_moves(
    edges: sparse.csr_array,
    groups: Numbers,
    movable: NDArray[np.bool_],
    resolution: float,
    random: np.random.Generator,
) -> Numbers:
    edges, groups = edges + edges.T, groups.copy()
    degrees = edges.sum(1)
    price = resolution / max(degrees.sum(), 1e-300)
    mask = sparse.diags_array(movable.astype(float))
    edges = sparse.csr_array(mask @ (edges - sparse.diags_array(edges.diagonal())) @ mask)
    edges.eliminate_zeros()
    unsettled = np.diff(edges.indptr) > 0
    for _ in range(ROUNDS):
        if not unsettled.any():
            break
        # Only some move in a round, or two neighbours would swap their groups for ever.
        nodes = np.flatnonzero(unsettled & (random.random(len(groups)) < 0.6))
        if not len(nodes):
            continue
        links, totals = edges[nodes] @ _indicator(groups), np.bincount(groups, degrees)
        places = np.repeat(np.arange(len(nodes)), np.diff(links.indptr))
        homes, own = groups[nodes], degrees[nodes]
        at_home = links.indices == homes[places]
        gains = links.data - price * own[places] * totals[links.indices]
        staying = np.bincount(places, at_home * links.data) - price * own * (totals[homes] - own)
        best = np.maximum.reduceat(gains, links.indptr[:-1])
        moves = (gains == best[places]) & (gains > staying[places] + 1e-12)
        groups[moved := nodes[places[moves]]] = links.indices[moves]
        unsettled[nodes] = False
        unsettled[edges[moved].indices] = True
    return np.unique(groups, return_inverse=True)[1]


def _indicator(groups: Numbers) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)))
