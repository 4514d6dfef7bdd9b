"""The whole cost, free of noise, so that it has equilibria to find and to analyse.

    J = attraction + γ · repulsion + ½ c Σ_i |y_i|²

The last term is weak. It keeps clusters that no edge joins from drifting apart for ever.
"""

from torch import Tensor

from sharp.layout.attraction import Attraction, Curvature
from sharp.layout.mesh import MeshRepulsion
from sharp.layout.repulsion import ExactRepulsion

REPULSION = 60.0
CONFINEMENT = 0.002
EXACT_ROWS = 800


class Cost:
    def __init__(self, neighbours: Tensor, weights: Tensor) -> None:
        self._attraction = Attraction(neighbours, weights)
        self._repulsion = ExactRepulsion() if len(neighbours) <= EXACT_ROWS else MeshRepulsion()

    def force(self, state: Tensor) -> Tensor:
        """−∂J/∂y."""
        push = self._repulsion.energy_and_force(state)[1]
        return self._attraction.force(state) + REPULSION * push - CONFINEMENT * state

    def energy_and_force(self, state: Tensor) -> tuple[float, Tensor]:
        stretch, pull = self._attraction.energy_and_force(state)
        crowding, push = self._repulsion.energy_and_force(state)
        energy = stretch + REPULSION * crowding + CONFINEMENT * float(state.square().sum()) / 2
        return energy, pull + REPULSION * push - CONFINEMENT * state

    def curvature(self, state: Tensor) -> Curvature:
        pull, push = self._attraction.curvature(state), self._repulsion.curvature(state)
        return lambda shift: pull(shift) + REPULSION * push(shift) + CONFINEMENT * shift
