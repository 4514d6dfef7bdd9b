"""What `project` and `transform` make of placed rows: a table, a figure and a description."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sharp.cli.outputs import PICTURE_KINDS, Writers
from sharp.colour_by import MEASURES
from sharp.files import cells, writing
from sharp.files.dataset import Dataset, expanded
from sharp.files.features import counted
from sharp.files.labels import labels_of
from sharp.files.readers import read_table
from sharp.files.table import Reading, Table, find_name, matched
from sharp.files.writing import TABLE_KINDS, kind_of
from sharp.methods.novelty import novelty_limit

if TYPE_CHECKING:
    from sharp.estimator import ShaRP
    from sharp.methods.placement import Placement


@dataclass(frozen=True)
class Request:
    """The outputs that the user asked for."""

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
        return pd.Series(labels_of(table, name)[0], dtype="category", name=name)
    return pd.Series(numbers, name=name).convert_dtypes()


def writers(
    request: Request, model: "ShaRP", data: Dataset, placed: "Placement", shown: Shown
) -> Writers:
    found = {request.output: partial(_write_results, request.source, data, placed)}
    if request.path:
        found[request.path] = partial(_write_figure, request, model, data, placed, shown)
    if request.describe:
        found[request.describe] = partial(_write_description, model, data)
    return found


def _write_results(source: Path, data: Dataset, placed: "Placement", path: Path) -> None:
    # Seven digits are all that the same row keeps from one batch to the next.
    points = placed.points.astype(np.float32)
    results = {
        "cluster": placed.labels,
        "confidence": placed.confidence.round(4),
        "novelty": placed.novelty.round(4),
    }
    if path.suffix.lower() == ".npy":
        writing.write_array(path, points)
    elif path.suffix.lower() == ".h5ad":
        writing.write_h5ad(path, source, points, results)
    else:
        axes = dict(zip("xyz", points.T, strict=False))
        writing.write_table(path, writing.joined(axes | results, data.carried))


def _write_figure(
    request: Request, model: "ShaRP", data: Dataset, placed: "Placement", shown: Shown, path: Path
) -> None:
    from matplotlib.figure import Figure

    from sharp.plotting import canvas, colours, figure, lettering

    labels = None if data.y is None else pd.Series(data.y, name=data.recipe.label)
    colouring = colours.colouring(model, data.X, labels, placed, shown.color)
    if path.suffix.lower() == ".html":
        from sharp.explorer.page import write_page

        about = {
            "title": request.title or request.source.name,
            "outlines": request.outlines,
            "color": shown.color,
        }
        write_page(
            path, model, placed, labels=labels, colouring=colouring, columns=shown.hover, **about
        )
        return
    page = Figure()
    ax = canvas.new_axes(placed.points.shape[1], len(model.shapes_), page)
    figure.draw(ax, model, placed, colouring, outlines=request.outlines)
    if request.title:
        ax.set_title(request.title, **lettering.plain_text())
    canvas.save(page, path)


def _write_description(model: "ShaRP", data: Dataset, path: Path) -> None:
    from sharp.describe import describe_clusters

    found = describe_clusters(model, data.X, feature_names=data.recipe.names)
    writing.write_table(path, writing.joined(dict(found.items()), {}))


def novelty_notes(placed: "Placement") -> Iterator[str]:
    limit = novelty_limit(placed.novelty)
    if count := int((placed.novelty > limit).sum()):
        yield (
            f"Unlike the training data: {counted(count, 'row')} with novelty above {limit:g}; "
            f"the most unusual is row {placed.novelty.argmax() + 1}."
        )


def chance(y: Any) -> float:
    """The accuracy of always naming the commonest class."""
    return float(pd.Series(y).value_counts(normalize=True).iloc[0])
