"""The pull between neighbours: ½ Σ_edges w_ij · log(1 + d_ij²).

Here and in the other terms of the cost, a state is (dims, rows), because steps are fastest with
each coordinate contiguous.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from sharp.kernels import Array, kernel
from sharp.neighbors.graph import Graph

TURNS = 3
TURN_EDGES = 5
"""The most turns that a row's edges take, and the fewest edges in one. More turns are quicker, and
shake the rows more."""

Curvature = Callable[[Tensor], Tensor]
"""Multiplies a shift of the state by a term's Hessian."""


class Attraction:
    """`neighbours` is (rows, count), and `weights` is (count, rows)."""

    def __init__(self, neighbours: Tensor, weights: Tensor) -> None:
        self._ends = neighbours.T.numpy().astype(np.uint32, order="C")
        # The kernel checks no index, and these may come from a damaged file.
        if weights.shape != self._ends.shape or (self._ends >= len(neighbours)).any():
            raise ValueError("The graph has edges to rows that it doesn't hold.")
        self._weights = cache(lambda dtype: weights.to(dtype).contiguous())

    def force(self, state: Tensor, rest: float = 0.0, turn: int | None = None) -> Tensor:
        """With a `rest` length, d − rest pulls in place of d, so a shorter edge pushes.

        In a numbered `turn` only some edges pull. The mean of a round of turns is the whole force.
        """
        points, weights = state.contiguous().numpy(), self._weights(state.dtype).numpy()
        stride = 1 if turn is None else max(min(TURNS, len(weights) // TURN_EDGES), 1)
        first, real = (turn or 0) % stride, points.dtype.type
        return torch.from_numpy(_pulls(points, self._ends, weights, real(rest), first, stride))

    def energy_and_force(self, state: Tensor) -> tuple[float, Tensor]:
        logs = one_plus_square(self._offsets(state)).log_()
        return float(logs.mul_(self._weights(state.dtype)).sum()) / 2, self.force(state)

    def curvature(self, state: Tensor) -> Curvature:
        dims, n_rows = state.shape
        offsets = self._offsets(state)
        spreads = one_plus_square(offsets)
        ends = self._ends.ravel()
        starts = np.arange(len(ends)) % n_rows

        def block(first: int, second: int) -> sparse.csr_array:
            bend = float(first == second) - 2 * offsets[first] * offsets[second] / spreads
            stiffness = (self._weights(state.dtype) * bend / spreads).flatten().numpy()
            edges = sparse.csr_array((stiffness, (starts, ends)), shape=(n_rows, n_rows))
            edges = edges + edges.T
            return sparse.diags_array(edges.sum(1)) - edges

        blocks = [[block(first, second) for second in range(dims)] for first in range(dims)]
        hessian = sparse.block_array(blocks, format="csr")
        return lambda shift: torch.from_numpy(hessian @ shift.numpy().ravel()).view(dims, n_rows)

    def _offsets(self, state: Tensor) -> Tensor:
        return torch.from_numpy(state.numpy().take(self._ends, axis=1)).sub_(state[:, None])


@kernel
def _pulls(
    state: Array, ends: Array, weights: Array, rest: float, first: int, stride: int
) -> Array:
    """One rank of edges at a time, in loops plain enough to use vector registers."""
    (dims, n_rows), real = state.shape, state.dtype.type
    force, offsets = np.zeros(state.shape, state.dtype), np.empty(state.shape, state.dtype)
    for rank in range(first, len(ends), stride):
        factors = np.zeros(n_rows, state.dtype)
        for axis in range(dims):
            for row in range(n_rows):
                offsets[axis, row] = state[axis, ends[rank, row]]
            for row in range(n_rows):
                offsets[axis, row] -= state[axis, row]
                factors[row] += offsets[axis, row] ** 2
        for row in range(n_rows):
            # The length is softened, so that rows on one spot aren't thrown apart.
            stretch = real(1) - rest / np.sqrt(factors[row] + real(0.01))
            factors[row] = real(stride) * weights[rank, row] * stretch / (real(1) + factors[row])
        for axis in range(dims):
            for row in range(n_rows):
                offsets[axis, row] *= factors[row]
                force[axis, row] += offsets[axis, row]
            for row in range(n_rows):
                force[axis, ends[rank, row]] -= offsets[axis, row]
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
