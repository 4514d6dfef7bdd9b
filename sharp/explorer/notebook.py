"""The widget: a session whose pages are views in a notebook."""

import copy
from functools import partial
from typing import Any, Self

import anywidget
import numpy as np
import pandas as pd
import traitlets
from numpy.typing import ArrayLike

from sharp.estimator import ShaRP
from sharp.explorer.bundle import script
from sharp.explorer.hub import Viewer
from sharp.explorer.session import Session

MAX_VIEWS = 16
"""A view whose tab was closed never says so. The oldest is dropped to make room."""


class Explorer(anywidget.AnyWidget):
    """The widget that `explore` returns. Its attributes follow what is done on the page."""

    _esm = script("notebook.js") + 'export default modules["notebook.js"];'
    height = traitlets.Int(min=240).tag(sync=True)
    selection = traitlets.Any(read_only=True)
    """The numbers of the selected rows of X, as an array. It can be observed."""

    def __init__(self, session: Session, height: int) -> None:
        super().__init__(height=height)
        self._session = session
        self._views: dict[str, Viewer] = {}
        session.display.on_select = self._note_selection
        self._note_selection()
        self.on_msg(self._hear)

    def select(self, rows: ArrayLike) -> None:
        """Select these rows of X, given by number or by a mask."""
        timeline, rows = self._session.source.timeline, np.asarray(rows)
        items = np.zeros(timeline.n_items, bool)
        items[timeline.items[rows if rows.size else []]] = True
        self._session.display.select(items)

    @property
    def coordinates(self) -> pd.DataFrame:
        """Each row on view, by its number in X: x, y, cluster and confidence."""
        with self._session.held():
            view = self._session.steering.view()
        x, y = view.positions.T
        columns = {"x": x, "y": y, "cluster": view.labels, "confidence": view.confidence}
        return pd.DataFrame(columns, index=view.rows)

    @property
    def context(self) -> dict[str, Any]:
        """The present weights, shape and so on, as `LiveProjection.context` gives them."""
        with self._session.held():
            return self._session.steering.live.context

    def set(self, **changes: Any) -> None:
        """Steer from Python, with the arguments of `LiveProjection.set`."""
        self._session.set(**changes)

    def to_model(self) -> ShaRP:
        """A fitted `ShaRP` for the present view."""
        with self._session.held():
            return copy.deepcopy(self._session.exports.model())

    def close(self) -> None:
        if hasattr(self, "_session"):
            self._session.close()
        super().close()

    def _note_selection(self) -> None:
        session = self._session
        rows = np.flatnonzero(session.display.selected[session.source.timeline.items])
        self.set_trait("selection", rows)

    def _hear(self, _: Self, message: Any, buffers: list[bytes]) -> None:
        """Every view of the widget gets every message, so each names the view that it is for."""
        hub, views = self._session.hub, self._views
        match message:
            case {"view": str(view), "text": text} if view in views:
                self._session.receive(views[view], text)
            case {"view": str(view), "open": bool(is_open)} if len(view) <= 100:
                for stale in {view, *list(views)[:-MAX_VIEWS]} & views.keys():
                    hub.leave(views.pop(stale))
                if is_open:
                    # Colab drops what other threads send, so a view asks for each batch.
                    views[view] = hub.join(partial(self._say, view), credit=0)
                    views[view].answer()

    def _say(self, view: str, batch: bytes) -> None:
        self.send({"view": view}, [batch] if batch else [])
