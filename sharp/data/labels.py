"""The user's labels as class numbers."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from sharp.data.rows import untensored
from sharp.errors import LabelWarning, unknown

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
    noise: int | None = None
    """The code of the rows that belong to no cluster."""
    ranks: Tensor | None = None
    """Each class's place, if the labels are an ordered category."""

    def with_noise(self, label: Any) -> Labels:
        names = self.classes.tolist()
        if label is not None and label not in names and str(label) in map(str, names):
            raise ValueError(unknown("noise_label", label, names))
        if names == [label]:
            raise ValueError(f"Every row is noise ({label!r}), so there is no cluster to shape.")
        return replace(self, noise=names.index(label) if label in names else None)


def chance(codes: ArrayLike) -> float:
    """The accuracy of always naming the commonest class. `UNKNOWN` codes don't count."""
    counts = np.bincount(np.asarray(codes) + 1)[1:]
    return float(counts.max() / counts.sum())


def label_column(y: Any, n_rows: int) -> pd.Series:
    """Any vector of labels as a Series, with the user's own values."""
    y = y.tolist() if np.ma.isMaskedArray(y) else untensored(y)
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
    classes = np.asarray(classes.astype(object) if classes.dtype.kind in "mM" else classes)
    _refuse_non_classes(classes, np.bincount(found))
    codes = np.full(n_rows, UNKNOWN)
    codes[known] = found
    return Labels(classes, torch.from_numpy(codes), ranks=_ranks(y, classes))


def _ranks(y: Any, classes: NDArray[Any]) -> Tensor | None:
    """polars' `Enum` is ordered too, and doesn't say so."""
    dtype = getattr(y, "dtype", None)
    if not getattr(dtype, "ordered", type(dtype).__name__ == "Enum"):
        return None
    return torch.from_numpy(pd.Index(list(dtype.categories)).get_indexer(classes))  # type: ignore[union-attr]


def labels_or_target(y: Any, n_rows: int, unlabeled: Any = None) -> Labels | None:
    """A pipeline passes its target to every step, so numbers that aren't classes are set aside."""
    try:
        return encoded_labels(y, n_rows, unlabeled)
    except NotClassesError as error:
        if not pd.api.types.is_numeric_dtype(label_column(y, n_rows).dropna().infer_objects()):
            raise
        warnings.warn(f"y was not used. {error}", LabelWarning, stacklevel=5)
        return None


def _refuse_non_classes(classes: NDArray[Any], counts: NDArray[np.int64]) -> None:
    rows_per_class = float(counts.mean())
    fractional = classes.dtype.kind == "f" and bool((classes != classes.round()).any())
    if fractional:
        continuous = len(classes) > FEW_CLASSES or rows_per_class < 2
    else:
        lone = float((counts == 1).mean())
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
