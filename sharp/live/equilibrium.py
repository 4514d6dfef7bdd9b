"""Reaching f = 0: by the flow under given gains, or by a quasi-Newton descent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor

from sharp.layout.annealing import Flow
from sharp.layout.cost import UNIT
from sharp.live.gains import Gains
from sharp.live.system import System, residual


@dataclass(frozen=True)
class Settling:
    """The outcome of `settle`. It is true if an equilibrium was reached.

    Attributes:
        converged: Whether `residual` is within `tolerance`.
        residual: The largest force on any row.
        steps: How many times the force was computed.
    """

    converged: bool
    residual: float
    tolerance: float
    steps: int

    def __bool__(self) -> bool:
        return self.converged


def by_flow(
    system: System, state: Tensor, gains: Gains, tolerance: float, max_steps: int
) -> tuple[Tensor, int]:
    flow = Flow.still(state)
    for step in range(max_steps):
        if residual(force := system.force(flow.state)) <= tolerance:
            return flow.state, step
        flow = flow.stepped(force, gains.step_size, gains.momentum)
    return flow.state, max_steps


def by_descent(
    system: System, state: Tensor, tolerance: float, max_steps: int
) -> tuple[Tensor, int]:
    """L-BFGS, started again whenever the rotations that it was to avoid have themselves turned."""
    steps, gains = 0, Gains().paced(system.cost.pace)
    while steps < max_steps and residual(system.force(state)) > tolerance:
        state, taken = _descended(system, state, tolerance, max_steps - steps)
        steps += taken
        if steps < max_steps:
            # Near enough, the cost falls by less than its rounding, but the flow doesn't need it.
            state, taken = by_flow(system, state, gains, tolerance, min(50, max_steps - steps))
            steps += taken
    return state, steps


def _descended(
    system: System, start: Tensor, tolerance: float, max_steps: int
) -> tuple[Tensor, int]:
    turns = system.rotations(start)

    def objective(flat: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        energy, force = system.cost.energy_and_force(torch.from_numpy(flat).view(start.shape))
        return energy, np.negative(system.free(force, turns).numpy().ravel())

    options = {
        "gtol": UNIT * tolerance / len(start),
        "ftol": 0,
        "maxcor": 6,
        "maxfun": max_steps,
        "maxiter": max_steps,
    }
    found = minimize(objective, start.numpy().ravel(), jac=True, method="L-BFGS-B", options=options)
    return torch.from_numpy(found.x).view(start.shape), found.nfev
