"""How large an input may be. Each check runs before the memory is taken."""

from pathlib import Path

MAX_ROWS = 50_000_000
MAX_COLUMNS = 2_000_000
MAX_TABLE_COLUMNS = 100_000
MAX_CELLS = 2**32
MAX_SHEET_CELLS = 2**27
MAX_TEXT_BYTES = 2**33
MAX_UNPACKING = 300
"""Real tables unpack to under this many times their size, and a compression bomb to far more."""
FREE_BYTES = 2**28
"""Up to this size, a file may unpack by any factor."""


def check_count(path: Path, count: int, limit: int, things: str) -> None:
    if count > limit:
        raise ValueError(f"{path} is too large: {count:,} {things}, and the limit is {limit:,}.")


def check_shape(path: Path, rows: int, columns: int, stored: int | None = None) -> None:
    """`stored` is the number of cells that a sparse matrix holds."""
    check_count(path, rows, MAX_ROWS, "rows")
    check_count(path, columns, MAX_COLUMNS, "columns")
    check_count(path, rows * columns if stored is None else stored, MAX_CELLS, "cells")


def check_unpacking(path: Path, unpacked: int, packed: int | None = None) -> None:
    """`packed` is the number of bytes that those came from; by default, the whole file."""
    packed = path.stat().st_size if packed is None else packed
    if unpacked > max(FREE_BYTES, MAX_UNPACKING * packed):
        raise ValueError(
            f"{path} unpacks to more than {MAX_UNPACKING} times its size, which is the limit. "
            "If it is real data, save it without compression, or as a sparse matrix."
        )
