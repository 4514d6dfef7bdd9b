"""What the command says on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

PATIENCE_SECONDS = 4.0


def report(kind: str, message: object) -> None:
    if isinstance(message, OSError) and message.filename and message.strerror:
        message = f"{message.filename}: {message.strerror}."
    print(f"sharp: {kind}:", *str(message).split(), file=sys.stderr)


@contextmanager
def working(stage: str) -> Iterator[None]:
    """On a terminal, names a stage that has no progress bar, once it has proved to be long."""
    timer = Timer(PATIENCE_SECONDS, print, [f"{stage}..."], {"file": sys.stderr, "flush": True})
    if sys.stderr.isatty():
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
