"""The pull between neighbours: ½ Σ_edges w_ij · log(1 + d_ij²).

Here and in the other terms of the cost, a state is (dims, rows), because steps are fastest with
each coordinate contiguous.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from sharp.neighbors.graph import Graph

Curvature = Callable[[Tensor], Tensor]
"""Multiplies a shift of the state by a term's Hessian."""


class Attraction:
    """`neighbours` is (rows, count), and `weights` is (count, rows)."""

    def __init__(self, neighbours: Tensor, weights: Tensor) -> None:
        self._ends = neighbours.T.flatten()
        self._weights = {dtype: weights.to(dtype) for dtype in (torch.float32, torch.float64)}

    def force(self, state: Tensor, rest: float = 0.0) -> Tensor:
        """With a `rest` length, d − rest pulls in place of d, so a shorter edge pushes."""
        offsets = self._offsets(state)
        spreads = one_plus_square(offsets)
        if rest:  # the length is softened, so that rows on one spot aren't thrown apart
            offsets *= (spreads - 0.99).rsqrt_().mul_(-rest).add_(1)
        return self._force(offsets, spreads)

    def energy_and_force(self, state: Tensor) -> tuple[float, Tensor]:
        offsets = self._offsets(state)
        spreads = one_plus_square(offsets)
        energy = float(spreads.log().mul_(self._weights[state.dtype]).sum()) / 2
        return energy, self._force(offsets, spreads)

    def curvature(self, state: Tensor) -> Curvature:
        dims, n_rows = state.shape
        offsets = self._offsets(state)
        spreads = one_plus_square(offsets)
        ends = self._ends.numpy()
        starts = np.arange(len(ends)) % n_rows

        def block(first: int, second: int) -> sparse.csr_array:
            bend = float(first == second) - 2 * offsets[first] * offsets[second] / spreads
            stiffness = (self._weights[state.dtype] * bend / spreads).flatten().numpy()
            edges = sparse.csr_array((stiffness, (starts, ends)), shape=(n_rows, n_rows))
            edges = edges + edges.T
            return sparse.diags_array(edges.sum(1)) - edges

        blocks = [[block(first, second) for second in range(dims)] for first in range(dims)]
        hessian = sparse.block_array(blocks, format="csr")
        return lambda shift: torch.from_numpy(hessian @ shift.numpy().ravel()).view(dims, n_rows)

    def _offsets(self, state: Tensor) -> Tensor:
        ends = state.new_empty(len(state), len(self._ends))
        for axis, out in zip(state, ends, strict=True):
            torch.index_select(axis, 0, self._ends, out=out)
        return ends.view(len(ends), -1, state.shape[1]).sub_(state[:, None])

    def _force(self, offsets: Tensor, spreads: Tensor) -> Tensor:
        pulls = offsets.mul_(self._weights[offsets.dtype] / spreads)
        force = pulls.sum(1)
        for axis, pull in zip(force, pulls.neg_().flatten(1), strict=True):
            if axis.is_cpu:
                axis.scatter_add_(0, self._ends, pull)
            else:  # where a scatter adds in any order, so that a seed wouldn't repeat the result
                axis.index_put_((self._ends,), pull, accumulate=True)
        return force


def edge_weights(graph: Graph) -> Tensor:
    """For the plain layout. Edges into a hub are weakened, so that one step size suits all rows."""
    weights = graph.weights.T.contiguous()
    return weights * 2 / (1 + popularity(graph.neighbours, weights)[graph.neighbours.T])


def popularity(neighbours: Tensor, weights: Tensor) -> Tensor:
    """The weight of the edges that end at each row."""
    return neighbours.T.flatten().bincount(weights.flatten(), len(neighbours))


def one_plus_square(offsets: Tensor) -> Tensor:
    total = torch.addcmul(offsets.new_ones(()), offsets[0], offsets[0])
    for axis in offsets[1:]:
        total.addcmul_(axis, axis)
    return total
