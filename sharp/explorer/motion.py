"""When the projection steps, when time moves on, and what the pages are told of it."""

import time
from typing import Any

from sharp.explorer import commands
from sharp.explorer.analysis import Analysis
from sharp.explorer.controls import control_values
from sharp.explorer.costs import Costs
from sharp.explorer.display import Display
from sharp.explorer.finishing import Finishing
from sharp.explorer.hub import Hub
from sharp.explorer.steering import Steering
from sharp.live import LiveProjection

FRAME_SECONDS = 1 / 50
STEPS_PER_FRAME = 4
"""At most, so that a small projection moves slowly enough to be followed."""
PATIENCE_STEPS = 5000
"""A layout that is still restless this long after a change is paused."""
DWELL_SECONDS = 0.3
"""In play, each time stays on view this long once it has come to rest."""
POLL_SECONDS = 0.05


class Motion:
    def __init__(self, steering: Steering, display: Display, hub: Hub) -> None:
        self._steering, self._display, self._hub, self._costs = steering, display, hub, Costs()
        self._paused = self._playing = False
        self._analysis: Analysis | None = None
        self._finishing: Finishing | None = None
        self._changed, self._context_is_old, self._unfinished = True, True, False
        self._changed_at, self._shown_at, self._plays = 0, 0.0, 0
        self._analyse(None)

    @property
    def arrows(self) -> dict[str, Any] | None:
        """The result of the analysis on view."""
        return None if self._analysis is None else self._analysis.result

    def obey(self, command: commands.Steer) -> None:
        steering, self._context_is_old = self._steering, True
        match command:
            case commands.Press(do="pause" | "resume"):
                self._paused, self._playing = command.do == "pause", False
                self._changed_at = self._live.steps
                self._changed |= not self._live.at_rest  # a picture that stops gets its marks
            case commands.Press(do="stop"):
                self._playing = False
            case commands.Analyse():
                self._analyse(None if command.kind == "none" else Analysis(command, steering))
                self._playing = False
            case commands.Arrange() | commands.Rename():
                steering.obey(command, self._display.selected)
                # The picture stays as it is until it has been finished anew.
                self._unfinished = self._finishing is not None
                self._changed |= self._finishing is None
            case _:
                self._move(command)
                self.note_change()

    def note_change(self) -> None:
        self._analyse(None)
        self._costs.changes += 1
        self._changed_at = self._live.steps

    def halt(self) -> float | None:
        """After a fault, which would otherwise come again with every frame. Returns as `tick`."""
        self._paused, self._playing = self._paused or self._is_moving, False
        self._unfinished, was_analysing = False, self._analysis is not None
        self._analyse(None)
        self._hub.publish(status=self._status(), context=control_values(self._steering))
        return 0.0 if was_analysing else None  # the shapes have yet to come back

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
        return POLL_SECONDS if self._playing or self._task else None

    def come_to_rest(self) -> None:
        """All at once, with the rows in their order if one is asked for."""
        while self._is_moving:
            self._step(time.monotonic())
        self.publish(wait=bool(self._steering.setup.order))

    def publish(self, wait: bool = False) -> None:
        steering, analysis, view = self._steering, self._analysis, None
        if self._paused and self._live.is_outdated:  # no step will bring the clusters up to date
            self._live.catch_up()
            self._changed = True
        if changed := self._changed:
            # Arrows are shifts of the layout, and would mislead if drawn on its shaped picture.
            self._changed, view = False, steering.view(analysis.live if analysis else None)
            if self._finishing is not None:
                self._finishing.cancel()
            self._unfinished = not (self._is_moving or analysis)
            self._finishing = Finishing(self._live, view) if self._unfinished else None
        if self._unfinished and self._finishing is not None:
            finished = self._finishing.result(steering.setup, wait=wait)
            view, self._unfinished = finished or view, finished is None
        topics = {"status": self._status()}
        if self._context_is_old:
            topics["context"], self._context_is_old = control_values(steering), False
        if view is None:
            self._hub.publish(**topics)
        else:
            self._shown_at = time.monotonic()
            self._display.show(view, **topics)
        if changed and (self._costs.is_due or not self._is_moving):
            self._hub.publish(costs=self._costs.sample(self._live))

    @property
    def _live(self) -> LiveProjection:
        return self._steering.live

    @property
    def _is_moving(self) -> bool:
        return not (self._paused or self._live.at_rest or self._analysis)

    @property
    def _task(self) -> str | None:
        if self._analysis is not None and self._analysis.result is None:
            return "Analysing"
        if self._unfinished:
            return "Ordering" if self._steering.setup.order else "Marking"
        return None

    def _move(self, command: commands.Steer) -> None:
        if command.do == "play":
            self._paused, self._playing, self._plays = False, True, self._plays + 1
            self._next_time()
        elif command.do == "step":
            self._paused = True
            self._live.step()
        else:
            self._steering.obey(command, self._display.selected)
        if command.do in ("step", "undo", "reset", "seek", "label"):
            self._playing = False
        if command.do in ("undo", "reset", "label"):
            self._costs.clear()
        if command.do in ("seek", "split") and self._paused:
            self._live.catch_up(fill=True)

    def _step(self, start: float) -> None:
        for taken in range(1, STEPS_PER_FRAME + 1):
            self._live.step()
            # The rest of the frame's time is for shaping and sending the picture.
            if (time.monotonic() - start) * (taken + 1) / taken > FRAME_SECONDS / 2:
                break
        self._changed = True
        if self._live.steps - self._changed_at > PATIENCE_STEPS:
            self._paused, self._playing = True, False

    def _has_dwelt(self) -> bool:
        arrived = self._display.view.is_final and not self._changed
        return arrived and time.monotonic() - self._shown_at >= DWELL_SECONDS

    def _next_time(self) -> None:
        steering, count = self._steering, len(self._steering.source.timeline)
        steering.seek((steering.setup.time + 1) % count, f"play {self._plays}")
        self._playing = steering.setup.time < count - 1

    def _analyse(self, analysis: Analysis | None) -> None:
        if self._analysis is not None:
            self._analysis.cancel()
        self._analysis, self._changed, self._context_is_old = analysis, True, True
        self._hub.publish(analysis={"kind": "none"} if analysis is None else analysis.asked)

    def _status(self) -> dict[str, Any]:
        flags = {"paused": self._paused, "playing": self._playing, "settled": self._live.at_rest}
        return flags | {"steps": self._live.steps, "task": self._task}
