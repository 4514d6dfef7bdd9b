"""The push between all pairs: ¼ Σ_i mean_j 1 / (1 + d_ij²), summed exactly or from a sample."""

import numpy as np
import torch
from torch import Tensor

from sharp.kernels import Array, kernel
from sharp.layout.attraction import Curvature, one_plus_square
from sharp.randomness import generator

PARTNERS = 24
"""More give a steadier force, and take longer."""


def sampled_repulsion(state: Tensor, order: Tensor) -> Tensor:
    """The force, estimated from a few partners of each row. `order` is a random one of the rows."""
    shift = int(torch.randint(len(order), (), generator=generator()))
    count = min(PARTNERS // 2, len(order))
    return torch.from_numpy(_pushes(state.numpy(), order.numpy(), shift, count))


@kernel
def _pushes(state: Array, order: Array, shift: int, count: int) -> Array:
    """The rows stand in a ring. Partners are shifted views of it, and a push serves both rows."""
    (dims, n_rows), real = state.shape, state.dtype.type
    ring = np.empty((dims, 2 * n_rows), state.dtype)
    pushes, force = np.zeros(ring.shape, state.dtype), np.empty(state.shape, state.dtype)
    for axis in range(dims):
        for row in range(n_rows):
            ring[axis, row] = ring[axis, n_rows + row] = state[axis, order[row]]
    for partner in range(count):
        start, factors = (shift + partner) % n_rows, np.zeros(n_rows, state.dtype)
        for axis in range(dims):
            own, others = ring[axis], ring[axis, start:]
            for row in range(n_rows):
                factors[row] += (own[row] - others[row]) ** 2
        for row in range(n_rows):
            factors[row] = real(0.5 / count) / (real(1) + factors[row]) ** 2
        for axis in range(dims):
            own, others = ring[axis], ring[axis, start:]
            actions, reactions = pushes[axis], pushes[axis, start:]
            for row in range(n_rows):
                actions[row] += factors[row] * (own[row] - others[row])
            for row in range(n_rows):
                reactions[row] -= factors[row] * (own[row] - others[row])
    for axis in range(dims):
        for row in range(n_rows):
            force[axis, order[row]] = pushes[axis, row] + pushes[axis, n_rows + row]
    return force


class ExactRepulsion:
    """Visits every pair, so it suits few rows."""

    def energy_and_force(self, state: Tensor) -> tuple[float, Tensor]:
        n_rows = state.shape[1]
        state = state - state.mean(1, keepdim=True)  # so that fewer digits cancel
        lengths, ones = state.square().sum(0, keepdim=True), state.new_ones(1, n_rows)
        spreads = torch.cat([-2 * state, lengths + 1, ones]).T @ torch.cat([state, ones, lengths])
        closeness = spreads.reciprocal_()
        energy = float(closeness.sum()) / (4 * n_rows)
        sums = torch.cat([state, ones]) @ closeness.square_()
        return energy, (state * sums[-1] - sums[:-1]) / n_rows

    def curvature(self, state: Tensor) -> Curvature:
        dims, n_rows = state.shape
        offsets = state[:, :, None] - state[:, None]
        closeness = 1 / one_plus_square(offsets)
        hessian = state.new_empty(dims, n_rows, dims, n_rows)
        for first in range(dims):
            for second in range(dims):
                bend = float(first == second) - 4 * offsets[first] * offsets[second] * closeness
                pairs = bend * closeness.square() / n_rows
                hessian[first, :, second] = pairs - pairs.sum(1).diag()
        return lambda shift: (hessian.view(dims * n_rows, -1) @ shift.flatten()).view_as(shift)
