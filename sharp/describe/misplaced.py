"""The classes of which many rows are drawn in the shapes of other classes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

ELSEWHERE = 1 / 3
"""A class is misplaced if more of its rows than this are in other shapes."""


class Misplaced(NamedTuple):
    """`share` of the class's rows are in other shapes, and `hosted` of them in that of `host`."""

    label: Any
    size: int
    share: float
    host: Any
    hosted: float


def misplaced_classes(labels: Any, drawn: Any) -> list[Misplaced]:
    """From each row's label, if it has one, and the cluster that it is drawn in."""
    labels, drawn = (pd.Series(np.asarray(each, object), dtype=object) for each in (labels, drawn))
    found = []
    for label, own in drawn.groupby(labels, sort=False):
        hosts = own[own != label].value_counts()
        if (share := hosts.sum() / len(own)) > ELSEWHERE:
            found.append(Misplaced(label, len(own), share, hosts.index[0], hosts.max() / len(own)))
    return found
