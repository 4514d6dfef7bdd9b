"""Finding a fitted model's features in another table."""

from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from sharp.errors import counted, listing
from sharp.files.choice import measurements
from sharp.files.dataset import Dataset, carried, checked_total, model_input
from sharp.files.features import required_columns, stacked, text_column, without_codes
from sharp.files.labels import labels_of
from sharp.files.recipe import Recipe
from sharp.files.table import Table, matched


def prepare_like(table: Table, recipe: Recipe, width: int, label: str | None = None) -> Dataset:
    """For a fitted model of `width` columns. The labels are read if the file has them."""
    table = replace(table, missing=[*table.missing, *recipe.missing])
    if label is not None:
        label = table.find(label)
    elif recipe.label is not None:
        (label,) = matched([recipe.label], table.columns)
    y, label_notes = (None, []) if label is None else labels_of(table, label, recipe.unlabeled)
    values, texts, used, notes = _same_features(table, recipe, width, label)
    if (found := values.shape[1] + len(texts)) != width:
        raise ValueError(
            f"{table.path} has {counted(found, 'feature')}, but the model takes {width}."
        )
    if recipe.depth is not None:
        checked_total(table, values)
    X, gaps = model_input(table, recipe, values, texts)
    notes = [*table.notes, *notes, *gaps.notes(), *label_notes]
    y = None if y is None or pd.isna(y).all() else y
    return Dataset(
        X, y, None, carried(table, used, label), replace(recipe, label=label), notes, gaps
    )


def _same_features(
    table: Table, recipe: Recipe, width: int, label: str | None
) -> tuple[Any, dict[str, pd.Series], list[str], list[str]]:
    """The numbers, the other columns, the names of the columns that are used up, and notes."""
    (key,) = matched([recipe.matrix or ""], table.matrices)
    if recipe.names is not None and key is None:
        found = matched(recipe.names, table.columns)
        if any(found) or recipe.kinds or not table.matrices:
            return *_same_columns(table, recipe, dict(zip(recipe.names, found, strict=True))), []
    if key is None:
        choice = measurements(table, {label}, None, categories=False)
        matrix, used = choice.matrix, [] if choice.key else choice.matrix.names
    else:
        matrix, used = table.matrices[key], []
    values = without_codes(table, matrix.values[:, :width] if recipe.n_pcs else matrix.values)
    if recipe.names is not None and matrix.names is not None:
        found = matched(recipe.names, matrix.names)
        names = _all_found(table, dict(zip(recipe.names, found, strict=True)))
        places = pd.Index(matrix.names).get_indexer(list(names.values()))
        return (values if matrix.names == recipe.names else values[:, places]), {}, [], []
    by_place = recipe.names is not None or matrix.names is not None
    notes = [f"Matched the {width} features by their order, for want of names."] * by_place
    if key is None and choice.key not in (None, "X"):
        notes.append(f"Used {choice.key!r}, which the model wasn't fitted on, as the features.")
    return values, {}, used or [], notes


def _same_columns(
    table: Table, recipe: Recipe, found: dict[str, str | None]
) -> tuple[Any, dict[str, pd.Series], list[str]]:
    unused = [name for name, kind in recipe.kinds.items() if kind == "unused"]
    own = _all_found(table, {name: match for name, match in found.items() if name not in unused})
    numeric = {match: name for name, match in own.items() if name not in recipe.kinds}
    units = {match: recipe.units[name] for match, name in numeric.items() if name in recipe.units}
    values = stacked(required_columns(table, list(numeric), units), table.n_rows)
    texts = {name: pa.nulls(table.n_rows).to_pandas() for name in unused}
    texts |= {n: text_column(table, own[n], kind) for n, kind in recipe.kinds.items() if n in own}
    return values, texts, [own[name] for name in own if recipe.kinds.get(name) != "documents"]


def _all_found(table: Table, found: dict[str, str | None]) -> dict[str, str]:
    if absent := [name for name, match in found.items() if match is None]:
        raise ValueError(f"{table.path} lacks column {listing(absent)}, which the model needs.")
    return {name: match for name, match in found.items() if match is not None}
