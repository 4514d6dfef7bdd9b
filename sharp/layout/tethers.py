"""Weak ties to where the rows were before the data changed: ½ a Σ_i log(1 + |y_i − p_i|²).

A layout has many arrangements that cost nearly the same, and would wander among them from frame
to frame. The ties stop that. They slacken with distance, so a row that has changed still leaves.

A constant force b, the `balance`, can make the places an equilibrium. It adds −Σ_i b_i·(y_i − p_i).
"""

from dataclasses import dataclass

from torch import Tensor

from sharp.layout.attraction import Curvature, one_plus_square

TETHER = 0.1
"""A tether's usual stiffness. A row's edges have about 2 together."""


@dataclass(frozen=True)
class Tethers:
    places: Tensor
    strength: float
    balance: Tensor | float = 0.0

    def force(self, state: Tensor) -> Tensor:
        return self.energy_and_force(state)[1]

    def energy_and_force(self, state: Tensor) -> tuple[float, Tensor]:
        offsets = self.places - state
        spreads = one_plus_square(offsets)
        energy = self.strength * spreads.log().sum() / 2 + (self.balance * offsets).sum()
        return float(energy), self.strength * offsets / spreads + self.balance

    def curvature(self, state: Tensor) -> Curvature:
        offsets = self.places - state
        spreads = one_plus_square(offsets)
        return lambda shift: (
            self.strength * (shift - 2 * offsets * (offsets * shift).sum(0) / spreads) / spreads
        )
