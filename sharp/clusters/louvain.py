"""Communities of a graph by Louvain's method."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sharp.clusters.group import Numbers
from sharp.kernels import kernel
from sharp.randomness import draw_seed

CLOSED = 0.05
"""An island gets at most this share of its edges' weight from outside. More would test many."""


def louvain(edges: sparse.csr_array, sizes: Numbers, resolution: float, least: int) -> Numbers:
    """Each node's community. `edges[i, j]` is the weight of j among the neighbours of i.

    Modularity would absorb any small group into a large neighbour. So an island, which is a
    group of a size of `least` or more that no other node looks to, is left as it is.
    """
    random, communities = np.random.default_rng(draw_seed()), np.arange(edges.shape[0])

    def moved(links: sparse.csr_array, groups: Numbers, movable: NDArray[np.bool_]) -> Numbers:
        degrees, groups = links.sum(1), groups.copy()
        parts = links.indptr.astype(np.int64), links.indices.astype(np.int32, copy=False)
        price, order = resolution / max(degrees.sum(), 1e-300), random.permutation(len(groups))
        _move_nodes(*parts, links.data, degrees, price, movable, order, groups)
        return (np.cumsum(np.bincount(groups) > 0) - 1)[groups]

    incoming = edges.sum(0)
    merged = both_ways = edges + edges.T
    while True:
        inner = merged.diagonal() / 2
        movable = (sizes < least) | (incoming - inner > CLOSED * inner)
        groups = moved(merged, np.arange(len(inner)), movable)
        if groups.max() + 1 == len(groups):
            # A node may have been merged before it was clear where it belongs.
            return moved(both_ways, communities, np.bincount(communities)[communities] >= least)
        merged, communities = between_groups(merged, groups), groups[communities]
        sizes, incoming = np.bincount(groups, sizes).astype(np.int64), np.bincount(groups, incoming)


def between_groups(edges: sparse.csr_array, groups: Numbers) -> sparse.csr_array:
    """The total weight of the edges from each group to each."""
    count, groups = groups.max() + 1, groups.astype(np.int32)
    ends = edges.data, groups[edges.indices], edges.indptr
    starts = np.ones(len(groups)), (groups, np.arange(len(groups), dtype=np.int32))
    return sparse.csr_array(starts) @ sparse.csr_array(ends, (len(groups), count))


@kernel
def _move_nodes(
    starts: Numbers,
    ends: NDArray[np.int32],
    weights: NDArray[np.float64],
    degrees: NDArray[np.float64],
    price: float,
    movable: NDArray[np.bool_],
    queue: Numbers,
    groups: Numbers,
) -> None:
    """Move each node to the group where modularity gains most, and again if a neighbour moves."""
    count = len(groups)
    totals, links, waiting = np.zeros(count), np.zeros(count), np.ones(count, np.bool_)
    for node in range(count):
        totals[groups[node]] += degrees[node]
    head, tail = 0, count
    while head < tail:
        node = queue[head % count]
        head += 1
        if not movable[node]:
            continue
        waiting[node] = False
        edges = range(starts[node], starts[node + 1])
        for edge in edges:
            if ends[edge] != node and movable[ends[edge]]:
                links[groups[ends[edge]]] += weights[edge]
        home = best = groups[node]
        totals[home] -= degrees[node]
        most = links[home] - price * degrees[node] * totals[home] + 1e-9
        for edge in edges:
            group = groups[ends[edge]]
            gain = links[group] - price * degrees[node] * totals[group]
            if links[group] > 0 and gain > most:
                best, most = group, gain
            links[group] = 0
        groups[node] = best
        totals[best] += degrees[node]
        if best == home:
            continue
        for edge in edges:
            if not waiting[ends[edge]] and groups[ends[edge]] != best:
                queue[tail % count], waiting[ends[edge]] = ends[edge], True
                tail += 1
