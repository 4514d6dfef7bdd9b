"""When the projection steps, when time moves on, and what the pages are told of it."""

import time
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from sharp.explorer import commands
from sharp.explorer.analysis import Analysis
from sharp.explorer.catalogue import plain_shape
from sharp.explorer.display import Display
from sharp.explorer.hub import Hub
from sharp.explorer.steering import Steering
from sharp.live import LiveProjection

FRAME_SECONDS = 1 / 50
STEPS_PER_FRAME = 4
"""At most, so that a small projection moves slowly enough to be followed."""
PATIENCE_STEPS = 5000
"""A layout that is still restless this long after a change is paused."""
DWELL_SECONDS = 0.7
DWELL_STEPS = 120
"""In play, each time lasts both this long and, unless it comes to rest, this many steps."""
POLL_SECONDS = 0.05
COST_SAMPLES = 300
COST_SHARE = 0.08
"""Of the time, what may be spent on the cost curve."""


class Motion:
    def __init__(self, steering: Steering, display: Display, hub: Hub) -> None:
        self._steering, self._display, self._hub = steering, display, hub
        self._paused = self._playing = False
        self._analysis: Analysis | None = None
        self._changed, self._context_is_old = True, True
        self._changed_at = (0, time.monotonic())
        self._plays = 0
        self._costs: deque[tuple[int, float, int]] = deque(maxlen=COST_SAMPLES)
        self._changes, self._cost_due, self._cost_seconds = 0, 0.0, 0.0

    def obey(self, command: commands.Steer) -> None:
        steering = self._steering
        self._context_is_old = True
        match command:
            case commands.Press(do="pause" | "resume"):
                self._paused, self._playing = command.do == "pause", False
                self._changed_at = (self._live.steps, time.monotonic())
                return
            case commands.Press(do="stop"):
                self._playing = False
                return
            case commands.Analyse():
                self._analyse(None if command.kind == "none" else Analysis(command, steering))
                self._playing = False
                return
            case commands.Press(do="step"):
                self._paused, self._playing = True, False
                self._live.step()
            case commands.Press(do="undo" | "reset"):
                (steering.undo if command.do == "undo" else steering.reset)()
                self._playing = False
                self._costs.clear()
            case commands.Press(do="play"):
                self._paused, self._playing, self._plays = False, True, self._plays + 1
                self._next_time()
            case commands.Seek():
                steering.seek(command.time, command.gesture)
                self._playing = False
            case commands.Set():
                steering.set(**command.model_dump(exclude={"do"}))
            case commands.Weigh():
                steering.weigh(command)
            case commands.Pin():
                steering.pin(command, self._display.selected)
            case commands.Unpin():
                steering.unpin(command)
        self.note_change()

    def note_change(self) -> None:
        self._analyse(None)
        self._changes += 1
        self._changed_at = (self._live.steps, time.monotonic())

    def halt(self) -> None:
        """After a fault, which would otherwise come again with every frame."""
        self._paused, self._playing = self._analysis is None, False
        self._analyse(None)
        self._hub.publish(status=self._status(), context=self._context())

    def announce(self, task: str) -> None:
        """Names what is about to hold the picture still."""
        self._hub.publish(status=self._status() | {"task": task})

    def tick(self) -> float | None:
        """Move on by one frame. Returns the seconds until the next, or None if there is none."""
        start, analysis = time.monotonic(), self._analysis
        if self._playing and self._has_dwelt():
            self._next_time()
            self.note_change()
        if analysis is not None and analysis.result is None:
            self._changed |= analysis.is_settling
            analysis.advance()
            if analysis.result is not None:
                self._hub.publish(analysis=analysis.result)
        elif self._is_moving:
            self._step(start)
        self.publish()
        if self._is_moving or (analysis is not None and analysis.is_settling):
            return FRAME_SECONDS - (time.monotonic() - start)
        waiting = self._playing or (analysis is not None and analysis.result is None)
        return POLL_SECONDS if waiting else None

    def publish(self) -> None:
        topics = {"status": self._status()}
        if self._context_is_old:
            topics["context"], self._context_is_old = self._context(), False
        if not self._changed:
            self._hub.publish(**topics)
            return
        self._changed = False
        # Arrows are shifts of the layout, and would mislead if drawn on its shaped picture.
        self._display.show(self._steering.view(plain=self._analysis is not None), **topics)
        self._sample_cost()

    @property
    def _live(self) -> LiveProjection:
        return self._steering.live

    @property
    def _is_moving(self) -> bool:
        return not (self._paused or self._live.at_rest or self._analysis)

    def _step(self, start: float) -> None:
        for taken in range(1, STEPS_PER_FRAME + 1):
            self._live.step()
            # The rest of the frame's time is for shaping and sending the picture.
            if (time.monotonic() - start) * (taken + 1) / taken > FRAME_SECONDS / 2:
                break
        self._changed = True
        if self._live.steps - self._changed_at[0] > PATIENCE_STEPS:
            self._paused = True

    def _has_dwelt(self) -> bool:
        step, moment = self._changed_at
        arrived = self._live.at_rest or self._live.steps - step >= DWELL_STEPS
        return arrived and time.monotonic() - moment >= DWELL_SECONDS

    def _next_time(self) -> None:
        count = len(self._steering.source.timeline)
        self._steering.seek((self._steering.time + 1) % count, f"play {self._plays}")
        self._playing = self._steering.time < count - 1

    def _analyse(self, analysis: Analysis | None) -> None:
        if self._analysis is not None:
            self._analysis.cancel()
        self._analysis, self._changed, self._context_is_old = analysis, True, True
        self._hub.publish(analysis={"kind": "none"} if analysis is None else analysis.asked)

    def _sample_cost(self) -> None:
        start = time.monotonic()
        if self._is_moving and start < self._cost_due:
            return
        self._costs.append((self._live.steps, self._live.cost, self._changes))
        # The quicker of two, since one may have had to wait for a new neighbour graph.
        earlier, self._cost_seconds = self._cost_seconds, time.monotonic() - start
        self._cost_due = start + min(earlier, self._cost_seconds) / COST_SHARE
        steps, costs, changes = np.array(self._costs, dtype=np.float64).T
        self._hub.publish(costs={"steps": steps, "costs": costs, "changes": changes})

    def _status(self) -> dict[str, Any]:
        analysis = self._analysis
        return {
            "paused": self._paused,
            "playing": self._playing,
            "settled": self._live.at_rest,
            "steps": self._live.steps,
            "task": "Analysing" if analysis is not None and analysis.result is None else None,
        }

    def _context(self) -> dict[str, Any]:
        context, steering = self._live.context, self._steering
        shape, options = None, dict[str, Any]()
        if not isinstance(context["shape"], Mapping):
            shape, options = plain_shape(context["shape"], context["shape_params"])
        codes = {label: code for code, label in enumerate(steering.classes)}
        pins = [
            {"at": pin["at"], "cluster": codes.get(pin.get("cluster"))} for pin in context["pins"]
        ]
        return {
            name: context[name] for name in ("class_blend", "n_neighbors", "shape_strength")
        } | {
            "weights": self._live.weights,
            "shape": shape,
            "shape_params": options,
            "pins": pins,
            "canUndo": steering.can_undo,
            "time": steering.time,
        }
