"""Copies of a fitted estimator with other shapes, or with other names for its clusters."""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from sharp.data.renaming import renamed_classes
from sharp.hardware import plain_torch
from sharp.methods.reshaping import at_strength, reshaped
from sharp.settings import Settings

if TYPE_CHECKING:
    from sharp.estimator import ShaRP


@plain_torch()
def with_shapes[Estimator: "ShaRP"](
    fitted: Estimator, changes: dict[str, Any], strength: float | None
) -> Estimator:
    """`changes` are options. One that is None stays, or with a new shape takes its default."""
    if changes["shape"] is None:
        changes = {name: value for name, value in changes.items() if value is not None}
    if strength is not None:
        changes = changes | {"shape_strength": strength}
    edited = _copy(fitted).set_params(**changes)
    # Neither is used here, and a loaded model may name ones that this machine lacks.
    settings = Settings.of(edited.get_params(deep=False) | {"clusterer": "auto", "device": "cpu"})
    spaces = edited._shape_choice(settings).assign(fitted.classes_.tolist())
    if changes.keys() == {"shape_strength"} and fitted._model.is_shaped:
        edited._model = at_strength(fitted._model, settings.shape_strength)
    else:
        edited._model = reshaped(fitted._model, spaces, settings, fitted._seed)
    return edited


def with_names[Estimator: "ShaRP"](fitted: Estimator, names: Mapping[Any, Any]) -> Estimator:
    edited = _copy(fitted)
    edited.classes_ = renamed_classes(fitted.classes_, names)
    new = dict(zip(fitted.classes_.tolist(), edited.classes_.tolist(), strict=True))
    if hasattr(fitted, "labels_"):
        edited.labels_ = edited.classes_[pd.Index(fitted.classes_).get_indexer(fitted.labels_)]
    if fitted.holdout_recall_ is not None:
        edited.holdout_recall_ = {new[old]: it for old, it in fitted.holdout_recall_.items()}
    if isinstance(fitted.shape, Mapping):
        spelled = {str(old): name for old, name in new.items()} | new
        edited.shape = {spelled.get(old, old): it for old, it in fitted.shape.items()}
    edited.noise_label = new.get(fitted.noise_label, fitted.noise_label)
    return edited


def _copy[Estimator: "ShaRP"](fitted: Estimator) -> Estimator:
    """The compiled model never changes, so it is shared."""
    check_is_fitted(fitted)
    return copy.deepcopy(fitted, {id(fitted._model): fitted._model})
