"""The `sharp` command. Nothing heavy is imported until a command runs, so `--help` is quick."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from sharp.cli.console import report
from sharp.cli.parser import build_parser
from sharp.cli.process import own_process, preload
from sharp.errors import ColumnWarning, MissingExtraError


def main(argv: Sequence[str] | None = None) -> int:
    """Without `argv`, the process is the command's own."""
    arguments = _grouped(vars(build_parser().parse_args(argv)))
    return own_process(partial(_run, arguments)) if argv is None else _run(arguments)


def _run(arguments: dict[str, Any]) -> int:
    module, function = arguments.pop("run").split(":")
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore", ColumnWarning)  # the summary says the same
            status = getattr(preload(f"sharp.cli.{module}"), function)(**arguments)
    except (ValueError, OSError, MissingExtraError) as error:
        report("error", error)
        return 1
    except MemoryError:
        report("error", "This machine hasn't enough memory for the data.")
        return 1
    except KeyboardInterrupt:
        report("error", "Interrupted.")
        return 130
    for message in dict.fromkeys(_reworded(str(warning.message)) for warning in caught):
        report("warning", message)
    return status or 0


def _grouped(arguments: dict[str, Any]) -> dict[str, Any]:
    """`reading.sheet` goes into a dict under `reading`, if the user gave it."""
    grouped: dict[str, Any] = defaultdict(dict)
    for name, value in arguments.items():
        group, _, member = name.partition(".")
        if member:
            grouped[group].update({} if value is None else {member: value})
        else:
            grouped[name] = value
    return grouped


def _reworded(warning: str) -> str:
    """matplotlib warns once for every letter."""
    lacking = warning.startswith("Glyph ")
    return "The figure's font lacks some letters. An .svg file shows them." if lacking else warning
