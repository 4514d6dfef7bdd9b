"""From a table to a model's input: what is used, what is carried through, and what was done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from sharp.data.gaps import medians
from sharp.errors import listing
from sharp.files.choice import expanded, measurements, named_features, unused_notes
from sharp.files.features import (
    Gaps,
    as_floats,
    counted,
    filled,
    required_columns,
    stacked,
)
from sharp.files.labels import labels_of
from sharp.files.recipe import Recipe
from sharp.files.table import Table, matched

RESULT_NAMES = ("x", "y", "z", "cluster", "confidence", "novelty")

Scale = Literal["minmax", "standard"] | None


@dataclass(frozen=True)
class Dataset:
    """`X` and `y` are ready for `ShaRP(scale=scale)`. `notes` are sentences for the user."""

    X: Any
    y: NDArray[np.object_] | None
    scale: Scale
    carried: dict[str, pa.ChunkedArray]
    recipe: Recipe
    notes: list[str]
    gaps: Gaps


def prepare(
    table: Table,
    label: str | None = None,
    *,
    features: Sequence[str] = (),
    ignore: Sequence[str] = (),
    scale: str = "auto",
    unlabeled: str | None = None,
) -> Dataset:
    """For a fit. `features` and `ignore` hold names, patterns such as `emb_*`, or lists of them."""
    label = None if label is None else table.find(label)
    y, label_notes = _labels(table, label, unlabeled)
    if y is not None and pd.isna(y).all():
        raise ValueError(f"{table.path}: column {label!r} has no labels.")
    if y is not None and unlabeled and not pd.isna(y).any():
        label_notes.append(f"No row has the label {unlabeled!r}, which was given as unlabeled.")
    left_out = {label, *expanded(table, ignore)}
    named = [name for name in expanded(table, features) if name not in left_out]
    if features and not named:
        raise ValueError("--features names nothing but the label and ignored columns.")
    choice = named_features(table, named) if named else measurements(table, left_out, y)

    matrix = choice.matrix
    values = as_floats(matrix.values)
    fill = medians(values)
    values, gaps = filled(table, values, matrix.names, fill)
    if scale == "auto":
        counts = matrix.kind == "counts" and _are_counts(values)
        scale = "counts" if counts else "none" if choice.one_unit else "standard"
    depth = _depth(table, values) if scale == "counts" else None
    recipe = Recipe(
        matrix.names, choice.key, fill, depth, matrix.item_shape, [*table.missing], label, unlabeled
    )
    notes = [*table.notes, _used(table, recipe, values.shape[1], scale), *gaps.notes()]
    notes += [*unused_notes(choice.unused), *label_notes]
    if others := [key for key in table.matrices if key != choice.key]:
        notes.append(f"Left out, with several numbers a row: {listing(others, 6)}.")
    scaling: Any = scale if scale in ("minmax", "standard") else None
    return Dataset(recipe.apply(values), y, scaling, _carried(table, recipe), recipe, notes, gaps)


def prepare_like(table: Table, recipe: Recipe, width: int, label: str | None = None) -> Dataset:
    """For a fitted model of `width` features. The labels are read if the file has them."""
    table = replace(table, missing=[*table.missing, *recipe.missing])
    if label is not None:
        label = table.find(label)
    elif recipe.label is not None:
        (label,) = matched([recipe.label], table.columns)
    y, label_notes = _labels(table, label, recipe.unlabeled)
    values, used, notes = _same_features(table, recipe, width, label)
    if values.shape[1] != width:
        raise ValueError(
            f"{table.path} has {counted(values.shape[1], 'feature')}, but the model takes {width}."
        )
    values, gaps = filled(table, as_floats(values), recipe.names, recipe.fill)
    if recipe.depth is not None:
        _depth(table, values)
    carried = _carried(table, Recipe(used, label=label))
    notes = [*table.notes, *notes, *gaps.notes(), *label_notes]
    y = None if y is None or pd.isna(y).all() else y
    return Dataset(
        recipe.apply(values), y, None, carried, replace(recipe, label=label), notes, gaps
    )


def _labels(table: Table, label: str | None, unlabeled: str | None) -> tuple[Any, list[str]]:
    return (None, []) if label is None else labels_of(table, label, unlabeled)


def _same_features(
    table: Table, recipe: Recipe, width: int, label: str | None
) -> tuple[Any, list[str], list[str]]:
    """The values, the columns that they came from, and notes."""
    (key,) = matched([recipe.matrix or ""], table.matrices)
    if recipe.names is not None and key is None:
        found = matched(recipe.names, table.columns)
        if any(found) or not table.matrices:
            names = _all_found(table, recipe.names, found)
            return stacked(required_columns(table, names)), names, []
    if key is None:
        choice = measurements(table, {label}, None)
        matrix, used = choice.matrix, [] if choice.key else choice.matrix.names
    else:
        matrix, used = table.matrices[key], []
    if recipe.names is not None and matrix.names is not None:
        places = pd.Index(matrix.names).get_indexer(
            _all_found(table, recipe.names, matched(recipe.names, matrix.names))
        )
        return (matrix.values if matrix.names == recipe.names else matrix.values[:, places]), [], []
    by_place = recipe.names is not None or matrix.names is not None
    notes = [f"Matched the {width} features by their order, for want of names."] * by_place
    if key is None and choice.key not in (None, "X"):
        notes.append(f"Used {choice.key!r}, which the model wasn't fitted on, as the features.")
    return matrix.values, used or [], notes


def _all_found(table: Table, wanted: list[str], found: list[str | None]) -> list[str]:
    if absent := [name for name, match in zip(wanted, found, strict=True) if match is None]:
        raise ValueError(f"{table.path} lacks column {listing(absent)}, which the model needs.")
    return [name for name in found if name is not None]


def _are_counts(values: Any) -> bool:
    stored = values.data[:100_000] if sparse.issparse(values) else values[:100]
    return bool(stored.size and stored.min() >= 0 and stored.max() > 1 and not (stored % 1).any())


def _depth(table: Table, values: Any) -> float:
    if values.min() < 0:
        raise ValueError(f"{table.path} has negative values, so it can't be scaled as counts.")
    return float(np.median(values.sum(axis=1, dtype=np.float64))) or 1.0


def _carried(table: Table, recipe: Recipe) -> dict[str, pa.ChunkedArray]:
    """A feature named like a result is kept too, or the output would seem to have replaced it."""
    used = set(recipe.names or ()) - {*RESULT_NAMES, recipe.label} if recipe.matrix is None else ()
    return {name: column for name, column in table.columns.items() if name not in used}


def _used(table: Table, recipe: Recipe, width: int, scale: str) -> str:
    treated = {
        "none": "not rescaled",
        "standard": "each scaled to unit variance",
        "minmax": "each scaled to the range 0 to 1",
        "counts": "as counts: scaled to one total a row, then log(1 + x)",
    }[scale]
    source = listing(recipe.names or (), 6) if recipe.matrix is None else repr(recipe.matrix)
    return (
        f"Used {counted(width, 'feature')} of {counted(table.n_rows, 'row')} ({source}), {treated}."
    )
