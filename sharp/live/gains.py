"""How far a step goes: its size and momentum, as given, as scheduled, or from the spectrum."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

MAX_STEP_SIZE = 100.0
HEADROOM = 1.15
"""The stiffest mode is allowed to stiffen by this factor as the layout moves."""
RUSHING_SPEED = 4e-3
RUSHING_MOMENTUM = 0.95
"""At that speed and above. More momentum carries rows over barriers, and makes them swing."""
COOLING = (110, 210)
"""Between these steps after a change, the step size falls to the share `COOL` of itself."""
COOL = 0.03


@dataclass(frozen=True)
class Gains:
    """A step is y ← y + step_size · v, where v ← momentum · v + f. Damping is 1 − momentum."""

    step_size: float = 0.65
    momentum: float = 0.9

    def __post_init__(self) -> None:
        if not (0 < self.step_size <= MAX_STEP_SIZE and 0 <= self.momentum < 1):
            raise ValueError(
                f"Invalid {self}: expected a step size in (0, {MAX_STEP_SIZE:g}] and a momentum "
                "in [0, 1)."
            )

    @classmethod
    def for_spectrum(cls, rates: NDArray[np.float64], excess: NDArray[np.float64]) -> Self:
        """The gains under which modes with these `rates` soonest shrink by their `excess`.

        Each mode is a damped oscillator of its own, so all candidates are simply raced on them.
        """
        momenta = np.repeat(1 - np.geomspace(1, 0.01, 30), 2)[:, None]
        limits = 2 * (1 + momenta) / (HEADROOM * rates.max())
        sizes = (limits * np.resize((1.0, 0.7), momenta.shape)).clip(max=MAX_STEP_SIZE)
        left, velocity = np.tile(excess, (len(sizes), 1)), np.zeros(())
        for _ in range(2000):
            velocity = momenta * velocity - rates * left
            left += sizes * velocity
            if (errors := np.square(left).sum(1)).min() <= 1:
                break
        return cls(float(sizes[errors.argmin(), 0]), float(momenta[errors.argmin(), 0]))

    @classmethod
    def scheduled(cls, age: int, speed: float) -> Self:
        """The gains `age` steps after a change, for rows that move `speed` in a step.

        A layout in upheaval gets more momentum, to carry it over small barriers. Later the steps
        shorten, because it would creep on for thousands of them at no gain that a reader sees.
        """
        cooled = min(max((age - COOLING[0]) / (COOLING[1] - COOLING[0]), 0), 1)
        rush = min(speed / RUSHING_SPEED, 1) * (1 - cooled)
        momentum = cls.momentum + rush * (RUSHING_MOMENTUM - cls.momentum)
        return cls(cls.step_size * COOL**cooled, momentum)

    def paced(self, pace: float) -> Self:
        return type(self)(pace * self.step_size, self.momentum)

    def safe(self) -> Self:
        """With a step size that is stable in any context, as the default one is."""
        usual = Gains()
        limit = usual.step_size * (1 + self.momentum) / (1 + usual.momentum)
        return type(self)(min(self.step_size, limit), self.momentum)
