"""What the commands' flags share."""

import argparse
from typing import Any


def flag_group(parser: argparse.ArgumentParser, name: str, title: str) -> Any:
    group = parser.add_argument_group(title)

    def flag(spelling: str, key: str | None = None, **settings: Any) -> None:
        key = key or spelling.removeprefix("--").replace("-", "_")
        group.add_argument(spelling, dest=f"{name}.{key}", **settings)

    return flag


def add_image_shape(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--image-shape", type=image_shape, metavar="HxW", help="such as 32x32x3")


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 2**32):
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)


def image_shape(text: str) -> tuple[int, ...]:
    return tuple(map(whole_number, text.lower().replace(",", "x").split("x")))
