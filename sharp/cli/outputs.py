"""The files that a command writes: checked before the work, and put in place together after it."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from sharp.atomic import check_writable, replacing_all
from sharp.cli.console import working

PICTURE_KINDS = (".png", ".svg", ".pdf")

Writers = Mapping[Path, Callable[[Path], object]]


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse what would be lost, or would only fail at the end."""
    paths = [path for path in outputs if path is not None]
    sources = [path for path in inputs if path is not None and path.exists()]
    folders = {path.resolve() for path in sources if path.is_dir()}
    if len({str(path.resolve()).casefold() for path in paths}) < len(paths):
        raise ValueError("Two outputs have the same name.")
    for path in paths:
        check_writable(path)
        if path.exists() and any(map(path.samefile, sources)):
            raise ValueError(f"{path} is an input, and won't be overwritten.")
        if path.suffix.lower() == ".parquet" and folders.intersection(path.resolve().parents):
            raise ValueError(f"{path} would become a part of the input. Write it elsewhere.")
        for guarded in (path.resolve().parent, *[path] * path.exists()):
            if not os.access(guarded, os.W_OK):
                raise PermissionError(f"Can't write {path}: {guarded} is read-only. See -o.")


def write_all(writers: Writers) -> None:
    """If one fails, or the user interrupts, none is written."""
    with working("Writing"), replacing_all(writers) as drafts:
        for (path, write), draft in zip(writers.items(), drafts, strict=True):
            try:
                write(draft)
            except OSError as error:  # a full disk names no file
                error.filename = error.filename or (str(path) if error.strerror else None)
                raise


def wrote(writers: Writers) -> str:
    return f"Wrote {', '.join(map(str, writers))}"
