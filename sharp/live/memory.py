"""What the layout remembers of the last frame, so that it changes no more than the data does."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from sharp.live.frames import NEW

TETHER = 0.1
"""A tether's stiffness at an inertia of 1. A row's edges have about 2 together."""
NOTICED_CHANGE = 0.005


@dataclass(frozen=True, eq=False)
class Memory:
    """The place that each row is tethered to, if any, and the share of change in the data since."""

    places: Tensor | None = None
    strength: float = 0.0
    change: float = 0.0

    def after(self, change: float, sources: Tensor, layout: Tensor, inertia: float) -> Self:
        """Tying the rows anew lets the layout relax a little, so it waits for a real change."""
        if not inertia:
            return type(self)()
        if self.change + change > NOTICED_CHANGE:
            return type(self)(layout, TETHER * inertia)
        places = self.places
        if places is not None:
            places = torch.where(sources[:, None] == NEW, layout, places[sources])
        return type(self)(places, TETHER * inertia, self.change + change)
