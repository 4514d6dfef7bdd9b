"""The push between all pairs, summed on a mesh in time linear in the rows.

Each row spreads a unit charge over the nodes around it by a cubic B-spline, and one convolution
gives the potential at every node. The energy is that of the charges on the nodes, and the force
and curvature are its exact derivatives, so it is as smooth as the spline and has no noise.
"""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from sharp.kernels import Array
from sharp.layout.attraction import Curvature
from sharp.layout.splines import Stencil

SPACINGS = {1: 0.25, 2: 0.5, 3: 1.5}
"""By dimensions. A finer mesh follows the exact sum more closely, and takes longer."""
MAX_NODES = 2**18
"""More would keep the spacing for a wider layout, and take more memory."""


class MeshRepulsion:
    def energy_and_force(self, state: Tensor) -> tuple[float, Tensor]:
        mesh = _Mesh(state, 1)
        charges = mesh.charges()
        potential = mesh.potential(charges)
        energy = float((charges * potential).sum()) / 2
        return energy, torch.from_numpy(-_centred(mesh.slopes(potential)))

    def curvature(self, state: Tensor) -> Curvature:
        mesh = _Mesh(state, 2)
        potential = mesh.potential(mesh.charges())
        own = np.stack([mesh.slopes(potential, axis) for axis in range(len(state))])

        def times(shift: Tensor) -> Tensor:
            moves = _centred(shift.contiguous().numpy())
            others = mesh.slopes(mesh.potential(mesh.dipoles(moves)))
            return torch.from_numpy(_centred(others + (own * moves).sum(1)))

        return times


class _Mesh:
    """The nodes that a state touches. They lie at multiples of the spacing from its mean."""

    def __init__(self, state: Tensor, derivatives: int) -> None:
        points = _centred(state.contiguous().numpy())
        (dims, self._n_rows), self._dtype = points.shape, points.dtype
        low, high, self._spacing = points.min(1), points.max(1), SPACINGS[dims]
        # Only a layout that has been thrown far apart needs a coarser mesh to fit in memory.
        while (high - low).max() > self._spacing * MAX_NODES ** (1 / dims):
            self._spacing *= 2
        first = np.floor(low / self._spacing)
        # In multiples of 8, so that the kernel's spectrum serves for many steps.
        self._sizes = tuple(int(top + 11) // 8 * 8 for top in high / self._spacing - first)
        cells = points / self._spacing - first[:, None]
        self._stencil = Stencil(cells, self._sizes, "cubic", derivatives)

    def charges(self) -> Array:
        return self._stencil.deposit(np.ones(self._n_rows, self._dtype), self._empty())

    def dipoles(self, moves: Array) -> Array:
        """How the charges change as the rows make these small moves."""
        mesh = self._empty()
        for axis, along in enumerate(moves / self._spacing):
            self._stencil.deposit(along, mesh, axis)
        return mesh

    def potential(self, charges: Array) -> Array:
        padded, mesh = [2 * size for size in self._sizes], torch.from_numpy(charges)
        spectrum = torch.fft.rfftn(mesh.view(self._sizes), padded)
        spectrum *= _kernel_spectrum(self._sizes, self._spacing, mesh.dtype)
        window = tuple(slice(size) for size in self._sizes)
        return torch.fft.irfftn(spectrum, padded).numpy()[window].ravel() / (2 * self._n_rows)

    def slopes(self, potential: Array, *derived: int) -> Array:
        """The gradient at each row of the potential, itself derived along these axes."""
        slopes = [self._stencil.read(potential, axis, *derived) for axis in range(len(self._sizes))]
        return np.array(slopes) / self._spacing ** (1 + len(derived))

    def _empty(self) -> Array:
        return np.zeros(math.prod(self._sizes), self._dtype)


def _centred(points: Array) -> Array:
    """The mesh travels with the layout, so that sliding the whole of it costs exactly nothing."""
    return points - points.mean(1, keepdims=True)


@lru_cache(maxsize=4)
def _kernel_spectrum(sizes: tuple[int, ...], spacing: float, dtype: torch.dtype) -> Tensor:
    steps = [torch.arange(-size, size, dtype=dtype).roll(size) * spacing for size in sizes]
    squares = sum(axis.square() for axis in torch.meshgrid(*steps, indexing="ij"))
    return torch.fft.rfftn(1 / (1 + squares))
