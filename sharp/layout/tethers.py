"""Weak ties to where the rows were before the data changed: ½ a Σ_i log(1 + |y_i − p_i|²).

A layout has many arrangements that cost nearly the same, and would wander among them from frame
to frame. The ties stop that. They slacken with distance, so a row that has changed still leaves.
"""

from dataclasses import dataclass

from torch import Tensor

from sharp.layout.attraction import Curvature, one_plus_square


@dataclass(frozen=True)
class Tethers:
    places: Tensor
    strength: float

    def energy_and_force(self, state: Tensor) -> tuple[float, Tensor]:
        offsets = self.places - state
        spreads = one_plus_square(offsets)
        return self.strength * float(spreads.log().sum()) / 2, self.strength * offsets / spreads

    def curvature(self, state: Tensor) -> Curvature:
        offsets = self.places - state
        spreads = one_plus_square(offsets)
        return lambda shift: (
            self.strength * (shift - 2 * offsets * (offsets * shift).sum(0) / spreads) / spreads
        )
