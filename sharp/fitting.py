"""From the arguments of `ShaRP.fit` to a checked task, and from its solution to a fitted model."""

import copy
import warnings
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
import torch
from torch import Tensor

from sharp.clusters.doubts import doubts
from sharp.data.distributed import Distributed, computed, is_dask
from sharp.data.given import checked_graph, checked_layout
from sharp.data.rows import Rows, checked_numbers, checked_rows, column_weights
from sharp.errors import LabelWarning
from sharp.hardware import on_chosen_device, plain_torch
from sharp.methods.task import Fit, Task
from sharp.methods.transport.compiling import compile_embedding
from sharp.methods.transport.engine import embed
from sharp.methods.transport.refit import update_embedding
from sharp.methods.variational import fitting as variational
from sharp.model.passes import over_rows
from sharp.settings import Settings

if TYPE_CHECKING:
    from sharp.estimator import ShaRP


@plain_torch()
def fit_estimator(
    estimator: "ShaRP",
    X: Any,
    y: Any,
    graph: Any,
    layout: Any,
    init: "ShaRP | None",
    wanted: list[str],
) -> tuple[Rows, list[Tensor]]:
    """Fit it in place. Returns the checked rows, and the `wanted` values for them."""
    settings = Settings.of(estimator.get_params(deep=False))
    choice = estimator._shape_choice(settings)
    # Fitted on a copy, so that a fit that fails leaves the earlier one whole.
    model = copy.copy(estimator)
    rows: Rows = Distributed(X) if is_dask(X) else None
    X = X if rows is None else rows.head
    earlier = None if init is None else _warm_start(init, settings, X, layout)
    if rows is None:
        rows = checked_rows(model, X, reset=True, like=init)
    else:
        model._encoding = None
        checked_numbers(model, X, reset=True)
    labels, seed = model._labels(computed(y), rows.shape[0]), model._drawn_seed()
    if (graph is not None or layout is not None) and settings.class_blend not in {"auto", 0}:
        raise ValueError("A given graph or layout is kept, so class_blend must be 'auto' or 0.")
    dims = {settings.n_components, choice.layout_dims}
    task = Task(
        rows,
        pd.RangeIndex(rows.shape[0]),
        labels,
        choice,
        settings,
        seed,
        column_weights(settings.feature_weights, model._column_names, model.n_features_in_),
        None if graph is None else checked_graph(graph, rows),
        None if layout is None else checked_layout(layout, rows.shape[0], dims),
        model._encoding,
    )
    job = partial(_solve, task, earlier, ["clusters", *wanted])
    fit, (clusters, *values) = on_chosen_device(model.device, rows.shape[0], job)
    estimator.__dict__.pop("feature_names_in_", None)
    estimator.__dict__.update(vars(model))
    estimator._adopt(fit, labels, clusters, seed)
    for doubt in doubts(labels, fit.holdout, fit.model.shapes, settings.membership):
        warnings.warn(doubt, LabelWarning, stacklevel=4)
    return rows, values


def _warm_start(init: "ShaRP", settings: Settings, X: Any, layout: Any) -> Fit:
    if not hasattr(init, "_model"):
        raise ValueError(f"init must be a fitted ShaRP, not {init!r}.")
    if layout is not None:
        raise ValueError("Give layout or init, not both: each says where the rows go.")
    if settings.method != "transport":
        raise ValueError("init needs method='transport'.")
    if init._model.is_variational:
        raise ValueError("init must have been fitted with method='transport'.")
    if init._n_features_out != settings.n_components:
        raise ValueError(f"init has n_components={init._n_features_out}, unlike this model.")
    try:
        init._checked(X)
    except ValueError as error:
        raise ValueError(f"init was fitted on other columns: {error}") from None
    return init._as_fit()


def _solve(
    task: Task, earlier: Fit | None, wanted: list[str], device: torch.device
) -> tuple[Fit, list[Tensor]]:
    """The fit, and the `wanted` values for the task's rows."""
    task = replace(task, settings=task.settings.on(device))
    with task.seeded():
        if task.settings.method == "variational":
            fit = variational.fit(task)
        else:
            fit = compile_embedding(
                embed(task) if earlier is None else update_embedding(task, earlier)
            )
        progress = task.settings.progress
        return fit, over_rows(fit.model, wanted, task.rows, device, progress, known=fit.known)
