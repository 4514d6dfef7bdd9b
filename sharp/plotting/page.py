"""A whole figure: one panel for each colouring of a scene."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sharp.plotting import canvas, keys, names
from sharp.plotting.colours import Colouring
from sharp.plotting.drawing import Drawing
from sharp.plotting.lettering import extent, plain_text, shortened, wrapped
from sharp.plotting.scene import Scene
from sharp.plotting.style import Style

MAX_PANELS = 24
CROWDED = 1.0
"""Past this `_crowding`, many names no longer fit between the shapes where they stand."""
GUIDE_LETTERS = {"across": 40, "up": 40, "band": 15, "corner": 15}
"""The room that each needs, in squares of the font's size."""
PANEL = 0.62
"""The side of one of several panels, as a share of a single one's."""


def figure_of(scene: Scene, colourings: Sequence[Colouring], style: Style) -> Figure:
    """Outside pyplot, for saving."""
    page = Figure()
    draw_panels(new_panels(scene, colourings, style, page), scene, colourings, style)
    return page


def with_spread(style: Style, scene: Scene, asked: bool | None) -> Style:
    """Unless the user has `asked`, shapes are moved to fill a size, or to make room for names."""
    crowded = (
        bool(scene.families) and _crowding(replace(scene, guides=(), images=None), style) > CROWDED
    )
    return replace(style, spread=style.size is not None or crowded if asked is None else asked)


def new_panels(
    scene: Scene, colourings: Sequence[Colouring], style: Style, figure: Figure | None = None
) -> list[Axes]:
    if (count := len(colourings)) > MAX_PANELS:
        raise ValueError(f"color lists {count} colourings, and the limit is {MAX_PANELS}.")
    if style.size is not None:
        return canvas.new_grid(scene.points.shape[1], canvas.page_size(style.size), figure, count)
    width, height = canvas.natural_size(scene.corners, _crowding(scene, style))
    if style.spread and scene.movable and scene.points.shape[1] == 2:
        width, height = np.multiply(
            canvas.SIZES["slide"], np.clip(width * height / 150, 1, 6) ** 0.5
        )
    elif style.legend and count == 1:
        listed = [extent(shortened(name, 48))[0] for name in colourings[0].listed]
        width += max(listed, default=0) * -(-len(listed) // 30) / 8
    if count > 1:
        rows, columns = canvas.panel_grid(count, 1.7)
        width, height = PANEL * width * columns, PANEL * height * rows + 0.4
    return canvas.new_grid(scene.points.shape[1], (width, height), figure, count)


def draw_panels(
    panels: Sequence[Axes], scene: Scene, colourings: Sequence[Colouring], style: Style
) -> None:
    """Several panels are titled by their colourings, and share the title and the caption."""
    if len(panels) == 1:
        drawings = [Drawing(panels[0], scene, colourings[0], style)]
    else:
        drawings = [
            Drawing(ax, scene, it, replace(style, title=it.title or "cluster", caption=False))
            for ax, it in zip(panels, colourings, strict=True)
        ]
        page, size = panels[0].figure, keys.text_size(panels[0])
        if style.title:
            page.suptitle(shortened(style.title, 300), **plain_text(style.title, size=1.7 * size))
        if style.caption:
            width = 0.92 * page.bbox.width * 72 / page.dpi / size
            text = wrapped(" ".join(drawings[0].notes), width, phrases=False)
            page.supxlabel(text, **plain_text(text, size=size, color=keys.MUTED, gid="caption"))
    # A caption's lines depend on the plot's width, and the plot's height on those.
    for _ in range(2):
        canvas.settle(panels[0])
        for drawing in drawings:
            drawing.rewrap()
    canvas.settle(panels[0])
    for drawing in drawings:
        drawing.finish()


def _crowding(scene: Scene, style: Style) -> float:
    """How many times the usual area the texts or images need."""
    tags = names.name_tags(scene, Colouring(np.empty(0))).values() if style.names else ()
    letters = (
        sum(tag.boxes[0].prod() for tag in tags)
        + sum(GUIDE_LETTERS.get(it.kind, 0) for it in scene.guides)
        + 12 * len(scene.arrows)
    )
    letters += 14 * len(names.named_rows(scene))
    thumbnails = 0 if scene.images is None else min(len(scene.points) / 500, 4)
    return max(float(letters / 350) ** 0.65, thumbnails)
