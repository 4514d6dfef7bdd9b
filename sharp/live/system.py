"""The vector field f: the cost's force on the nodes, less what pins and symmetry hold still."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sharp.layout.cost import UNIT, Cost
from sharp.live.pins import Holds


@dataclass(frozen=True)
class System:
    """States are (dims, nodes), in the cost's units."""

    cost: Cost
    holds: Holds

    @property
    def floats(self) -> bool:
        """Whether nothing ties the layout to the plot's axes."""
        return not len(self.holds) and self.cost.tethers is None

    def force(self, state: Tensor, *, rough: bool = False) -> Tensor:
        """A `rough` force is summed in single precision, which is faster and enough for the eye."""
        force = self.cost.force(state.float() if rough else state).double()
        return self.free(force, self.rotations(state))

    def free(self, shift: Tensor, motions: Tensor) -> Tensor:
        """The part of a shift that the pins allow, and that has none of these rigid motions."""
        flat = self.holds.free(shift.T).T.flatten()
        return (flat - (motions @ flat) @ motions).view(shift.shape)

    def rotations(self, state: Tensor) -> Tensor:
        """Orthonormal rows for the turns of the whole layout, if it floats.

        A turn costs nothing, but for a faint torque from the mesh, which mustn't spin the plot.
        """
        dims = len(state) if self.floats else 0
        centred = state - state.mean(1, keepdim=True)
        turns = state.new_zeros(dims * (dims - 1) // 2, *state.shape)
        planes = [(first, second) for first in range(dims) for second in range(first)]
        for turn, (first, second) in zip(turns, planes, strict=True):
            turn[first], turn[second] = centred[second], -centred[first]
        turns = turns.flatten(1)
        sizes, axes = torch.linalg.eigh(turns @ turns.T)
        real = sizes > 1e-12 * (1 + sizes.sum())
        return (axes[:, real] / sizes[real].sqrt()).T @ turns

    def rigid_motions(self, state: Tensor) -> Tensor:
        dims, count = state.shape
        slides = torch.eye(dims, dtype=state.dtype).repeat_interleave(count, 1) / count**0.5
        return torch.cat([self.rotations(state), slides[: dims if self.floats else 0]])


def residual(force: Tensor) -> float:
    """The largest force on any node, in the plot's units."""
    return float(force.square().sum(0).max()) ** 0.5 / UNIT
