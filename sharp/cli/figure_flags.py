"""The flags of the figure and of the order inside shapes, which are fields of `request.Request`."""

import argparse
from pathlib import Path
from typing import Any

from sharp.cli.flags import flag_group, image_shape
from sharp.colour_by import MEASURES


def add_figure_flags(parser: argparse.ArgumentParser) -> None:
    on: dict[str, Any] = {"action": "store_const", "const": True}
    off = on | {"const": False}
    columns: dict[str, Any] = {"action": "append", "metavar": "COLS"}

    flag = flag_group(parser, "figure", "order inside the shapes")
    flag("--across", metavar="COL", help="a column or measure that rises from left to right")
    flag("--up", metavar="COL", help="one that rises from bottom to top")
    flag("--outward", metavar="COL", help="one that rises from the middle to the rim")
    flag("--corners", help="a column for each corner of a triangle or polygon, or auto", **columns)
    flag("--grid", help="give each row a cell of its own", **on)

    flag = flag_group(parser, "figure", "names")
    flag("--id", metavar="COL", help="the column that names each row")
    flag("--about", help="name and describe the clusters by these columns", **columns)
    flag("--rename", action="append", metavar="OLD=NEW", help="name a cluster; auto: name all")

    flag = flag_group(parser, "figure", "the figure")
    flag(
        "--plot", "path", type=Path, metavar="PIC", help=".png, .svg, .pdf, or an interactive .html"
    )
    measures = ", ".join(MEASURES)
    flag("--color", metavar="BY", help=f"a column, or one of: {measures}; a,b gives two panels")
    flag("--palette", type=_palette, metavar="NAME", help="a colormap, or colours as in red,#08f")
    flag("--size", type=_size, metavar="SIZE", help="slide, page, column, or inches as in 6x4")
    flag("--title", metavar="TEXT", help="a title above the figure")
    flag("--outlines", help="draw the shapes' edges", **on)
    flag("--arrows", help="show the features that rise across each shape", **on)
    mosaic = "draw the rows as images, of a shape such as 32x32x3"
    flag("--images", nargs="?", const=True, type=image_shape, metavar="HxW", help=mosaic)
    flag("--marks", type=_listed, metavar="LIST", help="draw only these of: bridges,parts,rings")
    for part in ("marks", "names", "legend", "caption"):
        flag(f"--no-{part}", part, help=f"leave out the {part}", **off)
    flag("--no-spread", "spread", help="never move the shapes to fill the page", **off)
    flag("--hover", help="columns to put in an .html page; '*': all", **columns)


def _listed(text: str) -> list[str]:
    return [each.strip() for each in text.split(",")]


def _palette(text: str) -> str | list[str]:
    return _listed(text) if "," in text or text.startswith("#") else text


def _size(text: str) -> str | tuple[float, ...]:
    try:
        return tuple(map(float, text.lower().split("x")))
    except ValueError:
        return text
