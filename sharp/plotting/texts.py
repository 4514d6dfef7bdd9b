"""All the texts within a flat plot. What has the least freedom is placed first."""

import numpy as np
from matplotlib.axes import Axes

from sharp.plotting import charts, names
from sharp.plotting.canvas import points_per_unit
from sharp.plotting.colours import Colouring
from sharp.plotting.room import Room
from sharp.plotting.scene import Scene
from sharp.plotting.structure import Points
from sharp.plotting.tags import Tag, add_tags, small_print


def add_texts(
    ax: Axes,
    room: Room,
    scene: Scene,
    colours: Colouring,
    tags: dict[int, Tag],
    size: float,
    radii: Points,
) -> int:
    """`radii` are those of the rows' dots or discs. Returns how many texts had no room."""
    scale, small = points_per_unit(ax), small_print(size)
    places, dot = scale * scene.points, float(radii.min())
    bodies = {}
    for code, rows in scene.members.items():
        large = rows[radii[rows] > 2 * dot]
        large = large[np.unique(room.cells(places[large]), axis=0, return_index=True)[1]]
        discs = [room.discs(places[[row]], radii[row]) for row in large]
        bodies[code] = [room.discs(places[rows], dot), *discs]
        room.mark(room.solid, np.vstack(bodies[code]))
    # Noise may be everywhere, so a name can cover it as a last resort.
    room.spare(room.discs(places[scene.clusters == scene.noise], dot), 2.0)

    charts.add_bands(ax, room, scene, small, keyed=colours.title in scene.axes.values())
    rulers = charts.add_ranges(ax, room, scene, 2 * dot, small)
    unplaced = names.add_ids(ax, room, scene, radii, small)
    for code, own in bodies.items():
        if code in scene.outlines:  # other texts stay out of a shape, even where its rows are few
            own.append(room.inside(scale * scene.outlines[code]))
            room.mark(room.solid, own[-1])
        own += [room.inside(it) for it in rulers.get(code, ())]
    unplaced += charts.add_pointers(ax, room, scene, small)
    owners = {code: np.vstack(own) for code, own in bodies.items()}
    boxes = add_tags(ax, room, [*tags.values()], [owners[code] for code in tags], size)
    if scene.families and tags:
        placed = dict(zip(tags, boxes, strict=True))
        names.add_families(ax, room, scene, colours, owners, placed, size)
    return unplaced + sum(it is None for it in boxes)
