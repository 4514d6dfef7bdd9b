"""The cost of the plain layout, which a fit anneals and live steering descends and analyses.

    J = attraction + γ · repulsion + ½ c Σ_i |y_i|²  [+ cohesion]  [+ tethers]

The third term is weak. It keeps clusters that no edge joins from drifting apart for ever.
"""

from dataclasses import dataclass

from torch import Tensor

from sharp.layout.attraction import Attraction, Curvature
from sharp.layout.cohesion import Cohesion
from sharp.layout.mesh import MeshRepulsion
from sharp.layout.repulsion import ExactRepulsion
from sharp.layout.tethers import Tethers

REPULSION = 60.0
"""γ. A stronger one shows more detail within clusters, and narrower gaps between them."""
CONFINEMENT = 0.002
"""c. A stronger one comes to rest sooner, and narrows the gaps between clusters."""
UNIT = 13.0
"""The plot's unit in those of the cost: about the radius that a layout comes to rest at."""
STIFFEST = 5.0
"""About the stiffness of the fastest mode that the graph gives to any layout."""
EXACT_ROWS = 800
"""Past this, the mesh sums the repulsion sooner."""


@dataclass(frozen=True)
class Cost:
    attraction: Attraction
    cohesion: Cohesion | None = None
    tethers: Tethers | None = None

    @property
    def pace(self) -> float:
        """The share of the usual step size that is stable: springs stiffen every mode."""
        springs = 0.0 if self.cohesion is None else float(self.cohesion.stiffness.max())
        return STIFFEST / (STIFFEST + springs + (self.tethers.strength if self.tethers else 0.0))

    def force(self, state: Tensor) -> Tensor:
        """−∂J/∂y."""
        return self.pull(state).add_(_repulsion(state).energy_and_force(state)[1], alpha=REPULSION)

    def pull(self, state: Tensor, turn: int | None = None) -> Tensor:
        """The force without the repulsion. In steps that are noisy anyway, edges may take turns."""
        force = self.attraction.force(state, turn=turn).sub_(state, alpha=CONFINEMENT)
        return sum((term.force(state) for term in self._springs), force)

    def energy_and_force(self, state: Tensor) -> tuple[float, Tensor]:
        crowding, push = _repulsion(state).energy_and_force(state)
        energy = REPULSION * crowding + CONFINEMENT * float(state.square().sum()) / 2
        force = REPULSION * push - CONFINEMENT * state
        for strain, pull in (term.energy_and_force(state) for term in self._pulls):
            energy, force = energy + strain, force + pull
        return energy, force

    def curvature(self, state: Tensor) -> Curvature:
        pulls = [term.curvature(state) for term in self._pulls]
        push = _repulsion(state).curvature(state)
        return lambda shift: sum(
            (pull(shift) for pull in pulls), REPULSION * push(shift) + CONFINEMENT * shift
        )

    @property
    def _pulls(self) -> list[Attraction | Cohesion | Tethers]:
        return [self.attraction, *self._springs]

    @property
    def _springs(self) -> list[Cohesion | Tethers]:
        return [term for term in (self.cohesion, self.tethers) if term]


def cohesion_of(classes: Tensor, blend: float) -> Cohesion:
    """As λ reaches 1, it comes to balance a class's own repulsion at a single point.

    A class's radius goes as about the fourth root of the stiffness, so that must rise steeply for
    the radius to fall evenly.
    """
    sizes = classes.bincount().clamp(min=1)
    rise = (blend / (4 - 3 * blend)) ** 4
    return Cohesion(classes, sizes, rise * REPULSION * sizes.double() / len(classes))


def _repulsion(state: Tensor) -> ExactRepulsion | MeshRepulsion:
    return ExactRepulsion() if state.shape[1] <= EXACT_ROWS else MeshRepulsion()
