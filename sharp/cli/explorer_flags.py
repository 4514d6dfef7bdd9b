"""The flags that only `sharp explore` has."""

import argparse

from sharp.cli.flags import add_image_shape, whole_number


def add_explorer_flags(explore: argparse.ArgumentParser) -> None:
    explore.add_argument(
        "--id", dest="id_column", metavar="COL", help="the column that names each item"
    )
    explore.add_argument(
        "--time", dest="time_column", metavar="COL", help="with --id: adds a timeline"
    )
    add_image_shape(explore)
    explore.add_argument(
        "--port", type=whole_number, default=0, metavar="N", help="default: any free one"
    )
    explore.add_argument(
        "--proxy-url", metavar="URL", help="where your proxy serves the page; may hold {port}"
    )
    explore.add_argument(
        "--no-browser", dest="browser", action="store_false", help="only print the address"
    )
