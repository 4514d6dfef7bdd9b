"""The explorer in a notebook."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sharp.errors import needs_extra
from sharp.estimator import ShaRP

with needs_extra("explore"):
    import anywidget
    import traitlets

    from sharp.explorer.session import Session

from sharp.explorer.bundle import script
from sharp.explorer.demo import DEMO_OPTIONS, demo
from sharp.explorer.hub import Viewer
from sharp.explorer.source import Source

MAX_VIEWS = 16
"""A view whose tab was closed never says so. The oldest is dropped to make room."""


def explore(
    X: Any = None,
    y: Any = None,
    *,
    ids: Any = None,
    times: Any = None,
    details: Any = None,
    image_shape: Sequence[int] | None = None,
    height: int = 640,
    **options: Any,
) -> "Explorer":
    """Watch a projection move and steer it, in a notebook. With no X, it shows a demo.

    Parameters
    ----------
    X : array, DataFrame, tensor or sparse matrix
        Rows of features, or an array of images.
    y : array, optional
        A label for all rows, or for some.
    ids : sequence, optional
        A name for each row. By default, a DataFrame's index.
    times : sequence, optional
        Each row's time, for a timeline. Rows with one id are then one item at different times.
    details : DataFrame or dict, optional
        More columns, to show for a row and to colour by. They don't affect the projection.
    image_shape : tuple, optional
        (height, width) or (height, width, 3), if the rows are flattened images.
    height : int
        The widget's height in pixels.
    **options
        As for `ShaRP`.
    """
    options = {"random_state": 0} | options
    if X is None:
        return Explorer(Session(demo(), DEMO_OPTIONS | options), height)
    settings: dict[str, Any] = {"image_shape": image_shape, "unlabeled": options.get("unlabeled")}
    return Explorer(
        Session(Source.of_arrays(X, y, ids, times, details, **settings), options), height
    )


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
                    views[view] = hub.join(partial(self._say, view))

    def _say(self, view: str, batch: bytes) -> None:
        self.send({"view": view}, [batch])
