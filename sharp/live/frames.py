"""One frame of data: its rows, their labels, and the ids that follow rows from frame to frame."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from sharp.data.labels import Labels, label_column
from sharp.data.rows import Rows, checked_rows, untensored
from sharp.errors import listing
from sharp.estimator import ShaRP

NEW = -1


@dataclass(frozen=True, eq=False)
class Frame:
    """`named` says whether the ids are the user's, or only the rows' numbers."""

    rows: Rows
    y: pd.Series | None
    labels: Labels | None
    ids: pd.Index
    named: bool

    @classmethod
    def first(cls, model: ShaRP, X: Any, y: Any, ids: Any, *, reset: bool = True) -> Self:
        rows = checked_rows(model, X, reset=reset).copy()
        n_rows = rows.shape[0]
        column = None if y is None else label_column(y, n_rows).copy()
        index = pd.RangeIndex(n_rows) if ids is None else _checked_ids(ids, n_rows)
        return cls(rows, column, model._labels(y, n_rows), index, ids is not None)

    def next(self, model: ShaRP, X: Any, y: Any, ids: Any) -> tuple[Self, Tensor]:
        """The following frame, and for each of its rows the same row here, or `NEW`."""
        frame = self.first(model, X, y, ids, reset=False)
        same_size = len(frame.ids) == len(self.ids)
        if ids is None and not same_size:
            raise ValueError(
                f"X has {len(frame.ids)} rows where it had {len(self.ids)}. "
                "Pass ids, so that rows can be matched."
            )
        index = self.ids if ids is None else frame.ids
        sources = self.ids.get_indexer(index)
        if (sources == NEW).all() and not self.named:
            if not same_size:
                raise ValueError(
                    "None of these ids is known: the rows so far have only their numbers. "
                    "Pass ids to LiveProjection too."
                )
            sources = np.arange(len(index))
        column, labels = frame.y, frame.labels
        if column is None and self.y is not None:
            column = self.y.astype(object).reindex(sources).reset_index(drop=True)
            labels = model._labels(column, len(index))
        following = type(self)(frame.rows, column, labels, index, self.named or frame.named)
        return following, torch.from_numpy(sources)

    def relabelled(self, model: ShaRP, y: Any) -> Self:
        column = None if y is None else label_column(y, len(self.ids)).copy()
        return replace(self, y=column, labels=model._labels(y, len(self.ids)))

    def chosen(self, rows: Any) -> pd.Index:
        """The ids of the rows that are given by id or by a mask."""
        given = np.atleast_1d(untensored(rows))
        if given.dtype == bool:
            if given.shape != self.ids.shape:
                raise ValueError(f"The mask has shape {given.shape}, for {len(self.ids)} rows.")
            return self.ids[given]
        index = _checked_ids(rows if np.ndim(untensored(rows)) else [rows], len(given))
        if len(missing := index[~index.isin(self.ids)]):
            raise ValueError(f"No row has the id {listing(missing.tolist())}.")
        return index


def _checked_ids(ids: Any, n_rows: int) -> pd.Index:
    ids = untensored(ids)
    if not pd.api.types.is_list_like(ids, allow_sets=False) or getattr(ids, "ndim", 1) != 1:
        raise ValueError("ids must be a sequence with one value for each row.")
    index = pd.Index(ids, tupleize_cols=False, copy=True)
    if len(index) != n_rows:
        raise ValueError(f"ids has {len(index)} values, but X has {n_rows} rows.")
    if index.hasnans:
        raise ValueError(f"ids is missing in row {listing(np.flatnonzero(index.isna()).tolist())}.")
    if index.has_duplicates:
        repeated = index[index.duplicated()].unique().tolist()
        raise ValueError(f"ids must be unique, but these are repeated: {listing(repeated)}.")
    return index
