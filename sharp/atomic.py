"""Writing a file so that it is either whole or untouched."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft path with the same name, and move the draft to `path` if the block succeeds."""
    target = Path(path).resolve()
    check_writable(target)
    with TemporaryDirectory(dir=target.parent, prefix=".sharp-") as folder:
        draft = Path(folder) / target.name
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def check_writable(path: Path) -> None:
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Can't write {path}: there is no folder {path.parent}.")
    if path.exists() and not path.is_file():
        raise FileExistsError(f"Can't write {path}: it exists, and isn't a regular file.")
