"""From a table to a model's input: what is used, what is carried through, and what was done."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from sharp.data import cells, counts
from sharp.data.gaps import code_notes, find_codes, medians
from sharp.errors import listing
from sharp.files.choice import Choice, expanded, measurements, named_features
from sharp.files.features import (
    Gaps,
    as_floats,
    filled,
    gaps_in,
    text_column,
    without_codes,
)
from sharp.files.labels import labels_of, order_of
from sharp.files.notes import unused_notes, used_notes
from sharp.files.recipe import Recipe
from sharp.files.table import Table

RESULT_NAMES = ("x", "y", "z", "cluster", "confidence", "novelty")


@dataclass(frozen=True)
class Dataset:
    """`X` and `y` are ready for `ShaRP(**options)`. `notes` are sentences for the user.

    Where the features are a table's columns, X is a data frame of them, with NaN for gaps.
    """

    X: Any
    y: NDArray[np.object_] | None
    scale: str | None
    carried: dict[str, pa.ChunkedArray]
    recipe: Recipe
    notes: list[str]
    gaps: Gaps
    text_options: dict[str, Any] = field(default_factory=dict)
    order: list[Any] | None = None

    @property
    def labels(self) -> Any:
        """`y`, as ordered categories if the file has them so."""
        return self.y if self.order is None else pd.Categorical(self.y, self.order, ordered=True)

    @property
    def options(self) -> dict[str, Any]:
        return {"scale": self.scale, **self.text_options}


def prepare(
    table: Table,
    label: str | None = None,
    *,
    features: Sequence[str] = (),
    ignore: Sequence[str] = (),
    scale: str = "auto",
    unlabeled: str | None = None,
    text: str | None = None,
    text_model: str | None = None,
) -> Dataset:
    """For a fit. `features` and `ignore` hold names, patterns such as `emb_*`, or lists of them."""
    label, text = (None if name is None else table.find(name) for name in (label, text))
    if text_model is not None and text is None:
        raise ValueError("--text-model needs --text, which names the column of documents.")
    if text is not None and (text == label or text not in table.columns):
        raise ValueError(f"{table.path}: {text!r} can't be the column of documents too.")
    y, label_notes = _labels(table, label, unlabeled)
    left_out = {label, text, *expanded(table, ignore)}
    named = [name for name in expanded(table, features) if name not in left_out]
    if features and not named and text is None:
        raise ValueError("--features names nothing but the label and ignored columns.")
    choice = named_features(table, named) if named or text else measurements(table, left_out, y)
    if text is not None and choice.key is not None:
        raise ValueError(f"An embedding is used alone, so give --text or --features {choice.key}.")

    kinds = dict.fromkeys(choice.categories, "categories") | ({text: "documents"} if text else {})
    values = without_codes(table, as_floats(choice.matrix.values))
    finds_codes = scale in ("auto", "robust") and choice.matrix.kind != "embedding"
    scale = _usual_scale(choice, values, kinds) if scale == "auto" else scale
    if scale == "counts" and kinds:
        raise ValueError(f"--scale counts needs numbers alone, but {listing(kinds)} is text.")
    codes = find_codes(values) if finds_codes and _may_hold_codes(choice, scale) else {}
    recipe = replace(_recipe(table, choice, kinds), label=label, unlabeled=unlabeled)
    if choice.key is not None or scale == "counts":  # the model gets an array, which must be whole
        found = sorted({f"{code:.10g}" for own in codes.values() for code in own})
        recipe = replace(recipe, missing=[*table.missing, *found])
        values = without_codes(replace(table, missing=found), values)
        depth = checked_total(table, values) if scale == "counts" else None
        recipe = replace(recipe, fill=medians(values), depth=depth)
    texts = {name: text_column(table, name, kind) for name, kind in kinds.items()}
    X, gaps = model_input(table, recipe, values, texts)

    notes = [*table.notes, *used_notes(table, recipe, values.shape[1], scale, text_model)]
    notes += code_notes(codes, choice.matrix.names or range(1, values.shape[1] + 1))
    unused = {"": [name for name in table.columns if name not in {*left_out, *named}]}
    notes += [*gaps.notes(), *unused_notes(unused if text else choice.unused), *label_notes]
    if others := [key for key in table.matrices if key != choice.key]:
        notes.append(f"Left out, with several numbers a row: {listing(others, 6)}.")
    used = [] if choice.key else [name for name in recipe.names or () if name != text]
    options = {"text": text, "text_model": text_model} if text else {}
    # The estimator finds the same codes in a frame, and under "auto" leaves its numbers unscaled.
    scaling = {"none": "auto" if codes else None, "counts": None}.get(scale, scale)
    order = None if label is None else order_of(table, label, y)
    return Dataset(X, y, scaling, carried(table, used, label), recipe, notes, gaps, options, order)


def model_input(
    table: Table, recipe: Recipe, values: Any, texts: Mapping[str, pd.Series]
) -> tuple[Any, Gaps]:
    """X from the columns of numbers and the others. The estimator fills a data frame itself."""
    values, numeric = as_floats(values), recipe.numeric_names
    used = {name: column for name, column in texts.items() if recipe.kinds[name] != "unused"}
    gaps = gaps_in(table, values, numeric, used, recipe.is_frame or recipe.fill is not None)
    X = recipe.apply(values if recipe.fill is None else filled(values, recipe.fill))
    return (pd.concat([X, pd.DataFrame(texts)], axis=1)[recipe.names] if texts else X), gaps


def carried(table: Table, used: Collection[str], label: str | None) -> dict[str, pa.ChunkedArray]:
    """A feature named like a result is kept too, or the output would seem to have replaced it."""
    gone = set(used) - {*RESULT_NAMES, label}
    return {name: column for name, column in table.columns.items() if name not in gone}


def checked_total(table: Table, values: Any) -> float:
    """The usual total of a row of counts."""
    stored = values.data if sparse.issparse(values) else values
    if stored.size and np.fmin.reduce(stored, axis=None) < 0:
        raise ValueError(f"{table.path} has negative values, so it can't be scaled as counts.")
    return counts.usual_total(filled(values, np.zeros(values.shape[1])))


def _labels(table: Table, label: str | None, unlabeled: str | None) -> tuple[Any, list[str]]:
    if label is None:
        return None, []
    y, notes = labels_of(table, label, unlabeled)
    if pd.isna(y).all():
        raise ValueError(f"{table.path}: column {label!r} has no labels.")
    if unlabeled and not pd.isna(y).any():
        notes.append(f"No row has the label {unlabeled!r}, which was given as unlabeled.")
    return y, notes


def _usual_scale(choice: Choice, values: Any, kinds: Mapping[str, str]) -> str:
    matrix = choice.matrix
    if kinds:
        return "robust"
    if matrix.kind == "counts" and counts.are_whole(values):
        return "counts"
    if matrix.kind == "array" and matrix.item_shape is None and counts.look_like_counts(values):
        return "counts"
    return "none" if choice.one_unit else "robust"


def _may_hold_codes(choice: Choice, scale: str) -> bool:
    matrix = choice.matrix
    measured = matrix.kind == "array" and matrix.item_shape is None and scale != "counts"
    return measured and not sparse.issparse(matrix.values)


def _recipe(table: Table, choice: Choice, kinds: dict[str, str]) -> Recipe:
    matrix = choice.matrix
    recipe = Recipe(matrix.names, choice.key, item_shape=matrix.item_shape, n_pcs=matrix.n_pcs)
    recipe = replace(recipe, missing=[*table.missing])
    if choice.key is not None:
        return recipe
    units = {n: table.units.get(n) or cells.unit_of(table.columns[n]) for n in matrix.names or ()}
    names = [n for n in table.columns if n in units or n in kinds] if kinds else matrix.names
    return replace(recipe, names=names, kinds=kinds, units={n: u for n, u in units.items() if u})
