"""What a picture gets once it has stopped: the order inside its shapes, and its marks.

Both need the model of the picture, which takes too long to make for every frame. Another thread
makes it, so that the controls stay alive.
"""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sharp.arranging import arrange_points, guides
from sharp.estimator import ShaRP
from sharp.explorer.columns import NONE
from sharp.explorer.scenery import mark_fields
from sharp.explorer.setup import Setup
from sharp.explorer.view import Marks, View
from sharp.live import LiveProjection
from sharp.methods.placement import Placement
from sharp.novelty import novelty_limit
from sharp.plotting.captions import misplaced_notes, order_notes

DELAY_SECONDS = 0.25
"""A picture must stand this long first, or each pause in a drag would start the work."""

_finisher = ThreadPoolExecutor(1, "sharp-finishing")


class Finishing:
    """For one view of a projection, under whichever names and order its setup comes to have."""

    def __init__(self, live: LiveProjection, view: View) -> None:
        self._live, self._view, self._due = live.branch(), view, time.monotonic() + DELAY_SECONDS
        self._job: tuple[Setup, Future[View]] | None = None

    def result(self, setup: Setup, *, wait: bool = False) -> View | None:
        """None while it isn't ready."""
        if self._job is None or self._job[0] is not setup:
            if not (wait or setup.order or time.monotonic() >= self._due):
                return None
            self.cancel()
            self._job = setup, _finisher.submit(self._finished, replace(self._view, setup=setup))
        return self._job[1].result() if wait or self._job[1].done() else None

    def cancel(self) -> None:
        if self._job is not None:
            self._job[1].cancel()

    @cached_property
    def _model(self) -> ShaRP:
        return self._live.to_model()

    @cached_property
    def _placed(self) -> Placement:
        return self._model.place(self._view.source.inputs(self._view.rows)[0])

    def _finished(self, view: View) -> View:
        model, placed, code_of = self._model, self._placed, view.setup.classes.index
        links = {(code_of(one), code_of(other)): it for (one, other), it in model.links_.items()}
        novel = placed.novelty > novelty_limit(placed.novelty)
        marks: dict[str, Any] = {"links": links, "novel": novel}
        notes = _misplaced(view)
        if view.setup.order and view.outlines:
            shapes = {code_of(label): shape for label, shape in model.shapes_.items()}
            order = view.order(view.setup.order)
            found = arrange_points(view.positions, view.codes, shapes, order)
            outlines = {code: shape.outline for code, shape in shapes.items()}
            view = replace(view, positions=found.points, outlines=outlines)
            axes = {role: str(values.name) for role, values in order.axes.items()}
            notes += order_notes(found)
            marks |= {"guides": guides(found), "axes": axes, "cell": found.cell}
        if not marks.get("axes"):  # an order scatters a part over its shape
            # A part is one of the model's own cluster, and means nothing in another.
            agrees = pd.Index(view.setup.classes).get_indexer(placed.labels) == view.codes
            marks["parts"] = np.where(agrees, placed.parts, 0)
        drawn = mark_fields(replace(view.scene, **marks), view.setup.items)
        return replace(view, marks=Marks(marks, drawn, notes, placed.novelty))


def _misplaced(view: View) -> list[str]:
    if view.source.label is None:
        return []
    names, labels = np.array(view.names, object), view.source.label.values[view.rows]
    counted = (labels != NONE) & (labels != view.setup.noise)
    return misplaced_notes(names[labels[counted]], names[view.codes[counted]])
