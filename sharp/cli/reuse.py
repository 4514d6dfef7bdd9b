"""The commands that use a saved model."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sharp.cli import results
from sharp.cli.console import working
from sharp.cli.inputs import label_file, open_table
from sharp.cli.outputs import PICTURE_KINDS, check_outputs, write_all, wrote
from sharp.cli.streaming import Stream, first_batch, open_large, placed_whole, present, sampled
from sharp.estimator import ShaRP, load
from sharp.files import limits, writing
from sharp.files.dataset import RESULT_NAMES, Dataset, prepare_like
from sharp.files.features import counted, filled, required_numbers, stacked
from sharp.files.readers import beside
from sharp.files.recipe import Recipe
from sharp.files.table import Table, matched
from sharp.metrics import evaluate_model


def transform(
    model: Path,
    file: Path,
    label: str | None,
    output: Path | None,
    describe: Path | None,
    scheduler: str | None,
    figure: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    request = results.Request(file, output or beside(file, ".sharp.csv"), describe, **figure)
    check_outputs(request.paths, [model, file, label_file(label)])
    fitted = load(model)
    reading, drawn = _as_at_fit(fitted, file, reading), bool(request.path or describe)
    if (batches := open_large(file, label, reading)) is None:
        table, label = open_table(file, label, reading)
    elif drawn:
        table, label = sampled(batches, label or present(batches, Recipe.of(fitted).label), reading)
    else:  # it shows which columns are carried
        table, label = first_batch(batches, reading), "label" if label_file(label) else label
    data = _prepared(fitted, table, label)
    shown = results.shown_columns(request, table, data)
    stream = None if batches is None else Stream(batches, fitted, data, reading, scheduler, drawn)
    placed = placed_whole(fitted, data.X, None if stream else scheduler)
    writers = results.writers(request, fitted, data, placed, shown, stream)
    write_all(writers)
    notes = data.notes if stream else [f"Placed {counted(table.n_rows, 'row')}.", *data.notes]
    print(*results.summary(notes, placed, stream), wrote(writers), sep="\n")


def evaluate(
    model: Path, file: Path, label: str | None, as_json: bool, reading: dict[str, Any]
) -> None:
    fitted = load(model)
    data = _prepared(fitted, *open_table(file, label, _as_at_fit(fitted, file, reading)))
    with working("Measuring"):
        quality = evaluate_model(fitted, data.X, data.y)
        placed = fitted.place(data.X)
    notes = [*results.summary(data.notes, placed, None), *filter(None, [quality.note])]
    if data.y is not None and fitted.holdout_accuracy_ is not None:
        known = pd.notna(data.y)
        quality["accuracy"] = float(np.mean(placed.labels.astype(object)[known] == data.y[known]))
        quality["chance"] = results.chance(data.y)
        quality["holdout_accuracy"] = fitted.holdout_accuracy_
        notes.append("accuracy is on this file's rows, holdout_accuracy on those held out at fit.")
    if as_json:
        finite = {name: value if np.isfinite(value) else None for name, value in quality.items()}
        print(json.dumps(finite | {"notes": notes}, indent=2))
    else:
        quality.note = "\n".join(notes)
        print(quality)


def export(model: Path, output: Path | None, dtype: str) -> None:
    from sharp.export import to_onnx

    output = output or beside(model, ".onnx")
    writing.kind_of(output, (".onnx",))
    check_outputs([output], [model])
    with working("Tracing the model"):
        to_onnx(load(model), output, dtype=dtype)
    print(f"Wrote {output}, and checked it with onnxruntime.")


def _as_at_fit(model: ShaRP, file: Path, reading: dict[str, Any]) -> dict[str, Any]:
    """The reading flags, with those that the model implies."""
    recipe = Recipe.of(model)
    if file.name == recipe.source and not {"layer", "obsm"} & reading.keys():
        reading = recipe.reading | reading
    if file.suffix.lower() == ".h5ad" and not {"layer", "obsm"} & reading.keys():
        group, _, key = (recipe.matrix or "").partition("/")
        parts = {"X": {"layer": "X"}, "layers": {"layer": key}, "obsm": {"obsm": key}}
        reading = reading | parts.get(group, {"layer": "X"} if recipe.names else {})
    return reading


def _prepared(model: ShaRP, table: Table, label: str | None) -> Dataset:
    data = prepare_like(table, Recipe.of(model), model.n_features_in_, label)
    if data.y is None:
        return data
    # "7" is text among other text, and a number in a file that has only numbers.
    codes, found = pd.factorize(data.y)
    classes = {str(each): each for each in model.classes_.tolist()}
    own = np.array([*(classes.get(str(each), each) for each in found), None], dtype=object)
    return replace(data, y=own[codes])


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
        points = stacked([required_numbers(table, name) for name in names])
    elif len(fitting) == 1 and isinstance(fitting[0], np.ndarray):
        points, names = fitting[0].astype(np.float64), []
    else:
        raise ValueError(f"{table.path} must hold the points in the columns {', '.join(axes)}.")
    return filled(table, points, names or axes, None)[0], names


def _write_rows(model: ShaRP, table: Table, path: Path) -> None:
    recipe, width = Recipe.of(model), model.n_features_in_
    points, used = _points(table, len(model.get_feature_names_out()))
    limits.check_shape(path, len(points), width)
    rows = recipe.undo(model.inverse_transform(points))
    if path.suffix.lower() == ".npy":
        writing.write_array(path, [rows.reshape(-1, *recipe.item_shape or [width])], len(rows))
        return
    if recipe.names is None and recipe.matrix and path.suffix.lower() == ".parquet":
        columns = {recipe.matrix: writing.list_column(rows)}
    else:
        names = recipe.names or [f"{recipe.matrix or 'X'}_{place}" for place in range(width)]
        limits.check_count(path, width, limits.MAX_TABLE_COLUMNS, "columns")
        columns = dict(zip(names, rows.T, strict=True))
    carried = {n: c for n, c in table.columns.items() if n not in {*RESULT_NAMES, *used}}
    writing.write_table(path, writing.joined(columns, carried))


def _write_reconstructions(model: ShaRP, image_shape: tuple[int, ...] | None, path: Path) -> None:
    from matplotlib.figure import Figure

    from sharp.plotting import canvas, plot_reconstructions

    page = Figure()
    plot_reconstructions(model, image_shape, ax=canvas.new_axes(2, len(model.shapes_), page))
    canvas.save(page, path)
