"""Opening the files that a command names."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sharp.cli.console import working
from sharp.files.readers import read_table
from sharp.files.table import Reading, Table, distinct_names


def label_file(label: str | None) -> Path | None:
    """An array has no columns, so its labels may come in a file of their own."""
    return Path(label) if label and label.lower().endswith(".npy") else None


def open_table(file: Path, label: str | None, reading: dict[str, Any]) -> tuple[Table, str | None]:
    """The table, and the name of its column of labels."""
    with working(f"Reading {file}"):
        table = read_table(file, Reading(**reading))
    if (source := label_file(label)) is None:
        return table, label
    labels = read_table(source)
    if len(labels.columns) != 1 or labels.n_rows != table.n_rows:
        raise ValueError(f"{source} must hold one label for each of the {table.n_rows:,} rows.")
    name = distinct_names([*table.columns, "label"])[-1]
    (column,) = labels.columns.values()
    return replace(table, columns=table.columns | {name: column}), name
