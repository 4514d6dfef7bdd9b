"""The flags of the figure, which are fields of `request.Request`."""

import argparse
from pathlib import Path

from sharp.cli.flags import flag_group
from sharp.colour_by import MEASURES


def add_figure_flags(parser: argparse.ArgumentParser) -> None:
    flag = flag_group(parser, "figure", "the figure")
    flag(
        "--plot", "path", type=Path, metavar="PIC", help=".png, .svg, .pdf, or an interactive .html"
    )
    flag("--color", metavar="BY", help=f"a column, or one of: {', '.join(MEASURES)}")
    flag("--outlines", action="store_const", const=True, help="draw the shapes' edges")
    flag(
        "--hover", action="append", metavar="COLS", help="columns to put in an .html page; '*': all"
    )
    flag("--title", metavar="TEXT", help="a title above the figure")
