"""The whole cost, free of noise, so that it has equilibria to find and to analyse.

    J = attraction + γ · repulsion + ½ c Σ_i |y_i|²  [+ tethers]

The third term is weak. It keeps clusters that no edge joins from drifting apart for ever.
"""

from dataclasses import dataclass

from torch import Tensor

from sharp.layout.attraction import Attraction, Curvature
from sharp.layout.mesh import MeshRepulsion
from sharp.layout.repulsion import ExactRepulsion
from sharp.layout.tethers import Tethers

REPULSION = 60.0
CONFINEMENT = 0.002
EXACT_ROWS = 800


@dataclass(frozen=True)
class Cost:
    attraction: Attraction
    tethers: Tethers | None = None

    def force(self, state: Tensor) -> Tensor:
        """−∂J/∂y."""
        return self.attraction.force(state) + self._field(state)[1]

    def energy_and_force(self, state: Tensor) -> tuple[float, Tensor]:
        (stretch, pull), (energy, force) = (
            self.attraction.energy_and_force(state),
            self._field(state),
        )
        return stretch + energy, pull + force

    def curvature(self, state: Tensor) -> Curvature:
        pulls = [term.curvature(state) for term in (self.attraction, self.tethers) if term]
        push = _repulsion(state).curvature(state)
        return lambda shift: sum(
            (pull(shift) for pull in pulls), REPULSION * push(shift) + CONFINEMENT * shift
        )

    def _field(self, state: Tensor) -> tuple[float, Tensor]:
        """The terms that don't depend on the graph."""
        crowding, push = _repulsion(state).energy_and_force(state)
        energy = REPULSION * crowding + CONFINEMENT * float(state.square().sum()) / 2
        force = REPULSION * push - CONFINEMENT * state
        if self.tethers is None:
            return energy, force
        strain, pull = self.tethers.energy_and_force(state)
        return energy + strain, force + pull


def _repulsion(state: Tensor) -> ExactRepulsion | MeshRepulsion:
    return ExactRepulsion() if state.shape[1] <= EXACT_ROWS else MeshRepulsion()
