"""Which rows are flagged as unlike the training data."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sharp.errors import counted

LIMITS = (1.0, 1.5)
MANY_NOVEL = 0.05


@dataclass
class NoveltyTally:
    """Counts over rows that may come in batches. `passed` is by limit."""

    rows: int = 0
    passed: dict[float, int] = field(default_factory=lambda: dict.fromkeys(LIMITS, 0))
    highest: float = -np.inf
    highest_row: int = 0

    def add(self, novelty: NDArray[np.floating]) -> NoveltyTally:
        for limit in LIMITS:
            self.passed[limit] += int(np.count_nonzero(novelty > limit))
        if len(novelty) and novelty.max() > self.highest:
            self.highest = float(novelty.max())
            self.highest_row = self.rows + int(novelty.argmax())
        self.rows += len(novelty)
        return self

    @property
    def limit(self) -> float:
        """1% of ordinary rows pass the lower limit, so that one counts only if many do."""
        lower, upper = LIMITS
        return lower if self.passed[lower] > 3 + MANY_NOVEL * self.rows else upper

    def notes(self, ids: Sequence[str | None] | None = None) -> list[str]:
        """`ids` are the rows' names."""
        name = repr(it) if ids and (it := ids[self.highest_row]) else f"row {self.highest_row + 1}"
        count = self.passed[self.limit]
        note = (
            f"Unlike the training data: {counted(count, 'row')} with novelty above "
            f"{self.limit:g}; the most unusual is {name}."
        )
        return [note] if count else []


def novelty_limit(novelty: NDArray[np.floating]) -> float:
    """Rows above this are flagged."""
    return NoveltyTally().add(novelty).limit
