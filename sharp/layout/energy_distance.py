"""The energy distance between the rows and a shape's draws: ½ ∬ (ρ − σ)(x) G(x − x′) (ρ − σ)(x′).

Rows are unit charges, of density ρ. The draws share an equal and opposite charge, of density σ. G
is the electric potential: −log r in the plane. The energy is least where the rows are spread as the
draws are. It is summed on a periodic mesh, which needs no padding because the whole is neutral.

Lengths are in mean spacings between rows.
"""

import math

import torch
from scipy.fft import next_fast_len
from torch import Tensor

CELL = 0.5
"""A finer mesh tells close rows apart better, and takes longer."""
SOFTENING = 0.25
"""The radius of a charge. A smaller one would let rows feel the mesh."""


class EnergyDistance:
    """`draws`, (dims, count), have these `charges`. All points lie between 0 and `extent`."""

    def __init__(self, draws: Tensor, charges: Tensor, extent: Tensor) -> None:
        self._sizes = [next_fast_len(int(top / CELL) + 2, real=True) for top in extent]
        self._strides = torch.tensor(
            [math.prod(self._sizes[at + 1 :]) for at in range(len(extent))]
        )
        self._corners = torch.zeros(1, 1, dtype=torch.long)
        for stride in self._strides:
            self._corners = torch.cat([self._corners, self._corners + stride])
        axes = [torch.fft.fftfreq(size, CELL) for size in self._sizes[:-1]]
        axes.append(torch.fft.rfftfreq(self._sizes[-1], CELL))
        waves = math.tau * torch.stack(torch.meshgrid(*axes, indexing="ij")).norm(dim=0).float()
        green = math.tau * (-((waves * SOFTENING) ** 2) / 2).exp() / waves**2
        # It also holds the divisors that turn charges into densities, and differences into slopes.
        self._green = green.nan_to_num(posinf=0) / (CELL ** len(extent) * 2 * CELL)
        nodes, shares = self._stencil(draws)
        empty = draws.new_zeros(math.prod(self._sizes))
        self._background = empty.scatter_add_(0, nodes, (-charges * shares).flatten())

    def force(self, state: Tensor) -> Tensor:
        nodes, shares = self._stencil(state)
        net = self._background.scatter_add(0, nodes, shares.flatten()).view(self._sizes)
        potential = torch.fft.irfftn(torch.fft.rfftn(net).mul_(self._green), self._sizes)
        fields = (potential.roll(1, at).sub_(potential.roll(-1, at)) for at in range(len(state)))
        around = (field.flatten().index_select(0, nodes).view_as(shares) for field in fields)
        return torch.stack([each.mul_(shares).sum(0) for each in around])

    def _stencil(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The nodes around each point, and its share of each: (corners, points)."""
        scaled = points / CELL
        cells = scaled.long()
        shares = points.new_ones(1, points.shape[1])
        for upper in scaled.sub_(cells):
            raised = shares * upper
            shares = torch.cat([shares - raised, raised])
        return (self._corners + (cells * self._strides[:, None]).sum(0)).flatten(), shares
