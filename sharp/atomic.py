"""Writing files so that they are either all whole or all untouched."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft's path, and move the draft to `path` if the block succeeds."""
    with replacing_all([Path(path)]) as (draft,):
        yield draft


@contextmanager
def replacing_all(paths: Iterable[Path]) -> Iterator[list[Path]]:
    """As `replacing`, for several files. A draft's name ends as its path's does.

    Drafts lie beside their targets, and so get the permissions of any new file in that folder.
    """
    drafts = {path: _spare_name(path) for path in paths}
    try:
        for path, draft in drafts.items():
            check_writable(path)
            # A private file's draft is private from its first byte.
            draft.touch(path.stat().st_mode & 0o666 | 0o600 if path.exists() else 0o666, False)
        yield list(drafts.values())
        for path, draft in drafts.items():
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, draft)
        _move_all(drafts)
    except (OSError, ValueError) as error:
        _name_the_users_file(error, drafts)
        raise
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()


def check_writable(path: Path) -> None:
    if not (folder := path.resolve().parent).is_dir():
        raise FileNotFoundError(f"Can't write {path}: there is no folder {folder}.")
    if path.exists() and not path.is_file():
        raise FileExistsError(f"Can't write {path}: it exists, and isn't a regular file.")


def _spare_name(path: Path) -> Path:
    """A link's target may have another suffix, and writers go by the one that the user gave."""
    return path.resolve().with_name(f".sharp-{secrets.token_hex(6)}-{path.name[-40:]}")


def _move_all(drafts: dict[Path, Path]) -> None:
    """If one can't be replaced, as when Excel has it open, those before it are put back."""
    backups = {path: _spare_name(path) for path in list(drafts)[:-1] if path.exists()}
    moved = []
    try:
        for path, backup in backups.items():
            try:
                backup.hardlink_to(path.resolve())
            except OSError:  # not every file system has links
                shutil.copy2(path, backup)
        for path, draft in drafts.items():
            draft.replace(path.resolve())
            moved.append(path)
    except BaseException:
        for path in moved:
            if path in backups:
                backups.pop(path).replace(path.resolve())
            else:
                path.resolve().unlink()
        raise
    finally:
        for backup in backups.values():
            backup.unlink(missing_ok=True)


def _name_the_users_file(error: OSError | ValueError, drafts: dict[Path, Path]) -> None:
    for path, draft in drafts.items():
        error.args = tuple(
            it.replace(str(draft), str(path)) if isinstance(it, str) else it for it in error.args
        )
        if isinstance(error, OSError) and str(error.filename) == str(draft):
            error.filename = str(path)
            del error.filename2
