"""A live projection with a timeline, driven by a page's commands. One thread uses it at a time."""

import copy
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sharp.clusters.pseudo_labels import NOISE
from sharp.explorer import commands
from sharp.explorer.source import Source
from sharp.explorer.timeline import Indices
from sharp.live import LiveProjection
from sharp.live.history import UNDO_DEPTH
from sharp.live.pins import FURTHEST
from sharp.live.projection import STEERED_ROWS


@dataclass(frozen=True, eq=False)
class View:
    """The picture at one step, for any thread to read. Arrays have an entry for each of `rows`.

    `clusters` are indices into `classes`, as are the keys of `outlines`. `era` changes with
    anything but time, so places from different eras don't belong to one trail.
    """

    time: int
    era: int
    rows: Indices
    positions: NDArray[np.float64]
    classes: list[Any]
    clusters: Indices
    confidence: NDArray[np.float64]
    movement: NDArray[np.float64]
    membership: dict[str, Any]
    outlines: dict[int, NDArray[np.float64]]

    @property
    def labels(self) -> NDArray[Any]:
        return pd.Series(self.classes).to_numpy()[self.clusters]


class Steering:
    """The projection knows each row by its item's number."""

    def __init__(self, source: Source, options: dict[str, Any]) -> None:
        if options.get("n_components", 2) != 2:
            raise ValueError(
                "The explorer steers plots of two dimensions. To look at one of three, use "
                "`sharp project --plot out.html`."
            )
        self.source, self.options = source, options
        self.time, self.era, self.rows = 0, 0, source.timeline.rows_at(0)
        self.live = LiveProjection(*source.inputs(self.rows), ids=self.items, **options)
        # A class keeps its number, and so its colour, while it is away.
        self.classes = list(source.classes)
        self._gesture: str | None = None
        self._earlier: deque[tuple[int, int]] = deque(maxlen=UNDO_DEPTH + 1)
        """The time and the era that each undo returns to."""
        self._before_reset: tuple[LiveProjection, deque[tuple[int, int]]] | None = None
        self._eras = 0

    @property
    def items(self) -> Indices:
        return self.source.timeline.items[self.rows]

    @property
    def laid_out_rows(self) -> int:
        return min(len(self.rows), self.options.get("max_rows", STEERED_ROWS))

    def set(self, gesture: str | None = None, **changes: Any) -> None:
        if changes.get("shape_params") and changes.get("shape") == self.live.context["shape"]:
            del changes["shape"]  # naming it anew would drop its regularizers' weights
        self._change(gesture, self.live.set, **changes)

    def weigh(self, command: commands.Weigh) -> None:
        weights = self.live.weights
        weights[commands.unpacked(command.features, len(weights))] = command.weight
        self.set(command.gesture, weights=weights)

    def pin(self, command: commands.Pin, selected: NDArray[np.bool_]) -> None:
        held: dict[str, Any] = {"rows": selected[self.items]}
        if (cluster := command.cluster) is not None:
            held = {"cluster": self.classes[commands.within(cluster, len(self.classes), "cluster")]}
        at = np.clip(command.at, -FURTHEST, FURTHEST)
        self._change(command.gesture, self.live.pin, at=at, **held)

    def unpin(self, command: commands.Unpin) -> None:
        held = {}
        if command.pin is not None:
            pins = self.live.context["pins"]
            held = pins[commands.within(command.pin, len(pins), "pin")]
            del held["at"]
        self._change(command.gesture, self.live.unpin, **held)

    def seek(self, time: int, gesture: str | None = None) -> None:
        timeline = self.source.timeline
        if commands.within(time, len(timeline), "time") == self.time:
            return
        rows, era = timeline.rows_at(time), self.era
        X, y = self.source.inputs(rows)
        self._change(gesture, self.live.update, X=X, y=y, ids=timeline.items[rows])
        self._arrive(time, era)

    @property
    def can_undo(self) -> bool:
        return self.live.can_undo or self._before_reset is not None

    def undo(self) -> None:
        if self._before_reset is None or self.live.can_undo:
            self.live.undo()
        else:
            (self.live, self._earlier), self._before_reset = self._before_reset, None
        self._arrive(*self._earlier.pop())
        self._gesture = None

    def reset(self) -> None:
        """It can be undone, or one slip of the hand would lose all the steering."""
        if self.live.can_undo:
            self._earlier.append((self.time, self.era))
            self._before_reset = self.live, self._earlier.copy()
        self.live = copy.copy(self.live).reset()
        self._eras += 1
        self._arrive(0, self._eras)
        self._gesture = None

    def rehearse(self) -> None:
        """A change of a copy, so that the thread has its memory ready for the first real one."""
        if self.laid_out_rows <= STEERED_ROWS:
            _ = copy.copy(self.live).reset().set(weights={0: 2}).step().positions

    def view(self, plain: bool = False) -> View:
        """With `plain`, of the layout before it is shaped."""
        live, drawn = self.live, self.live.drawn
        known = set(self.classes)
        self.classes = self.classes + [c for c in drawn.classes.tolist() if c not in known]
        codes = {label: code for code, label in enumerate(self.classes)}
        outlines = {} if plain else {codes[label]: edge for label, edge in live.outlines.items()}
        return View(
            self.time,
            self.era,
            self.rows,
            live.state if plain else live.positions,
            self.classes,
            pd.Index(self.classes).get_indexer(drawn.labels),
            drawn.confidence,
            live.movement,
            self._membership(codes),
            outlines,
        )

    def _membership(self, codes: dict[Any, int]) -> dict[str, Any]:
        noise = self.options.get("noise_label") if self.source.label else NOISE
        return {
            "accuracy": self.live.drawn.holdout_accuracy,
            "given": self.options.get("membership") == "given",
            "noise": codes.get(noise),
        }

    def _change(self, gesture: str | None, change: Any, **arguments: Any) -> None:
        amend = gesture is not None and gesture == self._gesture and self.live.can_undo
        change(**arguments, amend=amend)
        # A history that has grown too large starts afresh, even within a gesture.
        if not amend or len(self.live.history) == 1:
            self._earlier.append((self.time, self.era))
        self._eras += 1
        self._gesture, self.era = gesture, self._eras

    def _arrive(self, time: int, era: int) -> None:
        if time != self.time:
            self.rows = self.source.timeline.rows_at(time)
        self.time, self.era = time, era
