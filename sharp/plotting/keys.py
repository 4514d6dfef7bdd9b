"""What surrounds a plot: the key to the colours, the titles of the axes, and the caption."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.lines import Line2D
from matplotlib.text import Annotation

from sharp.plotting.canvas import is_narrow, room
from sharp.plotting.colours import Colouring
from sharp.plotting.lettering import extent, plain_text, shortened, wrapped

MUTED = "0.35"
MAX_ENTRIES = 100


def text_size(ax: Axes) -> float:
    """Of the keys, in points. A slide is read from farther away than a column is."""
    return float(np.clip(5.5 + room(ax).max() / 190, 7, 10))


def add_key(ax: Axes, dots: Collection, colours: Colouring, titled: bool = True) -> None:
    title = shortened(colours.title) if titled else ""
    if colours.norm is None:
        add_legend(ax, colours.listed, title)
        return
    low, high = dots.get_clim()
    below, above = bool((colours.values < low).any()), bool((colours.values > high).any())
    extend = ("neither", "min", "max", "both")[below + 2 * above]
    bar = ax.figure.colorbar(dots, ax=ax, shrink=0.4, aspect=16, pad=0.01, extend=extend)
    bar.set_label(title, **plain_text(title, size=text_size(ax)))
    bar.ax.tick_params(labelsize=text_size(ax) - 1, length=2, color=MUTED)
    bar.outline.set_visible(False)


def add_legend(ax: Axes, entries: Mapping[Any, Any], title: str = "") -> None:
    """Beside the plot, or above one that is too narrow for that."""
    if not entries:
        return
    names, size = [shortened(name, 48) for name in entries][:MAX_ENTRIES], text_size(ax)
    dots = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in entries.values()]
    if more := len(entries) - len(names):
        names, dots = [*names, f"and {more} more"], [*dots[:MAX_ENTRIES], Line2D([], [], ls="")]
    width, height = room(ax) / size
    style: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    columns = math.ceil(len(names) / max(height // 1.6 - 2, 1))
    if is_narrow(ax):
        style = {"loc": "lower center", "bbox_to_anchor": (0.5, 1)}
        columns = max(int(width / (max(extent(name)[0] for name in names) + 2.2)), 1)
    style |= {"frameon": False, "alignment": "left", "handletextpad": 0.2, "handlelength": 1.2}
    style |= {"fontsize": size, "title_fontsize": size, "columnspacing": 0.8, "labelspacing": 0.4}
    legend = ax.legend(dots, names, title=title or None, ncols=columns, **style)
    for text in [*legend.get_texts(), legend.get_title()]:
        text.set(**plain_text(text.get_text()))


def add_title(ax: Axes, title: str) -> None:
    legend, size = ax.get_legend(), 1.4 * text_size(ax)
    under = (
        legend.get_window_extent().height * 72 / ax.figure.dpi if legend and is_narrow(ax) else 0
    )
    text = wrapped(shortened(title, 300), room(ax)[0] / size, phrases=False)
    ax.set_title(text, pad=6 + under, **plain_text(text, size=size))


def add_axis_titles(ax: Axes, titles: Mapping[str, str]) -> None:
    """`titles` are by "across" and "up"."""
    places = {"across": ((0.5, 0), "top", 0), "up": ((0, 0.5), "bottom", 90)}
    for role in sorted(titles.keys() & places.keys()):
        text, (place, side, turn) = f"{shortened(titles[role])} in each shape  →", places[role]
        style = plain_text(text, size=text_size(ax) + 1, ha="center", va=side, gid="axis")
        ax.annotate(
            text, place, xycoords=ax.transAxes, rotation=turn, rotation_mode="anchor", **style
        )


def add_caption(ax: Axes, notes: Sequence[str], lines_above: int = 0) -> Annotation:
    size = text_size(ax) - 1
    style = plain_text(ha="center", va="top", color=MUTED, fontsize=size, gid="caption")
    drop = -4 - 1.8 * size * lines_above
    caption = ax.annotate("", (0.5, 0), (0, drop), "axes fraction", "offset points", **style)
    write_caption(ax, caption, notes)
    return caption


def write_caption(ax: Axes, caption: Annotation, notes: Sequence[str]) -> None:
    width = max(0.95 * room(ax)[0] / float(caption.get_fontsize()), 20)
    text = wrapped(" ".join(notes), width, phrases=False)
    caption.set(text=text, **plain_text(text))
