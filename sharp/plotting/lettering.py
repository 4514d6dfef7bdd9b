"""The text around a figure: the key to the colours, and the caption."""

import textwrap
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.lines import Line2D

from sharp.plotting.canvas import points_per_unit
from sharp.plotting.colours import GREY, PALETTE, Colouring

MAX_NAME = 48
CJK_FONTS = ("Noto Sans CJK SC", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")


def plain_text(**style: Any) -> dict[str, Any]:
    """Settings with which users' text is drawn as typed, never as TeX."""
    fonts = [*rcParams["font.family"], *_cjk()]
    return {"parse_math": False, "usetex": False, "family": fonts, **style}


@cache
def _cjk() -> list[str]:
    return sorted(set(CJK_FONTS) & set(font_manager.get_font_names()))


def shortened(label: Any, limit: int = MAX_NAME) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def add_key(ax: Axes, dots: Collection, colours: Colouring) -> None:
    if colours.norm is None:
        add_legend(ax, colours.entries, colours.title)
        return
    low, high = dots.get_clim()
    below, above = bool((colours.values < low).any()), bool((colours.values > high).any())
    extend = ("neither", "min", "max", "both")[below + 2 * above]
    bar = ax.figure.colorbar(dots, ax=ax, shrink=0.5, extend=extend)
    bar.set_label(shortened(colours.title), **plain_text())


def add_legend(ax: Axes, entries: Mapping[Any, Any], title: str = "") -> None:
    """Past the palette, colours repeat and only the names on the clusters identify a class."""
    greys = {name: colour for name, colour in entries.items() if colour is GREY}
    entries = entries if len(entries) - len(greys) <= len(PALETTE) else greys
    if not entries:
        return
    dots = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in entries.values()]
    legend = ax.legend(
        dots,
        [shortened(name) for name in entries],
        title=shortened(title) or None,
        loc="center left",
        bbox_to_anchor=(1.02, 0.5),
        frameon=False,
        fontsize=9,
        alignment="left",
        handletextpad=0.2,
    )
    for text in [*legend.get_texts(), legend.get_title()]:
        text.set(**plain_text())


def add_caption(ax: Axes, notes: Sequence[str]) -> None:
    width = points_per_unit(ax) * max(np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim()))
    text = textwrap.fill(" ".join(notes), max(int(width / 4), 40))
    style = plain_text(ha="center", va="top", color="0.3", fontsize=8)
    ax.annotate(text, (0.5, 0), (0, -5), "axes fraction", "offset points", **style)
