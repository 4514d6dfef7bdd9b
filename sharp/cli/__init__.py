"""The `sharp` command. This file only parses, so that `--help` needn't wait for torch."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(_parser().parse_args(argv))
    try:
        from sharp.cli import commands

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _report("warning", message)
            getattr(commands, arguments.pop("command"))(**arguments)
    except (ValueError, OSError) as error:
        _report("error", error)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _report(kind: str, message: object) -> None:
    print(f"sharp: {kind}:", *str(message).split(), file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sharp", description="Project data to a plot whose clusters take a shape you choose."
    )
    commands = parser.add_subparsers(dest="command", required=True)

    demo = commands.add_parser("demo", help="draw handwritten digits in each installed shape")
    demo.add_argument(
        "-o", "--output", type=Path, default=Path("sharp-demo.png"), help="default: %(default)s"
    )

    project = commands.add_parser("project", help="project a .csv or .npy file")
    project.add_argument("file", type=Path, help="a CSV file with a header, or a 2-D .npy array")
    project.add_argument("--label", metavar="COL", help="the column of class labels")
    project.add_argument("--shape", metavar="NAME", help="an installed shape")
    project.add_argument(
        "--scale",
        choices=["auto", "none", "minmax", "standard"],
        default="auto",
        help="auto standardizes a CSV file whose columns seem to have different units",
    )
    project.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    project.add_argument(
        "-o", "--output", type=Path, help="the coordinates, .csv or .npy; default: FILE.sharp.csv"
    )
    project.add_argument("--plot", type=Path, metavar="PNG", help="also write a picture")
    project.add_argument("--model", type=Path, metavar="M", help="also save the model")
    return parser
