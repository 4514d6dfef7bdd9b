"""What of an estimator goes into its file. `model/file.py` says how that is written."""

from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sharp.model.file import read_model, write_model
from sharp.settings import plain_weights

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

COLUMNS = ("_column_names", "_encoding", "feature_names_in_", "n_features_in_")
"""The attributes that say which columns an estimator takes."""
_SAVED = (
    *COLUMNS,
    "_sklearn_output_config",
    "_seed",
    "classes_",
    "connectivity_",
    "holdout_accuracy_",
    "holdout_chance_",
    "holdout_recall_",
    "recipe_",
)


def save_estimator(estimator: "ShaRP", path: str | PathLike[str]) -> None:
    check_is_fitted(estimator)
    options = estimator.get_params(deep=False) | {"device": str(estimator.device)}
    if not isinstance(estimator.clusterer, str):
        options["clusterer"] = repr(estimator.clusterer)
    options["feature_weights"] = plain_weights(estimator.feature_weights)
    if isinstance(estimator.random_state, np.random.RandomState):
        options["random_state"] = None
    fitted = {name: vars(estimator)[name] for name in _SAVED if name in vars(estimator)}
    write_model(path, {"options": options, "fitted": fitted, "model": estimator._model})


def load_estimator(kind: type["ShaRP"], path: str | PathLike[str]) -> "ShaRP":
    content = read_model(path)
    estimator, fitted = kind(**content["options"]), content["fitted"]
    estimator.__dict__.update({name: fitted[name] for name in _SAVED if name in fitted})
    estimator._model = content["model"]
    return estimator
