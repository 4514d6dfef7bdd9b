"""`sharp inverse`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharp.cli.inputs import open_table
from sharp.cli.outputs import PICTURE_KINDS, check_outputs, write_all, wrote
from sharp.errors import counted, listing
from sharp.estimator import ShaRP, load
from sharp.files import limits, writing
from sharp.files.dataset import RESULT_NAMES
from sharp.files.features import gaps_in, required_columns, stacked
from sharp.files.readers import beside
from sharp.files.recipe import Recipe
from sharp.files.table import Table, matched


def inverse(
    model: Path,
    file: Path | None,
    output: Path | None,
    plot: Path | None,
    image_shape: tuple[int, ...] | None,
    reading: dict[str, Any],
) -> None:
    if file is None and (output or not plot):
        raise ValueError("Give a FILE of points, or --plot for a grid of reconstructions.")
    if file is not None:
        output = output or beside(file, ".rows.csv")
        writing.kind_of(output, (*writing.TABLE_KINDS, ".npy"))
    if plot is not None:
        writing.kind_of(plot, PICTURE_KINDS)
    check_outputs([output, plot], [model, file])
    fitted = load(model)
    writers: dict[Path, Callable[[Path], None]] = {}
    notes = []
    if file is not None and output is not None:
        table = open_table(file, None, reading)[0]
        writers[output] = partial(_write_rows, fitted, table)
        notes = [*table.notes, f"Made a typical row for {counted(table.n_rows, 'point')}."]
    if plot is not None:
        writers[plot] = partial(_write_reconstructions, fitted, image_shape)
    write_all(writers)
    print(*notes, wrote(writers), sep="\n")


def _points(table: Table, dims: int) -> tuple[NDArray[np.float64], list[str]]:
    """The coordinates, and the columns that they came from."""
    axes = [*"xyz"[:dims]]
    names = [name for name in matched(axes, table.columns) if name]
    fitting = [each.values for each in table.matrices.values() if each.values.shape[1] == dims]
    if not names and len(table.columns) == dims:
        names = list(table.columns)
    if len(names) == dims:
        points = stacked(required_columns(table, names), table.n_rows)
    elif len(fitting) == 1 and isinstance(fitting[0], np.ndarray):
        points, names = fitting[0].astype(np.float64), []
    else:
        raise ValueError(f"{table.path} must hold the points in the columns {', '.join(axes)}.")
    gaps_in(table, points, names or axes, {}, fillable=False)
    return points, names


def _write_rows(model: ShaRP, table: Table, path: Path) -> None:
    recipe, width = Recipe.of(model), model.n_features_in_
    points, used = _points(table, len(model.get_feature_names_out()))
    limits.check_shape(path, len(points), width)
    rows = recipe.undo(model.inverse_transform(points))
    if path.suffix.lower() == ".npy":
        if recipe.kinds:
            raise ValueError(f"{path} can't hold the text in {listing(recipe.kinds)}. Use .csv.")
        writing.write_array(path, [rows.reshape(-1, *recipe.item_shape or [width])], len(rows))
        return
    if recipe.names is None and recipe.matrix and path.suffix.lower() == ".parquet":
        columns = {recipe.matrix: writing.list_column(rows)}
    else:
        limits.check_count(path, width, limits.MAX_TABLE_COLUMNS, "columns")
        own = (column for _, column in rows.items()) if recipe.kinds else rows.T
        named = zip(recipe.feature_names(width), own, strict=True)
        columns = {name: values for name, values in named if recipe.kinds.get(name) != "unused"}
    carried = {n: c for n, c in table.columns.items() if n not in {*RESULT_NAMES, *used}}
    writing.write_table(path, writing.joined(columns, carried))


def _write_reconstructions(model: ShaRP, image_shape: tuple[int, ...] | None, path: Path) -> None:
    from matplotlib.figure import Figure

    from sharp.plotting import canvas, plot_reconstructions

    page = Figure()
    plot_reconstructions(model, image_shape, ax=canvas.new_axes(2, len(model.shapes_), page))
    canvas.save(page, path)
