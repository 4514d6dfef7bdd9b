"""Opening files that may be compressed or damaged."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import pyarrow as pa

from sharp.errors import listing
from sharp.files import limits

STEP = 2**24


@contextmanager
def opening(path: Path, kind: str, advice: str = "") -> Iterator[None]:
    """Around a library's reader, where damaged bytes fail in more ways than can be listed."""
    try:
        yield
    except (MemoryError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        cause = str(error)[:200].rstrip(".") or type(error).__name__
        raise ValueError(
            f"{path} is damaged, or isn't {kind}: {cause}. {advice}".strip()
        ) from error


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = ZipFile(file)
    # macOS adds a hidden twin of each file.
    names = [
        member.filename
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    if len(names) != 1:
        raise ValueError(f"it holds {listing(names)}")
    return archive.open(names[0])


UNPACKERS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
    ".zip": _only_member,
}


def unpacked_bytes(path: Path) -> bytes:
    limits.check_count(path, path.stat().st_size, limits.MAX_TEXT_BYTES, "bytes")
    if path.suffix.lower() not in UNPACKERS:
        return path.read_bytes()
    kind, parts, size = f"one table in a {path.suffix} file", [], 0
    with path.open("rb") as file:
        with opening(path, kind):
            stream = UNPACKERS[path.suffix.lower()](file)
        while True:
            with opening(path, kind):
                parts.append(stream.read(STEP))
            if not parts[-1]:
                return b"".join(parts)
            size += len(parts[-1])
            limits.check_unpacking(path, size, file.tell())
            limits.check_count(path, size, limits.MAX_TEXT_BYTES, "bytes or more")


def check_archive(path: Path, kind: str) -> None:
    """For the formats that are zip files inside."""
    with opening(path, kind), ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.check_unpacking(path, size)
