"""The clusters' names on the command line."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sharp.cli.request import Request
from sharp.cli.shown import Shown
from sharp.files.dataset import Dataset
from sharp.files.table import find_name

if TYPE_CHECKING:
    from sharp.estimator import ShaRP


def found_names(model: "ShaRP", labels: Any, shown: Shown) -> dict[Any, str]:
    """An embedding's columns make no names, so the columns beside it do, if there are any."""
    from sharp.describe.naming import names_by_label
    from sharp.describe.variables import variables_of

    variables, readable = shown.described()
    if readable:
        return names_by_label(labels, variables, model.noise_label_)
    with suppress(ValueError):  # they are identifiers, or there are none
        variables = variables_of(shown.carried(), len(labels))
        return names_by_label(labels, variables, model.noise_label_)
    return {}


def renamed(
    request: Request, model: "ShaRP", data: Dataset, shown: Shown
) -> tuple["ShaRP", Dataset]:
    """The model and the labels under the names of --rename."""
    if not request.rename:
        return model, data
    names = found_names(model, model.predict(data.X), shown) if "auto" in request.rename else {}
    if "auto" in request.rename and not names:
        raise ValueError("--rename auto found nothing to name the clusters by. Give --about.")
    classes = {str(each): each for each in model.classes_.tolist()}
    for old, _, new in (each.partition("=") for each in request.rename if each != "auto"):
        names[classes[find_name("cluster", old, classes, request.source)]] = new
    named = model.rename(names)
    if data.y is None or model.holdout_accuracy_ is None:
        return named, data
    now = dict(zip(model.classes_.tolist(), named.classes_.tolist(), strict=True))
    y = np.array([now.get(each, each) for each in data.y], dtype=object)
    return named, replace(data, y=y, order=data.order and [now.get(it, it) for it in data.order])
