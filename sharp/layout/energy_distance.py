"""The energy distance between the rows and a shape's draws: ½ ∬ (ρ − σ)(x) G(x − x′) (ρ − σ)(x′).

Rows are unit charges, of density ρ. The draws share an equal and opposite charge, of density σ. G
is the electric potential: −log r in the plane. The energy is least where the rows are spread as the
draws are. It is summed on a periodic mesh, which needs no padding because the whole is neutral.

Lengths are in mean spacings between rows.
"""

import math

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor

from sharp.layout.splines import Stencil

CELL = 0.5
"""A finer mesh tells close rows apart better, and takes longer."""
SOFTENING = 0.25
"""The radius of a charge. A smaller one would let rows feel the mesh."""


class EnergyDistance:
    """`draws`, (dims, count), have these `charges`. All points lie between 0 and `extent`."""

    def __init__(self, draws: Tensor, charges: Tensor, extent: Tensor) -> None:
        # With a spare node at each end, since a slope is the difference of a node's neighbours.
        self._sizes = tuple(next_fast_len(int(top / CELL) + 4, real=True) for top in extent)
        axes = [np.fft.fftfreq(size, CELL) for size in self._sizes[:-1]]
        axes.append(np.fft.rfftfreq(self._sizes[-1], CELL))
        squares = torch.as_tensor(sum((math.tau * axis) ** 2 for axis in np.ix_(*axes))).float()
        green = math.tau * (-squares * SOFTENING**2 / 2).exp() / squares
        # It also holds the divisors that turn charges into densities, and differences into slopes.
        green = green.nan_to_num(posinf=0) / (CELL ** len(extent) * 2 * CELL)
        self._green = green.to(torch.complex64)  # once, rather than at every step
        empty = np.zeros(math.prod(self._sizes), np.float32)
        self._background = self._stencil(draws).deposit(-charges.numpy(), empty)

    def force(self, state: Tensor) -> Tensor:
        stencil, force = self._stencil(state), np.empty(state.shape, np.float32)
        net = stencil.deposit(np.ones(state.shape[1], np.float32), self._background.copy())
        spectrum = torch.fft.rfftn(torch.from_numpy(net.reshape(self._sizes))).mul_(self._green)
        potential = torch.fft.irfftn(spectrum, self._sizes).numpy().ravel()
        field = np.zeros_like(potential)
        for axis in range(len(force)):
            stride = math.prod(self._sizes[axis + 1 :])
            np.subtract(potential[: -2 * stride], potential[2 * stride :], field[stride:-stride])
            force[axis] = stencil.read(field)
        return torch.from_numpy(force)

    def _stencil(self, points: Tensor) -> Stencil:
        return Stencil(points.numpy() / CELL + 1, self._sizes, "linear")
