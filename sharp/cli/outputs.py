"""The files that a command writes: checked before the work, and put in place together after it."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from sharp.atomic import check_writable, replacing
from sharp.cli.console import working

PICTURE_KINDS = (".png", ".svg", ".pdf")

Writers = Mapping[Path, Callable[[Path], object]]


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse what would be lost, or would only fail at the end."""
    paths = [path for path in outputs if path is not None]
    sources = [path for path in inputs if path is not None and path.exists()]
    if len({str(path.resolve()).casefold() for path in paths}) < len(paths):
        raise ValueError("Two outputs have the same name.")
    for path in paths:
        check_writable(path)
        if path.exists() and any(map(path.samefile, sources)):
            raise ValueError(f"{path} is an input, and won't be overwritten.")
        for guarded in (path.resolve().parent, *[path] * path.exists()):
            if not os.access(guarded, os.W_OK):
                raise PermissionError(f"Can't write {path}: {guarded} is read-only. See -o.")


def write_all(writers: Writers) -> None:
    """If one fails, or the user interrupts, none is written."""
    with working("Writing"), ExitStack() as drafts:
        for path, write in writers.items():
            draft = drafts.enter_context(replacing(path))
            # A link's target may have another suffix, and writers go by the suffix.
            named = draft.with_name(path.name)
            write(named)
            named.replace(draft)


def wrote(writers: Writers) -> str:
    return f"Wrote {', '.join(map(str, writers))}"
