"""Opening files that may be compressed or damaged."""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import pyarrow as pa

from sharp.errors import listing
from sharp.files import limits

STEP = 2**24
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
"""What spreadsheets save. Among all encodings, a table has too few words to tell by."""


@contextmanager
def opening(path: Path, kind: str, advice: str = "") -> Iterator[None]:
    """Around a library's reader, where damaged bytes fail in more ways than can be listed."""
    try:
        yield
    except MemoryError, FileNotFoundError, PermissionError:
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


def as_utf8(path: Path, data: bytes, encoding: str | None) -> tuple[bytes, str]:
    if encoding is None and data.isascii() and b"\0" not in data:
        return data, "ascii"
    if (encoding := encoding or _encoding(data)) is None:
        raise ValueError(f"{path} isn't text in UTF-8, UTF-16 or Windows-1252. See --encoding.")
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"{path} can't be read as {encoding} (see --encoding): {error}") from None


def _encoding(data: bytes) -> str | None:
    from chardet import detect  # it takes longer to load than most files do

    found = detect(data, max_bytes=len(data), include_encodings=ENCODINGS, compat_names=False)
    return found["encoding"]


def inner_suffix(path: Path) -> str:
    """That of what a compressed file holds. It is empty for a name such as `run.2024.gz`."""
    name = path.stem
    if path.suffix.lower() == ".zip":
        with opening(path, "one table in a .zip file"), path.open("rb") as file:
            name = _only_member(file).name
    suffix = Path(name).suffix.lower()
    return suffix if re.fullmatch(r"\.(?!v[0-9])[a-z][a-z0-9]{0,6}", suffix) else ""


def check_archive(path: Path, kind: str) -> None:
    """For the formats that are zip files inside."""
    with opening(path, kind), ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.check_unpacking(path, size)
