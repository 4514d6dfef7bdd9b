"""The arguments of `sharp.explore` as a source."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sharp.data.annotated import colours, expression, is_annotated
from sharp.data.kinds import as_frame
from sharp.data.labels import label_column
from sharp.data.rows import untensored
from sharp.explorer.features import Features
from sharp.explorer.source import Source
from sharp.explorer.timeline import Timeline
from sharp.files import writing


def source_of(
    X: Any,
    y: Any = None,
    ids: Any = None,
    times: Any = None,
    details: Any = None,
    title: str = "Projection",
    **settings: Any,
) -> Source:
    if is_annotated(X):
        raise ValueError("Give an AnnData as details, and what to lay out as X, such as X_pca.")
    X = untensored(X) if (frame := as_frame(X)) is None else frame
    if getattr(X, "ndim", 2) > 2:
        settings["image_shape"] = settings.get("image_shape") or X.shape[1:]
        X = X.reshape(len(X), -1)
    if times is not None and ids is None:
        raise ValueError("times needs ids, to tell which rows are the same item.")
    X, n_rows = X.copy() if hasattr(X, "copy") else X, np.shape(X)[0]
    if is_annotated(details):
        settings |= _annotations(details)
        ids, details = details.obs_names if ids is None else ids, details.obs
    if ids is None and frame is not None and not frame.index.equals(pd.RangeIndex(n_rows)):
        ids = pd.Series(frame.index.to_flat_index(), name=frame.index.name or "index")
    given = {"id": ids, "time": times, "label": y}
    own = {role: _named(role, each, n_rows) for role, each in given.items() if each is not None}
    carried = {str(each.name): each for each in own.values()}
    carried |= {name: it for name, it in _details(details, n_rows).items() if name not in carried}
    # A column of X that isn't numbers can be chosen as the labels, and is then no feature.
    levels = {} if frame is None else {str(n): it for n, it in X.items() if it.dtype.kind in "bO"}
    columns = carried | {name: it for name, it in levels.items() if name not in carried}
    table = writing.joined(columns, {})
    settings |= {
        "timeline": None if times is None else Timeline.of(own["id"], own["time"]),
        "cells": dict(zip(table.column_names, table.columns, strict=True)),
        "carried": list(carried),
        "key": None if ids is None else str(own["id"].name),
    }

    def reopen(label: str | None) -> Source:
        rest = X if frame is None else X.loc[:, [str(name) != label for name in X.columns]]
        y = None if label is None else columns[label].rename(label)
        return Source.of(title, rest, y, reopen=reopen, **settings)

    return Source.of(title, X, own.get("label"), reopen=reopen, **settings)


def _annotations(adata: Any) -> dict[str, Any]:
    genes, stored = expression(adata), {name: colours(adata, name) or {} for name in adata.obs}
    return {
        "genes": genes and Features.of_genes(*genes),
        "colours": {n: {str(level): it for level, it in own.items()} for n, own in stored.items()},
    }


def _details(details: Any, n_rows: int) -> Mapping[str, pd.Series]:
    table = pd.DataFrame(details) if (frame := as_frame(details)) is None else frame
    if details is not None and len(table) != n_rows:
        raise ValueError(f"details has {len(table)} rows, but X has {n_rows}.")
    return {str(name): values for name, values in table.items()}


def _named(role: str, values: Any, n_rows: int) -> pd.Series:
    if len(values := untensored(values)) != n_rows:
        raise ValueError(f"Expected one {role} for each of the {n_rows} rows, not {len(values)}.")
    categories = isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)
    column = pd.Series(pd.Categorical(values)) if categories else label_column(values, n_rows)
    name = values.name if isinstance(values, pd.Series | pd.Index) else None
    return column.rename(name or role).copy()
