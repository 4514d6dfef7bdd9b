"""The command's process: its signals and memory, and starting and ending it quickly.

The libraries load about a million objects that live to the end. Searching those for garbage as
they load, and freeing them one by one on the way out, would take a fifth of a small job.
"""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from types import ModuleType


def own_process(command: Callable[[], int]) -> int:
    """Run the command, and return its exit status."""
    # A closed terminal then cleans up as Ctrl-C does. Under nohup the signal stays ignored.
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Arrow's own allocator reserves 1 GB at once, which counts against a limit such as `ulimit -d`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    status = None

    @atexit.register  # before the libraries register theirs, so that it runs after those
    def leave() -> None:
        if status is not None:
            with suppress(OSError):  # Python's own exit will report it
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)

    status = command()
    return status


def preload(name: str) -> ModuleType:
    """Import a module that loads large libraries, out of the garbage collector's sight."""
    if name in sys.modules or not gc.isenabled():
        return import_module(name)
    gc.collect()  # what is frozen is never collected
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
