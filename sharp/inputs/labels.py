"""The user's labels as class numbers, and samples that keep every class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.inputs.rows import Rows, untensored

UNKNOWN = -1
MAX_CLASSES = 1000
FEW_CLASSES = 20


class NotClassesError(ValueError):
    """The values are too many, or too fine, to be class labels."""


@dataclass(frozen=True)
class Labels:
    """`classes[codes]` are the user's values, except where a code is `UNKNOWN`."""

    classes: NDArray[Any]
    codes: Tensor


def label_column(y: Any, n_rows: int) -> pd.Series:
    """Any vector of labels as a Series, with the user's own values."""
    y = untensored(y)
    # Through objects, so that a NaN among strings stays missing and a None among integers too.
    plain = isinstance(getattr(y, "dtype", None), np.dtype)
    values = np.asarray(y, dtype=None if plain else object)
    if values.shape not in {(n_rows,), (n_rows, 1)}:
        got = f"an array of shape {values.shape}" if values.ndim else repr(y)
        raise ValueError(f"y must hold one label for each of the {n_rows} rows, but got {got}.")
    return pd.Series(values.ravel(), dtype=object if values.dtype == object else None)


def encoded_labels(y: Any, n_rows: int, unlabeled: Any = None) -> Labels | None:
    """None if no row has a label."""
    if y is None:
        return None
    column = label_column(y, n_rows)
    known = column.notna()
    if unlabeled is not None:
        known &= ~column.isin([unlabeled])
    if not known.any():
        return None
    found, classes = pd.factorize(column[known].infer_objects(), sort=True)
    classes = np.asarray(classes)
    _refuse_non_classes(classes, np.bincount(found))
    codes = np.full(n_rows, UNKNOWN)
    codes[known] = found
    return Labels(classes, torch.from_numpy(codes))


def fitting_sample(rows: Rows, labels: Labels | None, size: int) -> tuple[Rows, Labels | None]:
    """At most `size` rows to learn from, with their labels."""
    if rows.shape[0] <= size:
        return rows, labels
    if labels is None:
        return rows[torch.randperm(rows.shape[0])[:size].sort().values.numpy()], None
    chosen = stratified_sample(labels.codes, max(size, 2 * len(labels.classes)))
    return rows[chosen.numpy()], Labels(labels.classes, labels.codes[chosen])


def stratified_sample(codes: Tensor, size: int) -> Tensor:
    """The indices of `size` rows, in order. Each class gets an equal part of the first half."""
    if len(codes) <= size:
        return torch.arange(len(codes))
    shuffled = torch.randperm(len(codes))
    order = shuffled[codes[shuffled].argsort(stable=True)]
    counts = codes[order].unique_consecutive(return_counts=True)[1]
    rank = torch.arange(len(codes)) - (counts.cumsum(0) - counts).repeat_interleave(counts)
    priority = torch.rand(len(codes))
    priority[order[rank < max(size // (2 * len(counts)), 1)]] = -1
    return priority.topk(size, largest=False).indices.sort().values


def _refuse_non_classes(classes: NDArray[Any], counts: NDArray[np.int64]) -> None:
    rows_per_class = counts.mean()
    fractional = classes.dtype.kind == "f" and bool((classes != classes.round()).any())
    if fractional:
        continuous = len(classes) > FEW_CLASSES or rows_per_class < 2
    else:
        lone = (counts == 1).mean()
        continuous = len(classes) > FEW_CLASSES and rows_per_class < 4 and lone > 1 / 3
    if continuous:
        raise NotClassesError(
            f"y looks like a continuous target or an identifier, not class labels: it has "
            f"{len(classes)} distinct values in {counts.sum()} rows. Cut it into classes, as "
            "pandas.qcut(y, 5) does, or fit without y and colour the plot by it."
        )
    if len(classes) > MAX_CLASSES:
        raise NotClassesError(
            f"y has {len(classes)} classes, and the limit is {MAX_CLASSES}. Merge the rare ones "
            "or, if y is continuous, cut it into classes, as pandas.qcut(y, 5) does."
        )
