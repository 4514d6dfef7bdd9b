"""The push between all pairs, summed on a mesh in time linear in the rows.

Each row spreads a unit charge over the nodes around it by a cubic B-spline, and one convolution
gives the potential at every node. The energy is that of the charges on the nodes, and the force
and curvature are its exact derivatives, so it is as smooth as the spline and has no noise.
"""

from functools import lru_cache

import torch
from torch import Tensor

from sharp.layout.attraction import Curvature

SPACINGS = {1: 0.25, 2: 0.5, 3: 1.5}
"""By dimensions. A finer mesh follows the exact sum more closely, and takes longer."""
MAX_NODES = 2**18

# Row k holds the coefficients of 1, t, t² and t³ in the share of the k-th of a point's four nodes.
_SPLINE = torch.tensor(
    [[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]], dtype=torch.float64
).div(6)
_DERIVE = torch.tensor([1.0, 2, 3], dtype=torch.float64).diag(-1)
_SPLINES = torch.cat([_SPLINE, _SPLINE @ _DERIVE, _SPLINE @ _DERIVE @ _DERIVE])


class MeshRepulsion:
    def energy_and_force(self, state: Tensor) -> tuple[float, Tensor]:
        mesh = _Mesh(state, 1)
        charges = mesh.deposit(mesh.shares())
        potential = mesh.potential(charges)
        return float(charges @ potential) / 2, -_centred(mesh.slopes(mesh.around(potential)))

    def curvature(self, state: Tensor) -> Curvature:
        mesh, axes = _Mesh(state, 2), range(len(state))
        around = mesh.around(mesh.potential(mesh.deposit(mesh.shares())))
        own = torch.stack([mesh.slopes(around, axis) for axis in axes])
        dipoles = [mesh.shares(axis) for axis in axes]

        def times(shift: Tensor) -> Tensor:
            shift = _centred(shift)
            moved = dipoles[0] * shift[0]
            for axis in axes[1:]:
                moved.addcmul_(dipoles[axis], shift[axis])
            others = mesh.slopes(mesh.around(mesh.potential(mesh.deposit(moved))))
            return _centred(others + (own * shift).sum(1))

        return times


class _Mesh:
    """The nodes that a state touches. They lie at multiples of the spacing from its mean."""

    def __init__(self, state: Tensor, derivatives: int) -> None:
        dims, self._n_rows = state.shape
        self._spacing = SPACINGS[dims]
        # Only a layout that has been thrown far apart needs a coarser mesh to fit in memory.
        while float((state.amax(1) - state.amin(1)).max()) > self._spacing * MAX_NODES ** (
            1 / dims
        ):
            self._spacing *= 2
        scaled = _centred(state) / self._spacing
        cells = scaled.floor()
        t = scaled.sub_(cells)
        square = t * t
        powers = torch.stack([torch.ones_like(t), t, square, square * t], dim=1)
        orders = torch.arange(derivatives + 1).repeat_interleave(4)[:, None]
        splines = (_SPLINES[: len(orders)] / self._spacing ** orders.double()).to(state.dtype)
        self._splines = (splines @ powers).view(dims, derivatives + 1, 4, -1)

        cells = cells.sub_(cells.amin(1, keepdim=True)).long()
        # In multiples of 8, so that the kernel's spectrum serves for many steps.
        self._sizes = tuple(-(-(top + 4) // 8) * 8 for top in cells.amax(1).tolist())
        corner, stencil = cells[0], torch.arange(4)
        for size, cell in zip(self._sizes[1:], cells[1:], strict=True):
            corner = corner * size + cell
            stencil = (stencil[:, None] * size + torch.arange(4)).flatten()
        self._nodes = (stencil[:, None] + corner).flatten()

    def shares(self, *derived: int) -> Tensor:
        """Each row's share of each of its nodes, derived along these axes: (nodes, rows)."""
        shares, *others = (each[derived.count(axis)] for axis, each in enumerate(self._splines))
        for other in others:
            shares = (shares[:, None] * other).flatten(0, 1)
        return shares

    def deposit(self, shares: Tensor) -> Tensor:
        empty = shares.new_zeros(self._sizes).flatten()
        return empty.scatter_add_(0, self._nodes, shares.flatten())

    def potential(self, charges: Tensor) -> Tensor:
        padded = [2 * size for size in self._sizes]
        spectrum = torch.fft.rfftn(charges.view(self._sizes), padded)
        spectrum *= _kernel_spectrum(self._sizes, self._spacing, charges.dtype)
        window = tuple(slice(size) for size in self._sizes)
        return torch.fft.irfftn(spectrum, padded)[window].flatten() / (2 * self._n_rows)

    def around(self, potential: Tensor) -> Tensor:
        return potential.index_select(0, self._nodes).view(-1, self._n_rows)

    def slopes(self, around: Tensor, *derived: int) -> Tensor:
        """The gradient at each row of the potential, itself derived along these axes."""
        slopes = []
        for along in range(len(self._splines)):
            values = around
            for axis, each in enumerate(self._splines):
                parts, shares = (
                    values.view(4, -1, self._n_rows),
                    each[(along, *derived).count(axis)],
                )
                values = parts[0] * shares[0]
                for node in range(1, 4):
                    values.addcmul_(parts[node], shares[node])
            slopes.append(values)
        return torch.cat(slopes)


def _centred(state: Tensor) -> Tensor:
    """The mesh travels with the layout, so that sliding the whole of it costs exactly nothing."""
    return state - state.mean(1, keepdim=True)


@lru_cache(maxsize=4)
def _kernel_spectrum(sizes: tuple[int, ...], spacing: float, dtype: torch.dtype) -> Tensor:
    steps = [torch.arange(-size, size, dtype=dtype).roll(size) * spacing for size in sizes]
    squares = sum(axis.square() for axis in torch.meshgrid(*steps, indexing="ij"))
    return torch.fft.rfftn(1 / (1 + squares))
