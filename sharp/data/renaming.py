"""New names for a model's classes."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sharp.errors import listing, unknown


def checked_names(classes: list[Any], names: Any) -> dict[Any, Any]:
    """`names` by the classes' own values. A key may be a class written as text, as in JSON."""
    if not isinstance(names, Mapping | pd.Series):
        raise ValueError(f"names must be a dict from clusters to their names, not {names!r}.")
    spelled = {str(each): each for each in classes}
    found = {}
    for key, name in names.items():
        if key not in classes and str(key) not in spelled:
            raise ValueError(unknown("cluster", key, classes) + " It is a key of names.")
        if not pd.api.types.is_scalar(name) or pd.isna(name):
            raise ValueError(f"Cluster {key!r} needs a text or a number as its name, not {name!r}.")
        found[key if key in classes else spelled[str(key)]] = name
    return found


def renamed_classes(classes: NDArray[Any], names: Any) -> NDArray[Any]:
    """In the same order. If any name is text then all are, so that they make one column."""
    given = checked_names(classes.tolist(), names)
    new = [given.get(each, each) for each in classes.tolist()]
    as_text = any(isinstance(each, str) for each in new)
    new = [str(each) for each in new] if as_text else new
    if repeated := [name for name, count in Counter(new).items() if count > 1]:
        raise ValueError(
            f"Several clusters would be named {listing(repeated)}. Names must differ; to merge "
            "clusters, fit again with the merged labels."
        )
    return np.array(new, dtype=object if as_text else None)
