"""What the figure and the description need of the table, looked up before the fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd

from sharp.colour_by import MEASURES
from sharp.data import cells
from sharp.files.choice import expanded
from sharp.files.dataset import Dataset
from sharp.files.labels import labels_of
from sharp.files.table import Matrix, Table, find_name, matched

if TYPE_CHECKING:
    from sharp.cli.request import Request
    from sharp.describe import Variables


@dataclass(frozen=True)
class Shown:
    """A page is passed on, so it gets only named columns.

    Attributes:
        colors: What `plot` takes as `color`, for each panel.
        order: The arguments of `arrange`.
        rows: If the table is a sample of its file, its rows' places there.
        palettes: By column, the colours that the file gives its levels.
        described: Gives what clusters are described by, and whether that is fit to name them.
        carried: Gives the columns that aren't features, which name them otherwise.
    """

    colors: list[Any]
    order: dict[str, Any]
    ids: list[str | None] | None
    hover: dict[str, Any]
    rows: Any
    palettes: dict[str, dict[str, str]]
    described: Callable[[], tuple["Variables", bool]]
    carried: Callable[[], pd.DataFrame]


def shown_columns(request: "Request", table: Table, data: Dataset) -> Shown:
    columns = _Columns(table, data)
    order = {
        role: columns.values(f"--{role}", name)
        for role in ("across", "up", "outward")
        if (name := getattr(request, role)) is not None
    }
    if list(request.corners) == ["auto"]:
        order["corners"] = "auto"
    elif request.corners:
        names = [name for each in request.corners for name in columns.split(each)]
        order["corners"] = [columns.values("--corners", name) for name in names]
    colors = [columns.color(name) for name in columns.split(request.color)] if request.color else []
    ids = None
    if request.id is not None:
        name = find_name("--id", request.id, table.columns, table.path)
        ids = [(it or "").strip() or None for it in cells.as_text(table.columns[name]).to_pylist()]
    about = _frame(table, expanded(table, request.about)) if request.about else None
    others = {name: it for name, it in data.carried.items() if name != data.recipe.label}
    others = {} if request.is_page else others
    rest = replace(table, columns=others, matrices={})
    genes = columns.genes
    return Shown(
        colors or [None],
        order | {"grid": request.grid},
        ids,
        {it: table.columns[it] for it in expanded(table, request.hover) if it in table.columns},
        table.rows,
        table.colours,
        cache(lambda: _described(data, about, genes)),
        lambda: _frame(rest, [*others]),
    )


class _Columns:
    """The file's own column wins over a measure of that name, and both over a gene."""

    def __init__(self, table: Table, data: Dataset) -> None:
        self._table, self._data, path = table, data, table.path
        self._own = [*dict.fromkeys([*MEASURES, *table.columns])]

        @cache
        def genes() -> Matrix | None:
            if path.suffix.lower() == ".h5ad":
                from sharp.files.readers import annotated

                return annotated.genes(path)
            return Matrix(data.X, data.recipe.names) if data.recipe.depth else None

        self.genes = genes

    def split(self, names: str) -> list[str]:
        """At its commas, unless a column has that very name."""
        return [names] if matched([names], self._own)[0] else names.split(",")

    def values(self, flag: str, wanted: str) -> pd.Series | str:
        """A column, or the name of a measure."""
        table, recipe, matrices = self._table, self._data.recipe, []
        if not matched([wanted], self._own)[0]:
            features = Matrix(self._data.X, recipe.names if recipe.matrix else None)
            matrices = [it for it in (self.genes(), features) if it and it.names]
        known = [*self._own, *(name for it in matrices for name in it.names or ())]
        name = find_name(flag, wanted, [*dict.fromkeys(known)], table.path)
        if name == recipe.label or (name == "label" and name not in table.columns):
            if self._data.y is None:
                raise ValueError(f"There are no labels for {flag}. Give --label.")
            return "label"
        if name in table.columns:
            return _column(table, name)
        for matrix in matrices:
            if name in (matrix.names or ()):
                rows = getattr(matrix.values, "iloc", matrix.values)
                column = rows[:, [(matrix.names or []).index(name)]]
                column = column.toarray() if hasattr(column, "nnz") else column
                return pd.DataFrame(column).iloc[:, 0].rename(name)
        return name

    def color(self, wanted: str) -> pd.Series | str:
        from sharp.data.labels import NotClassesError, encoded_labels

        if isinstance(values := self.values("--color", wanted), str):
            return values
        if values.dtype.kind in "iuf":
            return values.convert_dtypes()
        try:
            encoded_labels(values, len(values), None)
        except NotClassesError:
            raise ValueError(
                f"{self._table.path}: column {values.name!r} has {values.nunique():,} different "
                "texts, too many to colour by. To name the rows, use --id; to show them in an "
                ".html page, use --hover."
            ) from None
        return values


def _column(table: Table, name: str) -> pd.Series:
    try:
        numbers = cells.numbers(table.columns[name], table.decimal, table.missing)
    except cells.CellError:
        numbers = None
    if numbers is None:
        return pd.Series(labels_of(table, name)[0], dtype="category", name=name)
    return pd.Series(numbers, name=name)


def _frame(table: Table, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: _column(table, name) for name in names if name in table.columns})


def _described(
    data: Dataset, about: pd.DataFrame | None, genes: Callable[[], Matrix | None]
) -> tuple["Variables", bool]:
    from sharp.describe.variables import are_numbered, gene_variables, variables_of

    count = data.X.shape[0]
    if about is not None:
        return variables_of(about, count), True
    if (found := genes()) is not None and found.names:
        return gene_variables(getattr(found.values, "values", found.values), found.names), True
    names = data.recipe.feature_names(data.X.shape[1])
    readable = data.recipe.names is not None and not are_numbered(names)
    return variables_of(data.X, count, names), readable
