"""The widget: a session whose pages are views in a notebook."""

import copy
from functools import partial
from typing import Any, Self

import anywidget
import numpy as np
import pandas as pd
import traitlets
from numpy.typing import ArrayLike

from sharp.data.cells import as_text
from sharp.data.rows import untensored
from sharp.errors import listing
from sharp.estimator import ShaRP
from sharp.explorer.bundle import script
from sharp.explorer.hub import Viewer
from sharp.explorer.session import Session
from sharp.explorer.source import Source
from sharp.explorer.timeline import Indices
from sharp.explorer.view import View

MAX_VIEWS = 16
"""A view whose tab was closed never says so. The oldest is dropped to make room."""


class Explorer(anywidget.AnyWidget):
    """The widget that `explore` returns. Its attributes follow what is done on the page."""

    _esm = script("notebook.js") + 'export default modules["notebook.js"];'
    height = traitlets.Int(min=240).tag(sync=True)
    selection = traitlets.Any(read_only=True)
    """The numbers in X of the selected rows on view, as an array. It can be observed."""

    def __init__(self, session: Session, height: int) -> None:
        super().__init__(height=height)
        self._session = session
        self._views: dict[str, Viewer] = {}
        self._noted: tuple[Any, ...] = (None, None)
        self._note_selection()
        self.on_msg(self._hear)

    def select(self, rows: ArrayLike) -> None:
        """Select these rows of X, given by number, by a mask, or by their ids if those are text."""
        source = self._session.source
        items = np.zeros(source.timeline.n_items, bool)
        items[source.timeline.items[_row_numbers(source, rows)]] = True
        self._session.display.select(items)
        self._tell_views()

    @property
    def time(self) -> str | None:
        """The name of the time on view, one of `times`. It can be assigned, by name or value."""
        return self.times[self._session.display.view.setup.time] if self.times else None

    @time.setter
    def time(self, value: Any) -> None:
        self._session.seek(self._session.source.timeline.time_of(value))
        self._tell_views()

    @property
    def times(self) -> list[str]:
        timeline = self._session.source.timeline
        return list(timeline.names) if timeline.title else []

    @property
    def coordinates(self) -> pd.DataFrame:
        """Each row on view, by its number in X: x, y, cluster and confidence.

        It waits for the picture to come to rest, unless that is paused.
        """
        view = self._rested()
        x, y = view.positions.T
        columns = {
            "x": x,
            "y": y,
            "cluster": view.labels(view.codes),
            "confidence": view.confidence,
        }
        return pd.DataFrame(columns, index=view.rows)

    @property
    def context(self) -> dict[str, Any]:
        """The present weights, shape and so on, as `LiveProjection.context` gives them."""
        with self._session.held():
            return self._session.steering.live.context

    def set(self, **changes: Any) -> None:
        """Steer from Python, with the arguments of `LiveProjection.set`."""
        self._session.set(**changes)
        self._tell_views()

    def to_model(self) -> ShaRP:
        """A fitted `ShaRP` for the present view, once that has come to rest."""
        with self._session.held():
            self._rested()
            return copy.deepcopy(self._session.exports.model())

    def close(self) -> None:
        if hasattr(self, "_session"):
            self._session.close()
        super().close()

    def _rested(self) -> View:
        view = self._session.rested()
        self._tell_views()
        return view

    def _tell_views(self) -> None:
        """They would otherwise learn of a change from Python only when they next ask."""
        self._note_selection()
        for viewer in list(self._views.values()):
            viewer.answer()

    def _note_selection(self) -> None:
        display = self._session.display
        selected, setup = display.selected, display.view.setup
        if self._noted[0] is not selected or self._noted[1] != setup.time:
            self._noted = selected, setup.time
            self.set_trait("selection", setup.rows[selected[setup.items]])

    def _hear(self, _: Self, message: Any, buffers: list[bytes]) -> None:
        """Every view of the widget gets every message, so each names the view that it is for."""
        hub, views = self._session.hub, self._views
        match message:
            case {"view": str(view), "text": text} if view in views:
                self._session.receive(views[view], text)
                self._note_selection()
            case {"view": str(view), "open": bool(is_open)} if len(view) <= 100:
                for stale in {view, *list(views)[:-MAX_VIEWS]} & views.keys():
                    hub.leave(views.pop(stale))
                if is_open:
                    # Colab drops what other threads send, so a view asks for each batch.
                    views[view] = hub.join(partial(self._say, view), credit=0)
                    views[view].answer()

    def _say(self, view: str, batch: bytes) -> None:
        self.send({"view": view}, [batch] if batch else [])


def _row_numbers(source: Source, rows: ArrayLike) -> Indices:
    given, count = np.atleast_1d(untensored(rows)), len(source.timeline.items)
    kind = pd.api.types.infer_dtype(given) if given.size else "integer"
    if kind == "boolean" and given.shape == (count,):
        return np.flatnonzero(given)
    if kind == "integer" and ((-count <= given) & (given < count)).all():
        return given.astype(np.intp)
    if kind != "string" or source.key is None:
        raise ValueError(
            f"rows must be numbers below {count}, a mask of that length, or the ids that explore "
            f"was given, but they are {listing(given.tolist(), 5)}."
        )
    ids = as_text(source.cells[source.key]).to_pandas()
    if len(absent := given[~pd.Index(given).isin(ids)]):
        raise ValueError(f"No row has the id {listing(absent.tolist(), 5)}.")
    return np.flatnonzero(ids.isin(given))
