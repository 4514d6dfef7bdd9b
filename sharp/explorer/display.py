"""What the pages show: the latest view, with a colouring, a selection and its trails.

None of this touches the projection, so it answers at once even while a step takes seconds.
"""

from collections.abc import Callable
from dataclasses import replace
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharp.data.labels import MAX_CLASSES
from sharp.explorer import inspection
from sharp.explorer.catalogue import catalogue
from sharp.explorer.columns import Column, colours
from sharp.explorer.commands import Colour, within
from sharp.explorer.hub import Hub
from sharp.explorer.page import outline_fields
from sharp.explorer.source import Source
from sharp.explorer.steering import View

MAX_TRAILS = 200
TRAIL_LENGTH = 100


class Display:
    def __init__(self, source: Source, hub: Hub, view: View) -> None:
        self.source, self.view, self._hub, self._lock = source, view, hub, RLock()
        self.selected = np.zeros(source.timeline.n_items, bool)
        self.on_select: Callable[[], None] = lambda: None
        self._colour = Colour(do="colour", by="label" if source.label else "cluster")
        self._fixed = source.label
        self._places = np.full((source.rows.shape[0], 2), np.nan, np.float32)
        self._followed = np.empty(0, np.intp)
        hub.publish(about=self._about())
        self.show(view)

    def show(self, view: View, **topics: dict[str, Any]) -> None:
        """Publish the view, together with these other topics."""
        with self._lock:
            before, self.view = self.view, view
            other_rows = view is before or view.rows is not before.rows
            regrouped = other_rows or not (
                np.array_equal(view.confidence, before.confidence)
                and np.array_equal(view.clusters, before.clusters)
            )
            if regrouped:
                clusters = self._by_item(self._measure("cluster"))
                topics["clusters"] = clusters | view.membership
            if regrouped or self._colour.by == "movement":
                topics["colour"] = self._colouring()
            if other_rows:
                topics["selection"] = self._selection()
            if len(self.source.timeline) > 1:
                if view.era != before.era:
                    self._places.fill(np.nan)
                self._places[view.rows] = view.positions
                topics["trails"] = self._trails()
            timeline, points = self.source.timeline, view.positions.astype(np.float32)
            frame = {"positions": timeline.by_item(view.rows, points, np.nan)}
            self._hub.publish(frame=frame | outline_fields(view.outlines), **topics)

    def colour_by(self, command: Colour) -> None:
        source, fixed = self.source, None
        if command.by == "feature":
            index = within(command.index, len(source.features), "feature")
            fixed = Column.of_numbers(source.features[index], source.feature(index))
        elif command.by == "column":
            name = source.others[within(command.index, len(source.others), "column")]
            fixed = Column.of_cells(name, source.cells[name], source.decimal)
            if (count := len(fixed.classes or ())) > MAX_CLASSES:
                raise ValueError(f"{name!r} has {count:,} different values: too many to colour by.")
        elif command.by == "label" and (fixed := source.label) is None:
            raise ValueError("There are no labels to colour by.")
        with self._lock:
            self._colour, self._fixed = command, fixed
            self._hub.publish(colour=self._colouring())

    @property
    def colour(self) -> tuple[str, Column]:
        """What the rows on view are coloured by, and their values."""
        with self._lock:
            by, fixed = self._colour.by, self._fixed
            return by, self._measure(by) if fixed is None else fixed.taken(self.view.rows)

    def select(self, items: NDArray[np.bool_]) -> None:
        timeline = self.source.timeline
        with self._lock:
            self.selected = items
            followed = np.isin(timeline.items, np.flatnonzero(items)[:MAX_TRAILS])
            rows = np.flatnonzero(followed & (len(timeline) > 1))
            self._followed = rows[np.lexsort((timeline.times[rows], timeline.items[rows]))]
            self._hub.publish(selection=self._selection(), trails=self._trails())
        self.on_select()

    def chosen(self, view: View) -> NDArray[np.bool_]:
        """Which of the view's rows are selected."""
        return self.selected[self.source.timeline.items[view.rows]]

    def card(self, item: int) -> dict[str, Any] | None:
        """None for an item that has just left the view."""
        view, timeline = self.view, self.source.timeline
        within(item, timeline.n_items, "item")
        places = np.flatnonzero(timeline.items[view.rows] == item)
        return inspection.row_card(self.source, view, places[0]) if len(places) else None

    def _about(self) -> dict[str, Any]:
        source = self.source
        return colours() | {
            "live": True,
            "title": source.title,
            "notes": list(source.notes),
            "count": source.timeline.n_items,
            "dims": 2,
            "features": source.features,
            "label": source.label and source.label.name,
            "columns": source.others,
            "searchable": bool(source.others),
            "times": source.timeline.names,
            "imageShape": source.image_shape,
            "meanImage": source.picture(source.usual[0]),
            "shapes": catalogue(),
        }

    def _measure(self, name: str) -> Column:
        view = self.view
        if name == "cluster":
            return Column.of_codes(name, view.clusters, view.classes)
        if name == "confidence":
            return Column(name, view.confidence, span=(min(view.confidence.min(), 0.9), 1))
        return Column(name, view.movement, span=(0, max(np.quantile(view.movement, 0.99), 0.01)))

    def _colouring(self) -> dict[str, Any]:
        return self._by_item(self.colour[1]) | {"by": self._colour.by, "index": self._colour.index}

    def _by_item(self, column: Column) -> dict[str, Any]:
        values = self.source.timeline.by_item(self.view.rows, column.values, column.absent)
        return replace(column, values=values).fields()

    def _selection(self) -> dict[str, Any]:
        source, chosen = self.source, self.chosen(self.view)
        if not self.selected.any():
            return {"items": None}
        rows = source.rows if len(source.timeline) == 1 else source.rows[self.view.rows]
        found = inspection.traits(source, rows, chosen)
        names = inspection.names(source, self.view.rows[chosen])
        return found | {"items": self.selected.view(np.uint8), "names": names}

    def _trails(self) -> dict[str, Any]:
        """The places that selected items had at the earlier times that were on view."""
        timeline, rows = self.source.timeline, self._followed
        ages = self.view.time - timeline.times[rows]
        rows = rows[(ages > 0) & (ages <= TRAIL_LENGTH) & ~np.isnan(self._places[rows, 0])]
        return {"items": timeline.items[rows].astype(np.int32), "places": self._places[rows]}
