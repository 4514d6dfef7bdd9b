"""What makes each shape a small chart: its ranges, its shares, its corners, and arrows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from sharp.arranging import Guide
from sharp.arranging.outline import Outline
from sharp.describe.moments import Moments
from sharp.describe.naming import phrase
from sharp.describe.variables import Variables
from sharp.plotting.canvas import points_per_unit
from sharp.plotting.keys import MUTED
from sharp.plotting.lettering import LINE_HEIGHT, extent, plain_text, spoken, wrapped
from sharp.plotting.room import Room
from sharp.plotting.scene import Arrow, Scene
from sharp.plotting.structure import Points
from sharp.plotting.tags import Tag, add_tags

LEAST_TREND = 0.25
"""An arrow needs this share of its feature's variance in the shape to follow a straight trend."""
LEAST_ROWS = 15
LEAST_ANGLE = 45
"""In degrees, between a shape's two arrows."""
PLATE = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.8}
RULER = 2.0
"""The room that a range takes beside its shape, in units of its font's size."""


def arrows(scene: Scene, variables: Variables) -> list[Arrow]:
    """For each shape, the feature that rises most clearly, and one that rises in another way."""
    found = []
    for code, rows in scene.members.items():
        if len(rows) < LEAST_ROWS:
            continue
        explained, rises = Moments(variables.blocks, rows, scene.points).trend()
        slopes = rises / np.ptp(scene.points[rows], axis=0).clip(min=1e-300)[:, None]
        directions = (slopes / np.linalg.norm(slopes, axis=0).clip(min=1e-300)).T
        # The best of many features has some trend by chance.
        least = max(LEAST_TREND, 2 * np.log(20 * len(explained)) / len(rows))
        for _ in range(2):
            if explained[best := explained.argmax()] < least:
                break
            found.append(Arrow(code, phrase(variables.each[best]), directions[best]))
            apart = np.abs(directions @ directions[best]) < np.cos(np.radians(LEAST_ANGLE))
            explained = explained * apart
    return found


def add_ranges(
    ax: Axes, room: Room, scene: Scene, dot: float, size: float
) -> dict[int, list[Points]]:
    """A ruler under or beside each shape, with the values that fit. Returns the room they took."""
    scale, taken = points_per_unit(ax), dict[int, list[Points]]()
    for guide in scene.guides:
        if guide.kind not in ("across", "up"):
            continue
        axis = int(guide.kind == "up")
        away, along = -np.eye(2)[1 - axis], np.eye(2)[axis]
        ticks = scale * guide.points + away * (dot / 2 + 2.5)
        for form in _range_forms(guide, ticks[:, axis], size):
            places = [
                ticks[0] + along * (at - ticks[0, axis]) + away * (0.65 * size + 2)
                for _, at in form
            ]
            boxes = [(size * extent(text) * [1, 0.8])[:: 1 - 2 * axis] for text, _ in form]
            if all(map(room.is_free, places, boxes, strict=True)):
                break
        else:
            continue
        ax.plot(*(ticks[[0, 2]] / scale).T, color="0.55", lw=0.6, gid="ruler")
        for tick in ticks if len(form) == 3 else ticks[[0, 2]]:
            ax.plot(*(np.array([tick, tick + 2 * away]) / scale).T, color="0.55", lw=0.6)
        room.mark_line(room.taken, ticks)
        for (text, _), place, box in zip(form, places, boxes, strict=True):
            _write(ax, place, text, size=size, color=MUTED, rotation=90 * axis, gid="range")
            room.take(place, box + 1)
            corners = place + box / 2 * np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])
            taken.setdefault(guide.cluster, []).append(corners)
    return taken


def _range_forms(guide: Guide, ticks: Points, size: float) -> Iterator[list[tuple[str, float]]]:
    """Texts and their places along the ruler, from the fullest form to the shortest."""
    low, middle, high = guide.texts
    half = [size * extent(text)[0] / 2 for text in guide.texts]
    first, last = ticks[0] + half[0] - 0.3 * size, ticks[2] - half[2] + 0.3 * size
    spare = last - first - half[0] - half[2]
    if low != high and min(ticks[1] - first - half[0], last - ticks[1] - half[2]) > half[1] + size:
        yield [(low, first), (middle, ticks[1]), (high, last)]
    if low != high and spare > 0.8 * size:
        yield [(low, first), (high, last)]
    dash = " to " if "−" in low + high or "-" in low else "–"
    for shift in (0, size, -size):
        yield [(low if low == high else f"{low}{dash}{high}", (ticks[0] + ticks[2]) / 2 + shift)]


def add_bands(ax: Axes, room: Room, scene: Scene, size: float, keyed: bool) -> None:
    """Each band's share, where it fits. If the colours aren't `keyed` to the levels, its level."""
    scale = points_per_unit(ax)
    for guide in scene.guides:
        if guide.kind == "border" and not keyed:
            ax.plot(*guide.points.T, color="0.1", lw=0.8, gid="border")
        if guide.kind != "band":
            continue
        (level, share), (middle, space) = guide.texts, scale * guide.points
        named = [f"{wrapped(spoken(level), it / size)}\n{share}" for it in space] * (not keyed)
        forms = [*zip(named, (0, 90), strict=False), (share, 0), (share, 90)]
        for (text, turn), small in (
            (form, it) for form in forms for it in (size + keyed, size - 1.5)
        ):
            box = (small * (extent(text, bold=True) - [0, LINE_HEIGHT - 0.8]))[:: -1 if turn else 1]
            if (box <= space + 2).all() and room.is_free(middle, box, over_dots=True):
                _write(
                    ax,
                    middle,
                    text,
                    size=small,
                    weight="bold",
                    rotation=turn,
                    bbox=PLATE,
                    gid="share",
                )
                room.take(middle, box)
                break


def add_pointers(ax: Axes, room: Room, scene: Scene, size: float) -> int:
    """The corners' names, and the arrows with theirs. Returns how many had no room."""
    scale, tags, owners, shafts = points_per_unit(ax), [], [], {}
    corners = [it for it in scene.guides if it.kind == "corner"]
    ends = [(it.texts[0], scale * it.points[0], scale * it.points[1]) for it in corners]
    for arrow in scene.arrows:
        own = scale * scene.points[scene.members[arrow.cluster]]
        middle, reach = own.mean(0), np.quantile((own - own.mean(0)) @ arrow.direction, 0.99)
        if arrow.cluster in scene.outlines:
            shape = Outline.of(scale * scene.outlines[arrow.cluster])
            middle, reach = shape.centre, 1 / shape.depths(shape.centre + arrow.direction[None])[0]
        shafts[len(ends)] = (middle + np.outer([-0.6, 1], reach * arrow.direction)) / scale
        ends.append((arrow.text, middle + reach * arrow.direction, middle))
    for index, (text, tip, middle) in enumerate(ends):
        outward = (tip - middle) / np.linalg.norm(tip - middle)
        kind = "arrow" if index in shafts else "corner"
        tags.append(
            Tag(spoken(text), kind, "0.25", width=9, home=tip + 2 * size * outward, reach=3)
        )
        owners.append(room.discs(tip[None], 0.8 * size))
    placed = add_tags(ax, room, tags, owners, size)
    for index, (tail, tip) in shafts.items():
        if placed[index] is not None:
            style: dict[str, Any] = {"arrowstyle": "-|>", "color": "0.1", "lw": 1.1, "shrinkB": 0}
            style["path_effects"] = [withStroke(linewidth=2.8, foreground="white")]
            ax.annotate("", tip, tail, arrowprops=style, zorder=4, gid="shaft", in_layout=False)
    return sum(it is None for it in placed)


def _write(ax: Axes, place: Points, text: str, **style: Any) -> None:
    x, y = place / points_per_unit(ax)
    ax.text(
        x, y, text, **plain_text(text, ha="center", va="center", zorder=5, in_layout=False, **style)
    )
