"""The `sharp` command. Nothing heavy is imported until a command runs, so `--help` is quick."""

import atexit
import gc
import signal
import sys
import warnings
from collections import defaultdict
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from sharp.cli.console import report
from sharp.cli.parser import build_parser
from sharp.errors import ColumnWarning, MissingExtraError


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _grouped(vars(build_parser().parse_args(argv)))
    module, function = arguments.pop("run").split(":")
    if argv is None:
        _own_the_process()
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore", ColumnWarning)  # the summary says the same
            status = getattr(import_module(f"sharp.cli.{module}"), function)(**arguments)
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


def _own_the_process() -> None:
    # A closed terminal then cleans up as Ctrl-C does. Under nohup the signal stays ignored.
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # The libraries load a great many objects that live to the end. Searching them all for garbage,
    # several times as they load and again on the way out, takes a quarter of a small job.
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)
    atexit.register(gc.freeze)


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
