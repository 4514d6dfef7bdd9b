"""The layout in its shapes, at the pace of an animation.

Fitting every cluster's transport map takes as long as dozens of steps. So while the layout moves,
each step pays for a share of that work, and rows glide to their latest places within the shapes.
At rest the picture is drawn whole, so that it depends on nothing but the state.
"""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from sharp.hardware import SINGLE, converted
from sharp.live.moment import Moment, pinned_rows
from sharp.live.pins import Holds
from sharp.methods.noise import fit_noise_map
from sharp.randomness import seeded
from sharp.shaping.family import spread
from sharp.shaping.sketch import Sketch
from sharp.shaping.transport import TransportMap

FASTEST_CYCLE = 3
SLOWEST_CYCLE = 32
"""The steps in which the whole picture is brought up to date: just after a change, and later."""
STEP_BUDGET = 3500
"""The rows that one step may draw, unless the slowest cycle needs more."""
PIECE_OVERHEAD = 300
PIECE_ROWS = 2048
COLLAPSING_SPREAD = 0.1
"""At λ = 1, a shape shrinks with its class from this spread on."""


class _Glide:
    """Values that reach their goals in a straight line."""

    def __init__(self, count: int, dims: int) -> None:
        self.shown = torch.zeros(count, dims, dtype=torch.float64)
        self._goals, self._left = self.shown.clone(), self.shown.new_zeros(count, 1)

    def aim(self, which: Tensor | slice, goals: Tensor, steps: float) -> None:
        self._goals[which], self._left[which] = goals, steps

    def advance(self, steps: int) -> None:
        self.shown = self.shown.lerp(self._goals, steps / self._left.clamp(min=steps))
        self._left -= steps

    def start_from(self, shown: Tensor, steps: int) -> None:
        self.shown = shown
        self._left.fill_(steps)


@dataclass(frozen=True)
class _Piece:
    """Some of a cluster's rows. The first piece is a random sample, and gives the map."""

    label: Any
    rows: Tensor
    first: bool


class Drawing:
    """Draws the moments that share one grouping and one set of shapes."""

    def __init__(self, moment: Moment, earlier: "Drawing | None" = None) -> None:
        self._moment, self._layout = moment, moment.layout
        self._groups = groups = moment.grouping.shaped()
        self._moulds = {label: moment.shapes.moulds[label] for label in groups}
        # Noise has a last slot, whose shift stays 0.
        self._slots = torch.full((len(self._layout),), len(groups))
        for slot, rows in enumerate(groups.values()):
            self._slots[rows] = slot
        self._places = _Glide(*self._layout.shape)
        self._shifts = _Glide(len(groups) + 1, self._layout.shape[1])
        self._maps: dict[Any, TransportMap] = {}
        self._sizes: dict[Any, float] = {}
        with seeded(moment.context.seed):
            self._pieces = [
                _Piece(label, part, number == 0)
                for label, rows in groups.items()
                for number, part in enumerate(_shuffled_parts(rows))
            ]
        self._done = 0.0
        if earlier is None or not earlier._glides_to(moment) or moment.is_calm:
            self._redraw()
        else:
            self._go_on_from(earlier)

    def suits(self, moment: Moment) -> bool:
        return moment.shapes is self._moment.shapes and moment.grouping is self._moment.grouping

    def follow(self, moment: Moment) -> None:
        before, steps = self._moment, moment.steps - self._moment.steps
        if moment is before:
            return
        self._moment, self._layout = moment, moment.layout
        if steps >= SLOWEST_CYCLE or (moment.is_calm and moment.rests != before.rests):
            self._redraw()
        elif steps:
            self._work_for(steps)
        if moment.context.pins is not before.context.pins:
            self._arrange(0)
            self._shifts.advance(1)

    def positions(self) -> Tensor:
        context = self._moment.context
        positions = self._layout.lerp(self._shaped(), context.settings.shape_strength)
        return Holds.of(pinned_rows(context, None), *positions.shape).imposed(positions)

    def shifts(self) -> dict[Any, Tensor]:
        """How far each cluster's shape is drawn from where it was learned."""
        return dict(zip(self._moulds, self._shifts.shown[:-1], strict=True))

    def outlines(self) -> dict[Any, Tensor]:
        return {
            label: torch.from_numpy(self._moulds[label].shape.outline) + shift
            for label, shift in self.shifts().items()
        }

    def _shaped(self) -> Tensor:
        return self._places.shown + self._shifts.shown[self._slots]

    def _glides_to(self, moment: Moment) -> bool:
        same_rows = moment.context.frame is self._moment.context.frame
        return same_rows and 0 < moment.steps - self._moment.steps < SLOWEST_CYCLE

    def _go_on_from(self, earlier: "Drawing") -> None:
        """In the same shapes, the next steps do the drawing, so that the picture doesn't stall."""
        if same_shapes := earlier._moment.shapes is self._moment.shapes:
            self._maps |= earlier._maps
            self._arrange(0)
            self._shifts.advance(1)
        else:
            self._redraw()
        shown = earlier._shaped() - self._shifts.shown[self._slots]
        if same_shapes:
            self._places.aim(slice(None), shown, 0)
        self._places.start_from(shown, SLOWEST_CYCLE)

    def _redraw(self) -> None:
        self._maps.clear()
        self._done = 0.0
        for piece in self._pieces:
            self._fill(piece, 0)
        self._arrange(0)
        self._places.advance(1)
        self._shifts.advance(1)

    def _work_for(self, steps: int) -> None:
        count = len(self._pieces)
        affordable = (len(self._layout) + PIECE_OVERHEAD * count) / STEP_BUDGET
        cycle = min(max(FASTEST_CYCLE, affordable, self._moment.age / 2), SLOWEST_CYCLE)
        start, self._done = self._done, self._done + count * min(steps / cycle, 1)
        for turn in range(math.ceil(start), math.ceil(self._done)):
            if turn % count == 0:
                self._arrange(cycle)
            self._fill(self._pieces[turn % count], cycle)
        self._places.advance(steps)
        self._shifts.advance(steps)

    def _arrange(self, steps: float) -> None:
        moment = self._moment
        pinned = {p.cluster: torch.from_numpy(p.at) for p in moment.context.pins if p.ids is None}
        shifts = moment.shapes.shifts(moment.grouping, self._layout, pinned)
        self._shifts.aim(slice(-1), shifts, steps)
        if (noise := self._slots == len(shifts)).any():
            points = [self._layout[rows] for rows in self._groups.values()]
            sketch = Sketch(list(range(len(points))), self._slots.bincount()[:-1], points)
            pairs = zip(self._moulds.values(), shifts.numpy(), strict=True)
            around = fit_noise_map(sketch, [mould.shape.moved(shift) for mould, shift in pairs])
            self._places.aim(noise, around(self._layout[noise]), steps)

    def _fill(self, piece: _Piece, steps: float) -> None:
        label, mould, points = piece.label, self._moulds[piece.label], self._layout[piece.rows]
        if piece.first:
            self._maps[label], places = mould.target.fit(points, self._maps.get(label))
            full = COLLAPSING_SPREAD if self._moment.context.blend == 1 else 1e-6
            self._sizes[label] = min(float(spread(points)) / full, 1)
        else:
            places = converted(self._maps[label], SINGLE)(points.float()).double()
        places = mould.interior(places) if mould.interior else places
        centre = torch.from_numpy(mould.shape.centre)
        self._places.aim(piece.rows, centre.lerp(places, self._sizes[label]), steps)


def _shuffled_parts(rows: Tensor) -> tuple[Tensor, ...]:
    return rows[torch.randperm(len(rows))].tensor_split(math.ceil(len(rows) / PIECE_ROWS))
