"""A live projection with a timeline, driven by a page's commands. One thread uses it at a time."""

import copy
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharp.explorer import commands
from sharp.explorer.inspection import found_names
from sharp.explorer.setup import Setup
from sharp.explorer.source import Source
from sharp.explorer.view import View
from sharp.live import LiveProjection
from sharp.live.history import KEPT_CELLS, UNDO_DEPTH
from sharp.live.pins import FURTHEST
from sharp.live.projection import STEERED_ROWS
from sharp.live.state import State


class Steering:
    """The projection knows each row by its item's number. Undo restores it with its `setup`."""

    setup: Setup
    live: LiveProjection

    def __init__(self, source: Source, options: dict[str, Any]) -> None:
        if options.get("n_components", 2) != 2:
            raise ValueError(
                "The explorer steers plots of two dimensions. To look at one of three, use "
                "`sharp project --plot out.html`."
            )
        self._open(Setup(source, options, list(source.classes)))
        self._first = self.setup, self.live.checkpoint()
        self._earlier: deque[tuple[Setup, State]] = deque(maxlen=_undo_depth(source))
        self._gesture: str | None = None
        self._eras = count(1)
        self._named: tuple[Any, NDArray[Any], dict[Any, str]] = None, np.empty(0), {}

    @property
    def source(self) -> Source:
        return self.setup.source

    @property
    def laid_out_rows(self) -> int:
        return min(len(self.setup.rows), self.setup.options.get("max_rows", STEERED_ROWS))

    def obey(self, command: commands.Steer, selected: NDArray[np.bool_]) -> None:
        match command:
            case commands.Set():
                self.set(**command.model_dump(exclude={"do"}))
            case commands.Seek():
                self.seek(command.time, command.gesture)
            case commands.Press(do="undo"):
                self.undo()
            case commands.Press(do="reset"):
                self.reset()
            case commands.Weigh():
                self.weigh(command)
            case commands.Pin():
                self.pin(command, selected)
            case commands.Unpin():
                self.unpin(command)
            case commands.Arrange():
                self.arrange(command)
            case commands.Rename():
                self.rename(command)
            case commands.Split():
                self.split(command, selected)
            case commands.Label():
                self.label(command)

    def set(self, gesture: str | None = None, **changes: Any) -> None:
        if changes.get("shape_params") and changes.get("shape") == self.live.context["shape"]:
            del changes["shape"]  # naming it anew would drop its regularizers' weights
        with self._change(self._gesture if changes.pop("amend", False) else gesture):
            self.live.set(**changes, amend=True)

    def weigh(self, command: commands.Weigh) -> None:
        weights = self.live.weights
        weights[commands.unpacked(command.features, len(weights))] = command.weight
        self.set(command.gesture, weights=weights)

    def pin(self, command: commands.Pin, selected: NDArray[np.bool_]) -> None:
        held: dict[str, Any] = {"rows": selected[self.setup.items]}
        if command.cluster is not None:
            held = {"cluster": self._class(command.cluster)}
        with self._change(command.gesture):
            self.live.pin(at=np.clip(command.at, -FURTHEST, FURTHEST), **held, amend=True)

    def unpin(self, command: commands.Unpin) -> None:
        held = {}
        if command.pin is not None:
            pins = self.live.context["pins"]
            held = pins[commands.within(command.pin, len(pins), "pin")]
            del held["at"]
        with self._change(command.gesture):
            self.live.unpin(**held, amend=True)

    def seek(self, time: int, gesture: str | None = None) -> None:
        if commands.within(time, len(self.source.timeline), "time") == self.setup.time:
            return
        with self._change(gesture, new_era=False):
            setup = replace(self.setup, time=time)
            X, y = self.source.inputs(setup.rows)
            self.live.update(X, y, ids=setup.items, regroup=True, amend=True)
            self.setup = setup

    def arrange(self, order: commands.Arrange) -> None:
        self.view().order(order)  # refuses one that can't be followed
        with self._change(order.gesture):
            self.setup = replace(self.setup, order=order)

    def rename(self, command: commands.Rename) -> None:
        label, name = self._class(command.cluster), command.name.strip()
        names = {key: each for key, each in self.setup.names.items() if key != label}
        names |= {label: self._free(name, command.cluster)} if name else {}
        with self._change(command.gesture, new_era=False):
            self.setup = replace(self.setup, names=names)

    def split(self, command: commands.Split, selected: NDArray[np.bool_]) -> None:
        if not selected[self.setup.items].any():
            raise ValueError("No row on view is selected.")
        if not (name := self._free(command.name.strip())):
            raise ValueError("Give the new class a name.")
        with self._change(command.gesture):
            view = self.view()
            setup = self.setup.with_class(name, selected, view.codes, view.names)
            options = {key: setup.options.get(key) for key in ("membership", "noise_label")}
            self.live.relabel(setup.source.inputs(setup.rows)[1], **options, amend=True)
            self.setup = setup

    def label(self, command: commands.Label) -> None:
        """A new fit, since that column is then no feature."""
        with self._change(command.gesture):
            self._open(self.setup.with_label(command.column, self.live.context))

    def undo(self) -> None:
        if not self._earlier:
            raise ValueError("There is no change to undo.")
        self._return_to(*self._earlier.pop())

    def reset(self) -> None:
        """It is a change like any other, or one slip of the hand would lose all the steering."""
        first, now = self._first[0], self.setup
        if (now.era, now.time, now.names) != (first.era, first.time, first.names):
            self._earlier.append((now, self.live.checkpoint()))
        self._return_to(*self._first)

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def rehearse(self) -> None:
        """A change of a copy, so that the thread has its memory ready for the first real one."""
        if self.laid_out_rows <= STEERED_ROWS:
            _ = copy.copy(self.live).reset().set(weights={0: 2}).step().positions

    def view(self, plain: LiveProjection | None = None) -> View:
        """Of the projection or else, before it is shaped, of this branch of it."""
        live = plain or self.live
        drawn, (named_at, labels, names) = live.drawn, self._named
        self.setup = self.setup.with_classes(drawn.classes.tolist())
        now = self.source, self.setup.time
        if named_at != now or not np.array_equal(labels, drawn.labels):
            self._named = now, drawn.labels, (names := found_names(self.setup, drawn.labels))
        return View.of(self.setup, live, names, plain is not None)

    def _open(self, setup: Setup) -> None:
        X, y = setup.source.inputs(setup.rows)
        options = {**setup.source.options, **setup.options}
        self.live = LiveProjection(X, y, ids=setup.items, **options)
        self.setup = setup.with_classes(self.live.drawn.classes.tolist())

    def _class(self, code: int) -> Any:
        return self.setup.classes[commands.within(code, len(self.setup.classes), "cluster")]

    def _free(self, name: str, own: int | None = None) -> str:
        for code, taken in enumerate(self.view().names):
            if name == taken and code != own:
                raise ValueError(f"Another class is already called {name!r}.")
        return name

    @contextmanager
    def _change(self, gesture: str | None, new_era: bool = True) -> Iterator[None]:
        """The block must change nothing if it fails."""
        before = self.setup, self.live.checkpoint()
        yield
        if gesture is None or gesture != self._gesture:
            self._earlier.append(before)
        self._gesture = gesture or "unnamed"  # so that `amend` can join it
        if new_era:
            self.setup = replace(self.setup, era=next(self._eras))

    def _return_to(self, setup: Setup, checkpoint: State) -> None:
        self.setup, self.live, self._gesture = setup, self.live.branch(checkpoint), None


def _undo_depth(source: Source) -> int:
    """Less for a large timeline, since each seek keeps its own copy of a time's rows."""
    times = len(source.timeline)
    return UNDO_DEPTH if times == 1 else min(KEPT_CELLS * times // source.X.size + 2, UNDO_DEPTH)
