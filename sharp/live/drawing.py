"""The layout in its shapes, at the pace of an animation.

Fitting every cluster's transport map takes as long as dozens of steps. So while the layout moves,
each step pays for a share of that work, and rows glide to their latest places within the shapes.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from sharp.live.moment import Moment, pinned_rows
from sharp.live.pins import Holds
from sharp.live.shapes import Mould
from sharp.randomness import seeded
from sharp.shaping.family import spread
from sharp.shaping.sketch import members
from sharp.shaping.transport import TransportMap

CYCLE = 12
"""The whole picture is brought up to date within this many steps."""
PIECE_ROWS = 2048
COLLAPSING_SPREAD = 0.1
"""At λ = 1, a shape shrinks with its class from this spread on."""


class _Glide:
    """Values that reach their goals in a straight line, over one cycle."""

    def __init__(self, count: int, dims: int) -> None:
        self.shown = torch.zeros(count, dims, dtype=torch.float64)
        self._goals, self._left = self.shown.clone(), self.shown.new_zeros(count, 1)

    def aim(self, which: Tensor | slice, goals: Tensor, steps: int) -> None:
        self._goals[which], self._left[which] = goals, steps

    def advance(self, steps: int) -> None:
        self.shown = self.shown.lerp(self._goals, steps / self._left.clamp(min=steps))
        self._left -= steps

    def start_from(self, shown: Tensor, steps: int) -> None:
        self.shown = shown
        self._left.fill_(steps)


class Drawing:
    """Draws the moments that share one grouping and one set of shapes."""

    def __init__(self, moment: Moment, earlier: "Drawing | None" = None) -> None:
        self._moment, self._layout = moment, moment.layout
        groups, classes = members(moment.grouping.clusters), moment.grouping.classes.tolist()
        self._moulds = {classes[c]: moment.shapes.place()[classes[c]] for c in groups}
        self._slots = moment.grouping.clusters.unique(return_inverse=True)[1]
        self._places = _Glide(*self._layout.shape)
        self._shifts = _Glide(len(groups), self._layout.shape[1])
        self._fitted: tuple[TransportMap, float]
        self._pieces: list[Callable[[], None]] = [self._arrange]
        with seeded(moment.context.seed):
            for mould, rows in zip(self._moulds.values(), groups.values(), strict=True):
                parts = rows[torch.randperm(len(rows))].tensor_split(-(-len(rows) // PIECE_ROWS))
                self._pieces += [
                    partial(self._fill, mould, each, each is parts[0]) for each in parts
                ]
        self._pace = math.ceil(len(self._pieces) / CYCLE)
        self._cycle = math.ceil(len(self._pieces) / self._pace)
        self._redraw()
        if earlier is not None and earlier._glides_to(moment) and not moment.is_calm:
            self._places.start_from(earlier._shaped() - self._shifts.shown[self._slots], CYCLE)
            self._exact = False

    def suits(self, moment: Moment) -> bool:
        return moment.shapes is self._moment.shapes and moment.grouping is self._moment.grouping

    def follow(self, moment: Moment) -> None:
        before, steps = self._moment, moment.steps - self._moment.steps
        self._moment, self._layout = moment, moment.layout
        moved = moment.flow is not before.flow
        if steps >= self._cycle or (moment.is_calm and (moved or not self._exact)):
            self._redraw()
        elif steps:
            self._work(steps * self._pace)
            self._places.advance(steps)
            self._shifts.advance(steps)
            self._exact = False
        if moment.context.pins is not before.context.pins:
            self._arrange()
            self._shifts.advance(CYCLE)

    def positions(self) -> Tensor:
        context = self._moment.context
        positions = self._layout.lerp(self._shaped(), context.settings.shape_strength)
        return Holds.of(pinned_rows(context, None), *positions.shape).imposed(positions)

    def outlines(self) -> dict[Any, Tensor]:
        return {
            label: torch.from_numpy(mould.shape.outline) + shift
            for (label, mould), shift in zip(self._moulds.items(), self._shifts.shown, strict=True)
        }

    def _shaped(self) -> Tensor:
        return self._places.shown + self._shifts.shown[self._slots]

    def _glides_to(self, moment: Moment) -> bool:
        same_rows = moment.context.frame is self._moment.context.frame
        return same_rows and 0 < moment.steps - self._moment.steps < CYCLE

    def _redraw(self) -> None:
        self._next = 0
        self._work(len(self._pieces))
        self._places.advance(CYCLE)
        self._shifts.advance(CYCLE)
        self._exact = True

    def _work(self, pieces: int) -> None:
        for _ in range(pieces):
            self._pieces[self._next]()
            self._next = (self._next + 1) % len(self._pieces)

    def _arrange(self) -> None:
        moment = self._moment
        pinned = {p.cluster: torch.from_numpy(p.at) for p in moment.context.pins if p.ids is None}
        shifts = moment.shapes.shifts(moment.grouping, self._layout, pinned)
        self._shifts.aim(slice(None), shifts, self._cycle)

    def _fill(self, mould: Mould, rows: Tensor, first: bool) -> None:
        """A cluster's first piece is a random sample of it, and gives the map for the others."""
        points = self._layout[rows]
        if first:
            full = COLLAPSING_SPREAD if self._moment.context.blend == 1 else 1e-6
            self._fitted = mould.map_from(points), min(float(spread(points)) / full, 1)
        transport, size = self._fitted
        places = torch.from_numpy(mould.shape.centre).lerp(mould.filled(transport, points), size)
        self._places.aim(rows, places, self._cycle)
