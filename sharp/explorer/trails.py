"""Where the selected items rested at earlier times."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharp.explorer.timeline import Timeline
from sharp.explorer.view import View

MAX_TRAILS = 200
TRAIL_LENGTH = 100


class Trails:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._era = timeline, 0
        self._places = np.full((len(timeline.items), 2), np.nan, np.float32)
        self._followed = np.empty(0, np.intp)

    def follow(self, items: NDArray[np.bool_]) -> None:
        timeline = self._timeline
        followed = np.isin(timeline.items, np.flatnonzero(items)[:MAX_TRAILS])
        rows = np.flatnonzero(followed & (len(timeline) > 1))
        self._followed = rows[np.lexsort((timeline.times[rows], timeline.items[rows]))]

    def note(self, view: View) -> None:
        if view.setup.era != self._era:
            self._places.fill(np.nan)
        self._era = view.setup.era
        if view.is_final and len(self._timeline) > 1:
            self._places[view.rows] = view.positions

    def behind(self, view: View) -> dict[str, Any]:
        """Item by item, and in order of time."""
        timeline, rows = self._timeline, self._followed
        ages = view.setup.time - timeline.times[rows]
        rows = rows[(ages > 0) & (ages <= TRAIL_LENGTH) & ~np.isnan(self._places[rows, 0])]
        rows = rows[:0] if view.is_plain else rows
        return {"items": timeline.items[rows].astype(np.int32), "places": self._places[rows]}
