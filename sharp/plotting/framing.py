"""The view of a flat plot, with room for the texts around its shapes."""

import numpy as np
from matplotlib.axes import Axes

from sharp.plotting import canvas, charts, names
from sharp.plotting.colours import Colouring
from sharp.plotting.scene import Scene
from sharp.plotting.spreading import spread
from sharp.plotting.structure import Points
from sharp.plotting.tags import SMALLEST, Tag, small_print

SHAPES_SHARE = 0.12
"""Of a page that they fill. Names shrink to leave them this much."""
RIM = 6.0
"""In points, around shapes that fill the page."""


def frame_in_place(ax: Axes, scene: Scene, tags: dict[int, Tag], size: float) -> None:
    usual = size * np.median([it.boxes[0] for it in tags.values()] or [np.zeros(2)], axis=0)
    around, rulers = _margins(scene, size)
    canvas.fill(ax, scene.corners, usual * [0.4, 1] + around / 2 + rulers + 2 * RIM)


def frame_spread(
    ax: Axes, scene: Scene, colours: Colouring, tags: dict[int, Tag], size: float
) -> tuple[Scene, float] | None:
    """The moved scene, and the size of its names, or None if they have no room at any size."""
    headings = names.heading_tags(scene, colours) if tags else {}
    extents = sum(np.ptp(it, axis=0).prod() for it in scene.outlines.values())
    while True:
        boxes = {code: size * tag.boxes[0] + 2 for code, tag in tags.items()}
        large = {key: names.HEADING * size * it.boxes[0] + 3 for key, it in headings.items()}
        found = spread(scene, canvas.room(ax) - 2 * RIM, boxes, large, *_margins(scene, size))
        if size <= SMALLEST or (found and extents > SHAPES_SHARE * found[1][1].prod()):
            break
        size = max(0.92 * size, SMALLEST)
    if found is None:
        return None
    canvas.fill(ax, found[1], np.full(2, RIM))
    return found[0], size


def _margins(scene: Scene, size: float) -> tuple[Points, Points]:
    """What each shape needs for the texts around it, and for the rulers to its left and below."""
    kinds = {guide.kind for guide in scene.guides}
    around = np.array([9, 4]) * bool(scene.arrows or "corner" in kinds or names.named_rows(scene))
    rulers = charts.RULER * np.array(["up" in kinds, "across" in kinds])
    return small_print(size) * around, small_print(size) * rulers
