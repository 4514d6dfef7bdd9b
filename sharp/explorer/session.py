"""One explorer: its state lives here, so that any number of pages show and steer the same one."""

import logging
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from sharp.explorer import commands, inspection
from sharp.explorer.display import Display
from sharp.explorer.exports import Exports
from sharp.explorer.finding import find
from sharp.explorer.hub import Hub, Viewer
from sharp.explorer.motion import Motion
from sharp.explorer.source import Source
from sharp.explorer.steering import Steering
from sharp.explorer.view import View
from sharp.explorer.worker import Worker

_log = logging.getLogger(__name__)


class Session:
    def __init__(self, source: Source, options: dict[str, Any]) -> None:
        self.hub = Hub()
        self.steering = Steering(source, options)
        self.display = Display(self.hub, self.steering.view())
        self.exports = Exports(self.steering, self.display)
        self._motion = Motion(self.steering, self.display, self.hub)
        self._motion.publish()
        self._worker = Worker(self._tick)
        self._worker.submit(self._rehearse)

    @property
    def source(self) -> Source:
        return self.display.view.source

    def receive(self, viewer: Viewer, text: object) -> None:
        """Act on a page's message. Whatever is wrong with it is told to that page."""
        with _reported(viewer):
            command = commands.parse(text)
            if isinstance(command, commands.Pace):
                (viewer.acknowledge if command.do == "ack" else viewer.answer)()
            elif isinstance(command, commands.Look):
                self._look(viewer, command)
            else:
                self._worker.submit(partial(self._work, viewer, command), _key(viewer, command))

    @contextmanager
    def held(self) -> Iterator[None]:
        """The projection stands still for the block, which may use it."""
        with self._worker.turn:
            yield

    def set(self, **changes: Any) -> None:
        with self.held():
            self.steering.set(**changes)
            self._motion.note_change()
            self._motion.publish()
        self._worker.submit()

    def seek(self, time: int) -> None:
        with self.held():
            self._motion.obey(commands.Seek(do="seek", time=time))
            self._motion.publish()
        self._worker.submit()

    def rested(self) -> View:
        """The view once it has stopped moving, which this thread brings about."""
        with self.held():
            self._motion.come_to_rest()
            return self.display.view

    def close(self) -> None:
        self._worker.close()

    def _look(self, viewer: Viewer, command: commands.Look) -> None:
        display = self.display
        match command:
            case commands.Colour():
                display.colour_by(command)
            case commands.Select():
                display.select(commands.unpacked(command.items, len(display.selected)))
            case commands.Find():
                items, terms = find(display.view, command.text)
                display.select(items)
                viewer.tell("found", terms=terms)
            case commands.Row():
                viewer.tell("row", item=command.item, card=display.card(command.item))
            case commands.Thumbnails():
                images = inspection.thumbnails(display.view, command.items)
                viewer.tell("thumbnails", **images)

    def _work(self, viewer: Viewer, command: Any) -> None:
        with _reported(viewer):
            if isinstance(command, commands.Invert):
                card = inspection.place_card(self.display.view, command.at)
                viewer.tell("inverse", at=command.at, card=card)
            elif isinstance(command, commands.Export):
                self._motion.announce("Exporting")
                name, content = self.exports.file(command, self._motion.arrows)
                viewer.tell(
                    f"file {command.kind}", name=name, bytes=np.frombuffer(content, np.uint8)
                )
            else:
                self._motion.announce("Updating")
                self._motion.obey(command)

    def _rehearse(self) -> None:
        with suppress(Exception):  # a real change will report it
            self.steering.rehearse()

    def _tick(self) -> float | None:
        try:
            return self._motion.tick()
        except Exception as error:
            due = self._motion.halt()
            self.hub.tell("fault", message=_explained(error))
            return due


@contextmanager
def _reported(viewer: Viewer) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        viewer.tell("fault", message=_explained(error))


def _explained(error: Exception) -> str:
    if isinstance(error, ValueError):
        return str(error)[:1000]
    _log.error("The explorer met an unexpected error.", exc_info=error)
    return f"Unexpected {type(error).__name__}: {error}"[:1000]


def _key(viewer: Viewer, command: commands.Command) -> Hashable:
    """Of two waiting commands with one key, only the later matters."""
    if isinstance(command, commands.Invert):
        return viewer
    if not isinstance(command, commands.Change) or command.gesture is None:
        return None
    return type(command), command.gesture, frozenset(command.model_fields_set)
