"""Which of a table's columns or matrices are the features."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sharp.data import cells
from sharp.errors import listing
from sharp.files import roles
from sharp.files.features import (
    column_numbers,
    each_column,
    required_columns,
    stacked,
)
from sharp.files.table import Matrix, Table, matched


@dataclass(frozen=True)
class Choice:
    """`key` names the table's own matrix, if that is used. `unused` gives columns by reason."""

    matrix: Matrix
    key: str | None
    one_unit: bool
    unused: dict[str, list[str]]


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
    columns = dict(zip(names, required_columns(table, names), strict=True))
    return _of_columns(columns, bool(roles.embedding(columns)), {})


def _of_columns(columns: roles.Columns, embedded: bool, unused: dict[str, list[str]]) -> Choice:
    matrix = Matrix(stacked(list(columns.values())), list(columns))
    return Choice(matrix, None, embedded or roles.in_one_unit(matrix.values, named=True), unused)


def measurements(table: Table, left_out: set[str | None], y: Any) -> Choice:
    """An embedding is used alone, as no scale would make other columns comparable with it."""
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
    if not columns:
        rest = " ".join(unused_notes(unused)).removeprefix("Carried through, not used: ")
        raise ValueError(f"{table.path} has no column of measurements. It has {rest or 'none.'}")
    if embedded := roles.embedding(columns):
        unused["beside the embedding"] = sorted(columns.keys() - set(embedded))
        columns = {name: columns[name] for name in embedded}
    return _of_columns(columns, bool(embedded), unused)


def _measured(table: Table, name: str, codes: Any) -> NDArray[np.float64] | str:
    """The column's numbers, or else what it is."""
    column = table.columns[name]
    if roles.named_identifier(name, column):
        return "identifier"
    try:
        values = column_numbers(table, name)
    except ValueError:
        if roles.zero_padded(column):
            return "identifier"
        raise
    if values is None:
        return "text" if cells.truths(column[: cells.SAMPLE]) is None else "true or false"
    if roles.zero_padded(column, values):
        return "identifier"
    # Rising numbers are row numbers in the first column, or in a sample of a large file.
    may_count = table.rows is not None or name == next(iter(table.columns))
    if reason := roles.why_not_measured(name, values, may_count):
        return reason
    repeats = codes is not None and roles.repeats_labels(values, codes)
    return "repeats the label" if repeats else values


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
    """An array of a few columns may be a table of measurements."""
    matrix = table.matrices[key]
    narrow = matrix.values.shape[1] < roles.WIDE and isinstance(matrix.values, np.ndarray)
    doubtful = matrix.kind != "embedding" and narrow and matrix.item_shape is None
    return Choice(
        matrix, key, not doubtful or roles.in_one_unit(matrix.values, named=False), unused
    )


def unused_notes(unused: dict[str, list[str]]) -> list[str]:
    groups = [listing(names, 6) + f" ({why})" * bool(why) for why, names in unused.items() if names]
    return [f"Carried through, not used: {'; '.join(groups)}."] if groups else []
