"""The names of clusters, of their families, and of single rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from scipy.ndimage import distance_transform_edt, gaussian_filter

from sharp.errors import counted
from sharp.plotting.canvas import points_per_unit
from sharp.plotting.colours import Colouring
from sharp.plotting.families import family_names, shaded
from sharp.plotting.lettering import plain_text, shortened, spoken
from sharp.plotting.room import Room
from sharp.plotting.scene import Scene
from sharp.plotting.structure import Points
from sharp.plotting.tags import SMALLEST, Tag, add_tags

NAMES_SHARE = 0.21
"""Of the plot's area. With more, letters are larger, and names stand farther from their shapes."""
HEADING = 1.25
"""A family's name is this much larger than a cluster's."""
MAX_IDS = 200
LIGHTEST = 0.42
"""Text in a cluster's colour is darkened to this luminance, so that it can be read on white."""


def name_tags(scene: Scene, colours: Colouring) -> dict[int, Tag]:
    details: dict[int, list[str]] = {code: [] for code in scene.members}
    for code, rows in scene.members.items() if scene.counts else ():
        share = len(rows) / len(scene.points)
        details[code].append(f"{share:.1%} of rows" if scene.total else counted(len(rows), "row"))
    for guide in scene.guides:
        if guide.kind == "outward":
            details[guide.cluster].append(f"{guide.texts[0]} to {guide.texts[-1]}")
    width = 9 if scene.families else 14
    return {
        code: Tag(
            spoken(scene.names[code]), "name", _ink(colours, code), ", ".join(it), width=width
        )
        for code, it in details.items()
    }


def heading_tags(scene: Scene, colours: Colouring) -> dict[int, Tag]:
    """By family."""
    present = {code: it for code, it in scene.families.items() if code in scene.members}
    names = family_names(present, {code: spoken(scene.names[code]) for code in present})
    return {
        family: Tag(
            name.upper() if name.islower() else name,
            "family",
            _legible(_hue(scene, colours, family)),
            bold=True,
            width=9,
            reach=4,
        )
        for family, name in names.items()
    }


def name_size(tags: list[Tag], room: Points) -> float:
    """In points, for names that share this width and height."""
    letters = sum(tag.boxes[0].prod() for tag in tags) or 1
    largest = np.clip(5.5 + room.max() / 120, 7.5, 13)
    return float(np.clip((NAMES_SHARE * room.prod() / letters) ** 0.5, SMALLEST, largest))


def named_rows(scene: Scene) -> list[int]:
    """All that have an id, or in a large table the first few that are ringed."""
    rows = [row for row, name in enumerate(() if scene.ids is None else scene.ids) if name]
    if len(rows) <= MAX_IDS:
        return rows
    return [row for row in rows if scene.novel is not None and scene.novel[row]][: MAX_IDS // 10]


def add_ids(ax: Axes, room: Room, scene: Scene, radii: Points, size: float) -> int:
    """Rows that coincide share a text. Returns how many texts had no room."""
    together: dict[tuple[int, ...], list[int]] = {}
    places = points_per_unit(ax) * scene.points
    for row in named_rows(scene):
        together.setdefault(tuple(room.cells(places[row])), []).append(row)
    tags, owners = [], []
    for rows in together.values():
        names = [shortened(scene.ids[row], 32) for row in rows if scene.ids is not None]
        more = f" and {len(names) - 3} more" * (len(names) > 3)
        tags.append(Tag(", ".join(names[:3]) + more, "id", "0.2", width=10, reach=9))
        owners.append(room.discs(places[rows[:1]], radii[rows[0]]))
    return sum(it is None for it in add_tags(ax, room, tags, owners, size))


def add_names_in_space(ax: Axes, scene: Scene, tags: dict[int, Tag], size: float) -> None:
    """In 3-D, no place is clear of the dots from every side."""
    for code, tag in tags.items():
        style = plain_text(tag.text, ha="center", va="center", size=size, zorder=1000, gid="name")
        style["bbox"] = {"boxstyle": "round,pad=0.12", "fc": "white", "ec": "none", "alpha": 0.7}
        arguments: list[Any] = [*np.median(scene.points[scene.members[code]], axis=0), tag.forms[0]]
        ax.text(*arguments, in_layout=False, **style)


def add_grounds(ax: Axes, scene: Scene, colours: Colouring) -> None:
    """A pale fill for each shape, since a few dozen dots don't show their shape by themselves."""
    edges = {code: it for code, it in scene.outlines.items() if code in scene.members}
    inks = np.array([to_rgba(colours.inks.get(code, "0.55")) for code in edges]).reshape(-1, 4)
    fills = shaded(inks, 0.72 if scene.families else 0.87)
    style: dict[str, Any] = {"facecolors": fills, "edgecolors": fills, "lw": 2.5, "zorder": 1.2}
    ax.add_collection(PolyCollection([*edges.values()], gid="ground", **style), autolim=False)


def add_families(
    ax: Axes,
    room: Room,
    scene: Scene,
    colours: Colouring,
    owners: dict[int, Points],
    boxes: dict[int, Points | None],
    size: float,
) -> None:
    """Each family's name and tint. `owners` are the clusters' cells, and `boxes` their names'."""
    held: dict[int, list[Points]] = {}
    for code, own in owners.items():
        held.setdefault(scene.families[code], []).extend([own, _covered(room, boxes[code])])
    headings = heading_tags(scene, colours)
    cells = [np.vstack(held[family]) for family in headings]
    tags = [replace(it, home=own.mean(0)) for it, own in zip(headings.values(), cells, strict=True)]
    placed = add_tags(ax, room, tags, cells, HEADING * size, least=size)
    for family, box in zip(headings, placed, strict=True):
        held[family].append(_covered(room, box))
    _add_tints(ax, room, scene, colours, held, size)


def _covered(room: Room, box: Points | None) -> Points:
    return (
        np.empty((0, 2))
        if box is None
        else room.inside(box[[[0, 0], [0, 1], [1, 1], [1, 0]], [0, 1]])
    )


def _add_tints(
    ax: Axes,
    room: Room,
    scene: Scene,
    colours: Colouring,
    held: dict[int, list[Points]],
    size: float,
) -> None:
    """A pale field behind each family, around all the points that it `held`."""
    step, distances = 2 * room.step, {}
    for family, points in held.items():
        empty = np.ones([(it + 1) // 2 for it in room.solid.shape], bool)
        empty[*(room.cells(np.vstack(points)) // 2).T] = False
        distances[family] = step * distance_transform_edt(empty)
    x, y = (room.origin[it] + step * np.arange(empty.shape[it]) for it in (0, 1))
    scale, rim, wide = points_per_unit(ax), 0.8 * size, round(5 * size / step)
    for family, own in distances.items():
        # Swollen and shrunk again, so that it closes over the gaps between the members.
        swollen = np.pad(own, wide + 1, constant_values=np.inf) == 0
        swollen = distance_transform_edt(~swollen) <= wide
        depth = (
            step
            * (distance_transform_edt(swollen) - wide)[wide + 1 : -wide - 1, wide + 1 : -wide - 1]
            + rim
        )
        others = np.min([it for key, it in distances.items() if key != family] or [own + 1e9], 0)
        depth = gaussian_filter(
            np.minimum(depth, (others - own) / 2 - 1.2).clip(-rim, rim), 0.5 * size / step
        )
        tint = [shaded(_hue(scene, colours, family), 0.9)]
        depth[[0, -1]] = depth[:, [0, -1]] = -rim
        ax.contourf(x / scale, y / scale, depth.T, [0, 2 * rim], colors=tint, zorder=0).set_gid(
            "family"
        )


def _hue(scene: Scene, colours: Colouring, family: int) -> Points:
    inks = [colours.inks.get(code, "0.5") for code, it in scene.families.items() if it == family]
    return np.mean([to_rgba(ink) for ink in inks], axis=0)


def _ink(colours: Colouring, code: int) -> Any:
    return _legible(np.array(to_rgba(colours.inks[code]))) if code in colours.inks else "0.1"


def _legible(colour: Points) -> tuple[float, ...]:
    luminance = float(colour[:3] @ [0.3, 0.59, 0.11])
    return tuple(shaded(colour, min(LIGHTEST / max(luminance, 1e-9), 0.85) - 1))
