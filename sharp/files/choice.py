"""Which of a table's columns or matrices are the features."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sharp.data.kinds import kind_of_text
from sharp.errors import listing
from sharp.files import roles
from sharp.files.features import (
    column_numbers,
    each_column,
    required_columns,
    stacked,
    text_column,
)
from sharp.files.notes import unused_notes
from sharp.files.table import Matrix, Table, matched


@dataclass(frozen=True)
class Choice:
    """`matrix` has the numbers, and `key` names it if it is the table's own.

    `categories` are the other columns that are used, and `unused` gives the rest by reason.
    """

    matrix: Matrix
    key: str | None
    one_unit: bool
    unused: dict[str, list[str]]
    categories: Sequence[str] = ()


def expanded(table: Table, patterns: Sequence[str]) -> list[str]:
    present, names = [*table.columns, *table.matrices], []
    for pattern in patterns:
        for part in [pattern] if matched([pattern], present)[0] else pattern.split(","):
            wild = "*" in part and part not in present
            found = [n for n in present if wild and fnmatchcase(n.lower(), part.strip().lower())]
            names += found or [table.find(part)]
    return list(dict.fromkeys(names))


def named_features(table: Table, names: list[str]) -> Choice:
    if not table.matrices.keys().isdisjoint(names):
        if len(names) > 1:
            raise ValueError(f"An embedding is used alone, but --features has {listing(names)}.")
        return _of_matrix(table, names[0], {})
    levelled = [name for name in names if _is_levelled(table, name)]
    numeric = [name for name in names if name not in levelled]
    columns = dict(zip(numeric, required_columns(table, numeric), strict=True))
    embedded = not levelled and bool(roles.embedding(columns))
    return replace(_of_columns(table, columns, embedded, {}), categories=levelled)


def _is_levelled(table: Table, name: str) -> bool:
    if column_numbers(table, name, may_be_levels=True) is not None:
        return False
    if (kind := kind_of_text(text_column(table, name).dropna())) != "categories":
        advice = " To compare it as documents, give --text." * (kind != "dates" and kind != "empty")
        raise ValueError(f"{table.path}: column {name!r} can't be a feature ({kind}).{advice}")
    return True


def _of_columns(
    table: Table, columns: roles.Columns, embedded: bool, unused: dict[str, list[str]]
) -> Choice:
    values = stacked(list(columns.values()), table.n_rows)
    matrix = Matrix(values, list(columns), kind="embedding" if embedded else "array")
    one_unit = embedded or not columns or roles.in_one_unit(values, named=True)
    return Choice(matrix, None, one_unit, unused)


def measurements(
    table: Table, left_out: set[str | None], y: Any, *, categories: bool = True
) -> Choice:
    """An embedding is used alone, as no scale would make other columns comparable with it.

    Categories are used if there are more of them than of measurements. A few are more likely to be
    what the user wants to see against the measurements.
    """
    candidates = [name for name in table.columns if name not in left_out]
    if key := _main_matrix(table, [key for key in table.matrices if key not in left_out]):
        return _of_matrix(table, key, {"": candidates})

    columns, unused = {}, defaultdict(list)
    codes = None if y is None or len(candidates) == 1 else pd.factorize(y)[0]
    measured = each_column(table, partial(_measured, table, codes=codes), candidates)
    for name, found in zip(candidates, measured, strict=True):
        if isinstance(found, str):
            unused[found].append(name)
        else:
            columns[name] = found
    if embedded := roles.embedding(columns):
        unused["beside the embedding"] = sorted(columns.keys() - set(embedded))
        columns = {name: columns[name] for name in embedded}
    mostly = categories and not embedded and len(unused.get("categories", ())) > len(columns)
    levelled = unused.pop("categories") if mostly else []
    if not columns and not levelled:
        rest = "".join(unused_notes(unused)).removeprefix("Carried through, not used: ") or "none."
        advice = " To map documents, name their column with --text." * ("documents" in unused)
        raise ValueError(f"{table.path} has no column of features. It has {rest}{advice}")
    return replace(_of_columns(table, columns, bool(embedded), unused), categories=levelled)


def _measured(table: Table, name: str, codes: Any) -> NDArray[np.float64] | str:
    """The column's numbers, or else what it is."""
    column = table.columns[name]
    if name in table.aside:
        return table.aside[name]
    if roles.named_identifier(name, column):
        return "identifier"
    try:
        values = column_numbers(table, name, may_be_levels=True)
    except ValueError:
        if roles.zero_padded(column):
            return "identifier"
        raise
    if values is None:
        return _kind_of_text(table, name, codes)
    if roles.zero_padded(column, values):
        return "identifier"
    # Rising numbers are row numbers in the first column, or in a sample of a large file.
    may_count = table.rows is not None or name == next(iter(table.columns))
    if reason := roles.why_not_measured(name, values, may_count):
        return reason
    repeats = codes is not None and roles.repeats_labels(values, codes)
    return "repeats the label" if repeats else values


def _kind_of_text(table: Table, name: str, codes: Any) -> str:
    if pa.types.is_nested(table.columns[name].type):
        return "lists"
    column = text_column(table, name)
    if (kind := kind_of_text(column.dropna())) != "categories":
        return kind
    levels = column.cat.codes.to_numpy()
    if codes is not None and roles.decides_labels(levels, codes):
        return "gives the label away"
    return roles.why_not_compared(name, levels) or kind


def _main_matrix(table: Table, keys: list[str]) -> str | None:
    if not keys or "X" in keys:
        return "X" if keys else None
    values = {key: table.matrices[key].values for key in keys}
    # Lists of whole numbers beside an embedding are tokens.
    keys = [key for key in keys if values[key].dtype.kind == "f"] or keys
    wide = [key for key in keys if values[key].shape[1] >= roles.WIDE]
    if len(wide) > 1:
        raise ValueError(f"{table.path} has the embeddings {listing(wide)}. Give --features.")
    key = max(keys, key=lambda key: values[key].shape[1])
    # A few numbers, such as a bounding box, are no reason to pass over more columns than that.
    floats = sum(pa.types.is_floating(column.type) for column in table.columns.values())
    return key if wide or "/" in key or floats <= values[key].shape[1] else None


def _of_matrix(table: Table, key: str, unused: dict[str, list[str]]) -> Choice:
    """An array may be a table of measurements, if its columns are few or have names."""
    matrix = table.matrices[key]
    matrix = replace(matrix, values=matrix.values[:, : matrix.n_pcs]) if matrix.n_pcs else matrix
    narrow = matrix.values.shape[1] < roles.WIDE
    doubtful = matrix.kind != "embedding" if narrow else matrix.kind == "array" and matrix.names
    if not doubtful or matrix.item_shape or not isinstance(matrix.values, np.ndarray):
        return Choice(matrix, key, True, unused)
    return Choice(matrix, key, roles.in_one_unit(matrix.values, named=not narrow), unused)
