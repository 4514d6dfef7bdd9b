"""What the pages show: the latest view, with a colouring, a selection and its trails.

None of this touches the projection, so it answers at once even while a step takes seconds.
"""

from dataclasses import replace
from threading import RLock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sharp.data.labels import MAX_CLASSES
from sharp.explorer import inspection
from sharp.explorer.catalogue import catalogue
from sharp.explorer.columns import Column, inks
from sharp.explorer.commands import Colour, within
from sharp.explorer.hub import Hub
from sharp.explorer.scenery import mark_fields, outline_fields
from sharp.explorer.trails import Trails
from sharp.explorer.view import View

_OF_THE_DATA = ("feature", "column", "gene")


class Shown(NamedTuple):
    """All that is on view at one moment. `chosen` says which of the view's rows are selected."""

    view: View
    by: str
    colour: Column
    chosen: NDArray[np.bool_]
    trails: dict[str, Any]


class Display:
    def __init__(self, hub: Hub, view: View) -> None:
        self.view, self._hub, self._lock = view, hub, RLock()
        self.selected = np.zeros(view.source.timeline.n_items, bool)
        self._trails = Trails(view.source.timeline)
        self._pick = Colour(by="cluster")
        self._colour = view.column(self._pick)
        self.show(view)

    @property
    def shown(self) -> Shown:
        with self._lock:
            view, chosen = self.view, self.selected[self.view.setup.items]
            return Shown(view, self._pick.by, self._colour, chosen, self._trails.behind(view))

    def show(self, view: View, **topics: dict[str, Any]) -> None:
        """Publish the view, together with these other topics."""
        with self._lock:
            before, self.view, scene = self.view, view, view.scene
            if other_source := view is before or view.source is not before.source:
                self._pick = Colour(by="label" if view.source.label else "cluster")
                topics["about"] = self._about()
            if other_rows := other_source or view.setup.time != before.setup.time:
                topics["selection"] = self._selection()
            if regrouped := other_rows or _differ(view, before):
                facts = {"noise": scene.noise, "accuracy": view.accuracy, "caption": scene.notes}
                topics["clusters"] = self._by_item(view.column(Colour(by="cluster"))) | facts
            by = self._pick.by
            if other_rows or by == "movement" or (regrouped and by not in _OF_THE_DATA):
                self._colour = view.column(self._pick)
                topics["colour"] = self._colouring()
            self._trails.note(view)
            points = view.positions.astype(np.float32)
            frame = {"positions": view.source.timeline.by_item(view.rows, points, np.nan)}
            self._hub.publish(
                frame=frame | outline_fields(scene),
                marks=view.marks.drawn if view.marks else mark_fields(scene, view.rows),
                trails=self._trails.behind(view),
                **topics,
            )

    def colour_by(self, pick: Colour) -> None:
        with self._lock:
            column = self.view.column(pick)
            if (count := len(column.classes or ())) > MAX_CLASSES:
                raise ValueError(
                    f"{column.name!r} has {count:,} different values: too many to colour by."
                )
            self._pick, self._colour = pick, column
            self._hub.publish(colour=self._colouring())

    def select(self, items: NDArray[np.bool_]) -> None:
        with self._lock:
            self.selected = items
            self._trails.follow(items)
            self._hub.publish(selection=self._selection(), trails=self._trails.behind(self.view))

    def card(self, item: int) -> dict[str, Any] | None:
        """None for an item that has just left the view."""
        view = self.view
        places = np.flatnonzero(view.setup.items == within(item, len(self.selected), "item"))
        return inspection.row_card(view, places[0]) if len(places) else None

    def _about(self) -> dict[str, Any]:
        source = self.view.source
        return inks() | {
            "live": True,
            "look": {"names": True, "outlines": True, "marks": True},
            "title": source.title,
            "notes": list(source.notes),
            "count": source.timeline.n_items,
            "dims": 2,
            "features": source.features.names,
            "genes": source.genes.names if source.genes else [],
            "label": source.label and source.label.name,
            "labelChoices": source.label_choices,
            "columns": source.others,
            "key": source.key,
            "searchable": bool(source.searched),
            "times": source.timeline.names,
            "imageShape": source.image_shape,
            "meanImage": source.picture(source.features.usual[0]),
            "shapes": catalogue(),
        }

    def _colouring(self) -> dict[str, Any]:
        return self._by_item(self._colour) | {"by": self._pick.by, "index": self._pick.index}

    def _by_item(self, column: Column) -> dict[str, Any]:
        values = self.view.source.timeline.by_item(self.view.rows, column.values, column.absent)
        return replace(column, values=values).fields()

    def _selection(self) -> dict[str, Any]:
        if not self.selected.any():
            return {"items": None}
        view, chosen = self.view, self.selected[self.view.setup.items]
        names = inspection.listed(view, chosen)
        return inspection.traits(view, chosen) | {
            "items": self.selected.view(np.uint8),
            "names": names,
        }


def _differ(one: View, other: View) -> bool:
    """Whether the clusters do, or what is said of them."""
    return not (
        (one.names, one.scene.notes) == (other.names, other.scene.notes)
        and np.array_equal(one.codes, other.codes)
        and np.array_equal(one.confidence, other.confidence)
    )
