"""The outputs that the user asked for, checked before the work starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from sharp.cli.outputs import PICTURE_KINDS
from sharp.colour_by import MEASURES
from sharp.data import cells
from sharp.files.choice import expanded
from sharp.files.dataset import Dataset
from sharp.files.labels import labels_of
from sharp.files.readers import read_table
from sharp.files.table import Reading, Table, find_name, matched
from sharp.files.writing import TABLE_KINDS, kind_of


@dataclass(frozen=True)
class Request:
    """`path` and the fields after it describe the figure."""

    source: Path
    output: Path
    describe: Path | None
    path: Path | None = None
    color: str | None = None
    outlines: bool = False
    title: str | None = None
    hover: Sequence[str] = ()

    def __post_init__(self) -> None:
        copies = (".h5ad",) * (self.source.suffix.lower() == ".h5ad")
        kind_of(self.output, (*TABLE_KINDS, ".npy", *copies))
        if self.describe:
            kind_of(self.describe, TABLE_KINDS)
        if self.path:
            kind_of(self.path, (*PICTURE_KINDS, ".html"))
        elif self.color or self.outlines or self.title:
            raise ValueError("--color, --outlines and --title need --plot.")
        if self.hover and (self.path is None or self.path.suffix.lower() != ".html"):
            raise ValueError("--hover needs --plot with a name that ends in .html.")

    @property
    def paths(self) -> list[Path | None]:
        return [self.output, self.path, self.describe]


@dataclass(frozen=True)
class Shown:
    """What the figure needs of the table. A page is passed on, so it gets only named columns."""

    color: Any
    hover: dict[str, Any]


def shown_columns(request: Request, table: Table, data: Dataset) -> Shown:
    names = [name for name in expanded(table, request.hover) if name in table.columns]
    return Shown(_color_values(request.color, table, data), {n: table.columns[n] for n in names})


def _color_values(color: str | None, table: Table, data: Dataset) -> Any:
    """What `plot` takes for --color. The file's own column wins over a measure of that name."""
    if color is None:
        return None
    own = [*dict.fromkeys([*MEASURES, *table.columns])]
    features, values = (data.recipe.names or [] if data.recipe.matrix else []), data.X
    if (data.recipe.matrix or "").startswith("obsm/") and not matched([color], own)[0]:
        genes = read_table(table.path, Reading(layer="X")).matrices["X"]
        features, values = genes.names or [], genes.values
    name = find_name("--color", color, [*dict.fromkeys([*own, *features])], table.path)
    if name == data.recipe.label or (name == "label" and name not in table.columns):
        if data.y is None:
            raise ValueError("There are no labels to colour by. Give --label.")
        return None
    if name in table.columns:
        return _column_values(table, name)
    if name in features:
        column = values[:, [features.index(name)]]
        return pd.Series(
            (column.toarray() if hasattr(column, "nnz") else column).ravel(), name=name
        )
    return name


def _column_values(table: Table, name: str) -> pd.Series:
    try:
        numbers = cells.numbers(table.columns[name], table.decimal, table.missing)
    except cells.CellError:
        numbers = None
    if numbers is None:
        return _classes(table, name)
    return pd.Series(numbers, name=name).convert_dtypes()


def _classes(table: Table, name: str) -> pd.Series:
    from sharp.data.labels import NotClassesError, encoded_labels

    classes = pd.Series(labels_of(table, name)[0], dtype="category", name=name)
    try:
        encoded_labels(classes, len(classes), None)
    except NotClassesError:
        raise ValueError(
            f"{table.path}: column {name!r} has {classes.nunique():,} different texts, too many "
            "to colour by. To show them in an .html page, use --hover."
        ) from None
    return classes
