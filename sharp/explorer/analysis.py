"""Modes or a sensitivity, worked out piece by piece so that the controls stay alive meanwhile."""

import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharp.explorer.commands import Analyse, within
from sharp.explorer.steering import Steering
from sharp.live import LinearModel
from sharp.live.projection import MAX_STEPS

MAX_ROWS = 20_000
MODES = 6
SLICE_STEPS = 100

# Every slice but the last ends short of the equilibrium.
warnings.filterwarnings("ignore", "No equilibrium", module=__name__)
_solver = ThreadPoolExecutor(1, "sharp-analysis")


class Analysis:
    """`result` is for the page, once `advance` has got there.

    It settles a branch of the projection, `live`, so that the picture comes back as it was.
    """

    def __init__(self, command: Analyse, steering: Steering) -> None:
        within(command.feature, len(steering.source.features), "feature")
        if (count := steering.laid_out_rows) > MAX_ROWS:
            raise ValueError(
                f"Modes and sensitivities are worked out here for up to {MAX_ROWS:,} rows, and "
                f"these are {count:,}. Lower max_rows, or use LiveProjection in Python."
            )
        self.asked = {"kind": command.kind, "feature": command.feature}
        self.result: dict[str, Any] | None = None
        self._command, self._setup, self.live = command, steering.setup, steering.live.branch()
        self._spent = 0
        self._solving: Future[dict[str, Any]] | None = None

    @property
    def is_settling(self) -> bool:
        return self._solving is None

    def advance(self) -> None:
        live = self.live
        if self._solving is None:
            outcome = live.settle(max_steps=SLICE_STEPS)
            self._spent += max(outcome.steps, 1)
            if outcome:
                self._solving = _solver.submit(self._solve, live.linearize(), live.weights)
            elif self._spent > MAX_STEPS:
                raise ValueError("The layout has found no equilibrium, so it can't be analysed.")
        elif self._solving.done():
            self.result = self.asked | self._solving.result()

    def cancel(self) -> None:
        if self._solving is not None:
            self._solving.cancel()

    def _solve(self, linear: LinearModel, weights: NDArray[np.float64]) -> dict[str, Any]:
        if self._command.kind == "sensitivity":
            change = np.arange(len(weights)) == self._command.feature
            return {"fields": [self._by_item(linear.response(weights=change.astype(float)))]}
        if linear.n_modes < 1:
            raise ValueError("This layout has no modes: nothing in it is free to move by itself.")
        modes = linear.modes(min(MODES, linear.n_modes))
        return {
            "fields": [self._by_item(shape) for shape in modes.shapes],
            "eigenvalues": modes.eigenvalues,
            "timeConstants": modes.time_constants,
            "stable": modes.stable,
        }

    def _by_item(self, shifts: NDArray[np.float64]) -> NDArray[np.float32]:
        return self._setup.source.timeline.by_item(self._setup.rows, shifts.astype(np.float32), 0)
