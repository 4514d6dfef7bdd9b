"""The pull of class knowledge: ½ Σ_i κ_i |y_i − ȳ_i|², where ȳ_i is the middle of the row's class.

A graph of nearest neighbours doesn't change when a class shrinks, so it can't draw one tighter.
"""

from dataclasses import dataclass

from torch import Tensor

from sharp.layout.attraction import Curvature


@dataclass(frozen=True)
class Cohesion:
    """`stiffness` is by class, and `sizes` counts each one's rows, at least 1."""

    classes: Tensor
    sizes: Tensor
    stiffness: Tensor

    def force(self, state: Tensor) -> Tensor:
        return -self.stiffness.to(state).index_select(0, self.classes) * self._offsets(state)

    def energy_and_force(self, state: Tensor) -> tuple[float, Tensor]:
        force = self.force(state)
        return -float((force * self._offsets(state)).sum()) / 2, force

    def curvature(self, state: Tensor) -> Curvature:
        return lambda shift: -self.force(shift)

    def _offsets(self, state: Tensor) -> Tensor:
        sums = state.new_zeros(len(state), len(self.sizes))
        classes = self.classes.expand_as(state)
        return state - (sums.scatter_add_(1, classes, state) / self.sizes).gather(1, classes)
