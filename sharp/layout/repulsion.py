"""The push between all pairs: ¼ Σ_i mean_j 1 / (1 + d_ij²), summed exactly or from a sample."""

import torch
from torch import Tensor

from sharp.layout.attraction import Curvature, one_plus_square

PARTNERS = 24


def sampled_repulsion(state: Tensor) -> Tensor:
    """The force, estimated from a few random partners of each row."""
    # Partners are shifted views of one permutation, so a single gather serves them all.
    n_rows = state.shape[1]
    count = min(PARTNERS, n_rows)
    order = torch.randperm(n_rows)
    partners = state[:, torch.cat([order, order[: count - 1]])].unfold(1, n_rows, 1)
    pushes = state[:, None] - partners
    return pushes.div_(one_plus_square(pushes).square_()).mean(1)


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
