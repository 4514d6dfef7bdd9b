"""Users' text in a figure: its fonts, its size on the page, and where it may break."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path
from numpy.typing import NDArray

from sharp.data.documents import UNSPACED

MAX_NAME = 90
LINE_HEIGHT = 1.22
"""In units of the font's size, as all widths here are."""
LONGEST_WORD = 16
"""A wider word is broken after all, or it would have room nowhere."""
_PIECE = re.compile(rf"[{UNSPACED}] *|[^ {UNSPACED}]+?(?:/(?=\w\w\w)|$|(?=[ {UNSPACED}])) *")


def plain_text(text: str = "", **style: Any) -> dict[str, Any]:
    """Settings with which this text is drawn as typed, never as TeX, in fonts that have it."""
    return {"parse_math": False, "usetex": False, "family": list(_fonts(text)), **style}


def shortened(label: Any, limit: int = MAX_NAME) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    joiners = "\u200c\u200d"  # which shape Indic and Persian words
    text = "".join(it if it.isprintable() or it in joiners else " " for it in str(label))
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def spoken(label: Any) -> str:
    """With spaces for the underscores between words."""
    return re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", shortened(label))


def extent(text: str, bold: bool = False) -> NDArray[np.float64]:
    """Across and down."""
    lines = text.split("\n")
    across = max(_width(line, _fonts(line), bold) for line in lines)
    return np.array([across, LINE_HEIGHT * len(lines)])


def wrapped(text: str, width: float, phrases: bool = True) -> str:
    """Broken between words. A phrase after a comma starts a line, unless all of it fits."""
    lines = [""]
    for phrase in re.split(r"(?<=, )", text) if phrases else [text]:
        if lines[-1] and extent(lines[-1] + phrase.rstrip())[0] > width:
            lines.append("")
        for word in _PIECE.findall(phrase):
            for piece in [word] if extent(word)[0] <= max(width, LONGEST_WORD) else word:
                used = sum(extent(it)[0] for it in _PIECE.findall(lines[-1]))
                if lines[-1] and used + extent(piece.rstrip())[0] > width:
                    lines.append("")
                lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


@lru_cache(2**14)
def _width(line: str, fonts: tuple[str, ...], bold: bool) -> float:
    font = FontProperties(family=list(fonts), size=10, weight="bold" if bold else "normal")
    return text_to_path.get_text_width_height_descent(line, font, False)[0] / 10 if line else 0.0


def _fonts(text: str) -> tuple[str, ...]:
    usual = tuple(rcParams["font.family"])
    if text.isascii():
        return usual
    first = _letters(font_manager.findfont(FontProperties(family=list(usual))))
    return usual + _fallbacks(frozenset(map(ord, text.replace("\n", ""))) - first)


@lru_cache(2**12)
def _fallbacks(missing: frozenset[int]) -> tuple[str, ...]:
    """The installed font with most of these letters, and so on for those that it lacks."""
    if not missing:
        return ()
    _add_new_fonts()
    # "Last Resort" has every letter, as a box.
    fonts = [it for it in font_manager.fontManager.ttflist if "Last" not in it.name.split()]
    best = max(
        sorted({it.name: it for it in fonts if it.style == "normal"}.values(), key=str),
        key=lambda it: (len(missing & _letters(it.fname)), "Serif" not in it.name),
    )
    found = missing & _letters(best.fname)
    return (best.name, *_fallbacks(missing - found)) if found else ()


@cache
def _add_new_fonts() -> None:
    """matplotlib lists the fonts once, and misses any that were installed later."""
    known = {it.fname for it in font_manager.fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - known):
        with suppress(OSError, RuntimeError, NotImplementedError):  # as its own listing does
            font_manager.fontManager.addfont(path)


@cache
def _letters(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except OSError, RuntimeError:  # the list may name a font that has been removed since
        return frozenset()
