"""Texts that belong to something in the plot, and stand beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from sharp.plotting.canvas import points_per_unit
from sharp.plotting.keys import MUTED
from sharp.plotting.lettering import LINE_HEIGHT, extent, plain_text, wrapped
from sharp.plotting.room import Place, Room
from sharp.plotting.structure import Points

SMALLEST = 6.5
"""In points. A text that has no room at this size is left out."""
SHRINK = 0.9
DETAIL = 0.85
PADDING = np.array([0.7, 0.25])
"""Around a text, in units of its size. With less across, neighbours would read as one name."""


@dataclass(frozen=True)
class Tag:
    """
    Attributes:
        kind: The gid of its artist.
        detail: A line of small print under it.
        width: That of its best lines, in units of the font's size.
        home: Where it had best stand, if not on any side of its owner.
        reach: How far from its owner it may stand, in units of the font's size.
        on_top: Whether room was made for it above its owner, so that no search is needed.
    """

    text: str
    kind: str
    colour: Any = "0.1"
    detail: str = ""
    bold: bool = False
    width: float = 12
    home: Points | None = None
    reach: float = 7
    on_top: bool = False

    @cached_property
    def forms(self) -> list[str]:
        """The ways to break it, best first."""
        phrases = [extent(it + ",")[0] for it in self.text.split(", ")]
        # A phrase of a list had better stay whole.
        width = np.clip(max(phrases) * (len(phrases) > 1) + 0.1, self.width, 1.7 * self.width)
        found = dict.fromkeys(wrapped(self.text, width * it) for it in (1, 0.7, 1.5, 0.5))
        return [form for form in found if form.count("\n") < 4] or [*found][:1]

    @cached_property
    def boxes(self) -> list[Points]:
        below = DETAIL * extent(self.detail) * bool(self.detail)
        found = [extent(form, self.bold) for form in self.forms]
        return [np.array([max(x, below[0]), y + below[1]]) + PADDING for x, y in found]


def small_print(size: float) -> float:
    """The size of ranges and other lesser texts, beside names of this size."""
    return float(np.clip(0.78 * size, SMALLEST, 9.5))


def add_tags(
    ax: Axes,
    room: Room,
    tags: Sequence[Tag],
    owners: Sequence[Points],
    size: float,
    least: float = SMALLEST,
) -> list[Points | None]:
    """At this size, or down to the `least` if they fit ill. Returns each one's corners, if any."""
    order, best = sorted(range(len(tags)), key=lambda it: len(owners[it])), None
    for attempt in range(6):
        places = _placed(room.copy(), tags, owners, size, order)
        costs = np.array([30 if it is None else it.cost for it in places])
        # Larger letters are worth a little distance.
        total = costs.mean() + 0.6 * (attempt // 2) if len(tags) else 0
        if best is None or total < best[0]:
            best = total, places, size
        if total < 2 + 0.6 * (attempt // 2) and None not in places:
            break
        order = sorted(order, key=lambda it: -costs[it])  # those that fared worst choose first
        if attempt % 2 and size <= least:
            break
        size = max(size * SHRINK ** (attempt % 2), min(least, size))
    assert best is not None
    return [
        place and _add_tag(ax, room, tag, place, best[2])
        for tag, place in zip(tags, best[1], strict=True)
    ]


def _placed(
    room: Room, tags: Sequence[Tag], owners: Sequence[Points], size: float, order: list[int]
) -> list[Place | None]:
    places: list[Place | None] = [None] * len(tags)
    for index in (it for it in order if tags[it].on_top):
        own, box = owners[index], size * tags[index].boxes[0]
        across, top = (own[:, 0].min() + own[:, 0].max()) / 2, own[:, 1].max()
        if room.is_free(middle := np.array([across, top + box[1] / 2 + 1.5 * room.step]), box - 2):
            places[index] = Place(middle, 0, 0.0, None)
            room.take(middle, box - 2)
    for index in [it for it in order if places[it] is None]:
        tag = tags[index]
        boxes = [size * box for box in tag.boxes]
        places[index] = place = room.find(owners[index], boxes, size, size * tag.reach, tag.home)
        if place is not None:
            _claim(room, place, boxes[place.box], tag)
    return places


def _claim(room: Room, place: Place, box: Points, tag: Tag) -> None:
    room.take(place.middle, box)
    if place.leader is not None and tag.kind != "family":
        room.mark_line(room.taken, place.leader)


def _add_tag(ax: Axes, room: Room, tag: Tag, place: Place, size: float) -> Points:
    scale, box, text = points_per_unit(ax), size * tag.boxes[place.box], tag.forms[place.box]
    _claim(room, place, box, tag)
    below = size * DETAIL * LINE_HEIGHT * bool(tag.detail)
    style: dict[str, Any] = {"ha": "center", "va": "center", "zorder": 5, "in_layout": False}
    own = plain_text(text, size=size, color=tag.colour, gid=tag.kind, linespacing=1.1, **style)
    x, y = place.middle
    ax.text(
        x / scale, (y + below / 2) / scale, text, weight="bold" if tag.bold else "normal", **own
    )
    if tag.detail:
        own = plain_text(tag.detail, size=size * DETAIL, color=MUTED, gid="detail", **style)
        ax.text(
            x / scale, (y - (box[1] - size * PADDING[1] - below) / 2) / scale, tag.detail, **own
        )
    if place.leader is not None and tag.kind != "family":
        line = LineCollection([place.leader / scale], colors=[tag.colour], lw=0.5, gid="leader")
        ax.add_collection(line, autolim=False)
    return np.array([place.middle - box / 2, place.middle + box / 2])
