"""The push between all pairs: ¼ Σ_i mean_j 1 / (1 + d_ij²), summed exactly or from a sample."""

import torch
from torch import Tensor

from sharp.layout.attraction import Curvature, one_plus_square
from sharp.randomness import generator

PARTNERS = 24
"""More give a steadier force, and take longer."""


def sampled_repulsion(state: Tensor) -> Tensor:
    """The force, estimated from a few partners of each row. The rows must be in a random order.

    Partners are then shifted views of the state, and each pair's push serves both its rows.
    """
    dims, n_rows = state.shape
    count, shift = min(PARTNERS // 2, n_rows), int(torch.randint(n_rows, (), generator=generator()))
    ring = torch.cat([state[:, shift:], state, state[:, :count]], dim=1)[:, : n_rows + count - 1]
    padded = state.new_empty(dims, count, n_rows + count)
    padded[..., n_rows:] = 0
    pushes = torch.sub(state[:, None], ring.unfold(1, n_rows, 1), out=padded[..., :n_rows])
    spreads = one_plus_square(pushes)
    pushes.div_(spreads.mul_(spreads))
    # Read in lines that are one shorter, each partner's pushes stand in one column.
    reactions = padded.flatten(1)[:, :-count].unflatten(1, (count, -1)).sum(1)
    reactions[:, : count - 1] += reactions[:, n_rows:]
    return pushes.sum(1).sub_(reactions[:, :n_rows].roll(shift, 1)).div_(2 * count)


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
