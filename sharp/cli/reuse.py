"""The commands that apply a saved model: `transform`, `evaluate` and `export`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sharp.cli import results
from sharp.cli.console import working
from sharp.cli.inputs import label_file, open_table
from sharp.cli.naming import renamed
from sharp.cli.outputs import check_outputs, write_all, wrote
from sharp.cli.request import Request
from sharp.cli.shown import shown_columns
from sharp.cli.streaming import (
    Stream,
    check_cluster,
    first_batch,
    open_large,
    placed_whole,
    present,
    sampled,
)
from sharp.cli.summary import colour_notes
from sharp.data.labels import chance
from sharp.errors import counted, listing
from sharp.estimator import ShaRP, load
from sharp.files import writing
from sharp.files.dataset import Dataset
from sharp.files.matching import prepare_like
from sharp.files.readers import beside
from sharp.files.recipe import Recipe
from sharp.files.table import Table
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
    request = Request(file, output or beside(file, ".sharp.csv"), describe, **figure)
    check_outputs(request.paths, [model, file, label_file(label), reading.get("metadata")])
    check_cluster(scheduler)
    fitted = load(model)
    reading = _as_at_fit(fitted, file, reading)
    drawn = bool(request.path or describe or request.rename)
    if (batches := open_large(file, label, reading)) is None:
        table, label = open_table(file, label, reading)
    elif drawn:
        table, label = sampled(batches, label or present(batches, Recipe.of(fitted).label), reading)
    else:  # it shows which columns are carried
        table, label = first_batch(batches, reading), "label" if label_file(label) else label
    data = _prepared(fitted, table, label)
    shown = shown_columns(request, table, data)
    fitted, data = renamed(request, fitted, data, shown)
    stream = None if batches is None else Stream(batches, fitted, data, reading, scheduler, drawn)
    placed = placed_whole(fitted, data.X, None if stream else scheduler)
    made = results.Results(request, fitted, data, placed, shown, stream)
    writers = made.writers()
    write_all(writers)
    notes = data.notes if stream else [f"Placed {counted(table.n_rows, 'row')}.", *data.notes]
    notes = [*notes, *colour_notes(request.color, data)]
    print(*made.summary(notes), wrote(writers), sep="\n")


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
        quality["chance"] = chance(pd.factorize(data.y)[0])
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
    if not {"layer", "obsm"} & reading.keys():
        reading = recipe.reading_for(file) | reading
    if file.suffix.lower() == ".h5ad" and not {"layer", "obsm"} & reading.keys():
        group, _, key = (recipe.matrix or "").partition("/")
        parts = {"X": {"layer": "X"}, "layers": {"layer": key}, "obsm": {"obsm": key}}
        reading = reading | parts.get(group, {"layer": "X"} if recipe.names else {})
    return reading


def _prepared(model: ShaRP, table: Table, label: str | None) -> Dataset:
    data = prepare_like(table, Recipe.of(model), model.n_features_in_, label)
    if model._encoding is not None and model._encoding.is_mixed:
        for name, levels in model._encoding.unseen(data.X).items():
            data.notes.append(f"New in {name!r}, and so counted as novel: {listing(levels, 6)}.")
    if data.y is None:
        return data
    # "7" is text among other text, and a number in a file that has only numbers.
    codes, found = pd.factorize(data.y)
    classes = {str(each): each for each in model.classes_.tolist()}
    own = np.array([*(classes.get(str(each), each) for each in found), None], dtype=object)
    return replace(data, y=own[codes])
