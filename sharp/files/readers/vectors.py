"""Word vectors as text: a word and its numbers on each line, as word2vec and GloVe write them."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from sharp.files import limits
from sharp.files.readers.unpacking import as_utf8, opening, unpacked_bytes
from sharp.files.table import Matrix, Reading, Table

SIZES = re.compile(rb"([0-9]+) ([0-9]+)\s*")
LINE = re.compile(rb"([^ \t]+)((?: -?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?){8,})\s*")
PROBE_LINES = 50


def read_word_vectors(path: Path, reading: Reading) -> Table:
    return word_vectors(path, as_utf8(path, unpacked_bytes(path), reading.encoding)[0])


def are_word_vectors(text: bytes) -> bool:
    """Unlike a table with a class on each line, every word is new. And the numbers have signs."""
    lines = [line for line in text[: 2**20].splitlines() if line.strip()][:-1][:PROBE_LINES]
    found = [LINE.fullmatch(line) for line in lines[bool(lines and SIZES.fullmatch(lines[0])) :]]
    words = {match[1] for match in found if match and b" -" in match[2] and b"." in match[2]}
    worded = sum(not re.fullmatch(rb"[0-9.eE+-]+", word) for word in words)
    return bool(found and all(found) and worded > len(found) / 2)


def word_vectors(path: Path, text: bytes) -> Table:
    """Nothing is quoted, so a word may be `"`. In GloVe's largest files, some hold spaces."""
    limits.check_count(path, text.count(b"\n"), limits.MAX_ROWS, "lines")
    lines = [line for line in map(bytes.rstrip, text.splitlines()) if line]
    sizes = SIZES.fullmatch(lines[0]) if lines else None
    if not (lines := lines[bool(sizes) :]):
        raise ValueError(f"{path} has no rows of data.")
    width = int(sizes[2]) if sizes else lines[0].count(b" ")
    limits.check_shape(path, len(lines), width)
    words, numbers = [], []
    for number, line in enumerate(lines, start=1 + bool(sizes)):
        if (extra := line.count(b" ") - width) < 0 or not width:
            raise ValueError(f"{path}: line {number} isn't a word and {width or 'its'} numbers.")
        *word, rest = line.split(b" ", extra + 1)
        words.append(b" ".join(word).decode())
        numbers.append(rest)
    with opening(path, "a file of word vectors"):
        values = np.loadtxt(numbers, np.float32, comments=None, ndmin=2)
    table = Table(path, len(words), {"word": pa.chunked_array([words])}, {"X": Matrix(values)})
    if sizes and int(sizes[1]) != len(words):
        table.notes.append(
            f"It has {len(words):,} words, and its first line says {int(sizes[1]):,}."
        )
    return table
