"""A page for viewing a scene: one file, with no server behind it.

Such a file gets passed around, so it holds no more of the data than it is asked to show.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharp.explorer.bundle import document
from sharp.explorer.columns import Column, inks
from sharp.explorer.scenery import mark_fields, outline_fields
from sharp.explorer.wire import encode
from sharp.plotting.dots import shown_rows
from sharp.plotting.scene import Scene


@dataclass(frozen=True, eq=False)
class Page:
    """Columns and arrays have an entry for each of the scene's rows.

    Attributes:
        numbers: The rows' numbers, as the user counts them.
        columns: What can be coloured by, and is shown for a row. It opens in the one at `colour`.
        label: One of `columns`, whose classes have the colours of their `clusters`.
        look: Whether it opens with its names, its outlines and its marks.
        trails, arrows: As the live page has them.
    """

    title: str
    scene: Scene
    numbers: NDArray[np.intp]
    clusters: Column
    label: Column | None
    columns: Sequence[Column]
    colour: int
    look: Mapping[str, bool]
    ids: Column | None = None
    selected: NDArray[np.bool_] | None = None
    trails: Mapping[str, Any] = field(default_factory=dict)
    arrows: NDArray[np.float32] | None = None

    def write(self, path: Path) -> None:
        topics = self._topics()
        messages = b"".join(encode(topic, **fields) for topic, fields in topics.items())
        path.write_text(document(self.title, "standalone.js", messages=messages), "utf-8")

    def _topics(self) -> dict[str, dict[str, Any]]:
        scene, nowhere = self.scene, np.zeros(len(self.numbers), bool)
        rows = np.sort(shown_rows(scene.clusters, nowhere if scene.novel is None else scene.novel))
        items = np.full(len(nowhere), -1, np.int32)
        items[rows] = np.arange(len(rows))
        marks, facts = mark_fields(scene, items), {"noise": scene.noise, "caption": scene.notes}
        selected = nowhere if self.selected is None else self.selected
        topics = {
            "about": self._about(len(rows)),
            "frame": {"positions": scene.points[rows].astype(np.float32)} | outline_fields(scene),
            "clusters": self.clusters.taken(rows).fields() | facts,
            "marks": marks | {"novel": marks["novel"][marks["novel"] >= 0]},
            "table": self._table(rows) | {"selected": selected[rows].view(np.uint8)},
        }
        if self.trails:
            kept = (own := items[self.trails["items"]]) >= 0
            topics["trails"] = {"items": own[kept], "places": self.trails["places"][kept]}
        if self.arrows is not None:
            topics["analysis"] = {"kind": "arrows", "fields": [self.arrows[rows]]}
        return topics

    def _about(self, count: int) -> dict[str, Any]:
        total = self.scene.total or len(self.numbers)
        return inks() | {
            "live": False,
            "look": self.look,
            "title": self.title,
            "notes": [f"Showing {count:,} of {total:,} rows."] * (count < total),
            "count": count,
            "total": total,
            "dims": self.scene.points.shape[1],
            "columns": [each.name for each in self.columns],
            "key": self.ids and self.ids.name,
            "searchable": True,
            "times": [""],
        }

    def _table(self, rows: NDArray[np.intp]) -> dict[str, Any]:
        roles = {self.clusters: "cluster", self.label: "label"}
        return {
            "rows": self.numbers[rows].astype(np.int32),
            "ids": self.ids and _present(self.ids.taken(rows)).fields(),
            "columns": [
                _present(each.taken(rows)).fields() | {"by": roles.get(each, "column")}
                for each in self.columns
            ],
            "colour": self.colour,
        }


def _present(column: Column) -> Column:
    """Without the classes that no row of the page has, which would be passed on unseen."""
    if column.classes is None or column.colours is None:
        return column
    used = np.unique(column.values[column.values >= 0])
    values = np.where(column.values < 0, column.values, used.searchsorted(column.values))
    classes, colours = ([each[code] for code in used] for each in (column.classes, column.colours))
    return replace(column, values=values.astype(np.int32), classes=classes, colours=colours)
