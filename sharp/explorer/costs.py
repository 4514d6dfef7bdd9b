"""The cost curve."""

import time
from collections import deque
from typing import Any

import numpy as np

from sharp.live import LiveProjection

SAMPLES = 300
SHARE = 0.08
"""Of the time, what may be spent on it while the layout moves."""


class Costs:
    """`changes` counts the user's, which are marked on the curve."""

    def __init__(self) -> None:
        self.changes, self._due, self._seconds = 0, 0.0, 0.0
        self._samples: deque[tuple[int, float, int]] = deque(maxlen=SAMPLES)

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def clear(self) -> None:
        self._samples.clear()

    def sample(self, live: LiveProjection) -> dict[str, Any]:
        """The curve, with the present cost at its end."""
        start = time.monotonic()
        self._samples.append((live.steps, live.cost, self.changes))
        # The quicker of two, since one may have had to wait for a new neighbour graph.
        earlier, self._seconds = self._seconds, time.monotonic() - start
        self._due = start + min(earlier, self._seconds) / SHARE
        steps, costs, changes = np.array(self._samples, dtype=np.float64).T
        return {"steps": steps, "costs": costs, "changes": changes}
