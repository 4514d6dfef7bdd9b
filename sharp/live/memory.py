"""What the layout remembers of the last frame, or of a layout that the user gave.

It then changes no more than its context does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from sharp.layout.cost import UNIT
from sharp.layout.tethers import TETHER, Tethers

NUDGE = 0.005
"""A smaller change, of the data or of λ, leaves the tethers as they are."""
DRIFT = 0.05
"""Past this share of change, what was learned from the metric or the data is learned again."""


@dataclass(frozen=True, eq=False)
class Memory:
    """
    Attributes:
        places: Where each row is tethered, if it is.
        change: The share of change in the data since then.
        balance: For a given layout, the force on each row that makes it an equilibrium.
    """

    places: Tensor | None = None
    strength: float = 0.0
    change: float = 0.0
    balance: Tensor | None = None

    def tethers(self, by_node: Callable[[Tensor], Tensor]) -> Tethers | None:
        if self.places is None:
            return None
        balance = 0.0 if self.balance is None else by_node(self.balance).T.contiguous()
        return Tethers(UNIT * by_node(self.places).T.contiguous(), self.strength, balance)

    def pinned(self) -> Self:
        """Pins cut the tethers. A given layout's stay, or moving one row would rearrange all."""
        return type(self)() if self.balance is None else self

    def after(
        self, change: float, sources: Tensor, leapt: Tensor, layout: Tensor, inertia: float
    ) -> Self:
        """Tying the rows anew lets the layout relax, so it waits for a real change.

        Rows that have arrived or `leapt` are tied at once.
        """
        if not inertia:
            return type(self)()
        change += self.change
        if change > (NUDGE if self.balance is None else DRIFT):
            return type(self)(layout, TETHER * inertia)
        places = self.places
        if places is not None:
            places = torch.where(leapt[:, None], layout, places[sources])
        if self.balance is None:
            return type(self)(places, TETHER * inertia, change)
        return type(self)(places, self.strength, change, self.balance[sources] * ~leapt[:, None])
