"""What tells a reader how each shape is ordered: texts and their places, in the plot's units."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from sharp.arranging.arrangement import Arrangement, is_banded
from sharp.arranging.outline import Points
from sharp.describe.naming import name_groups
from sharp.describe.variables import Variables

MISSING = "missing"


class Guide(NamedTuple):
    """
    | `kind` | `texts` | `points` |
    |---|---|---|
    | across, up | The least, median and greatest value | Their places, on the lower or left edge |
    | outward | The same | The shape's middle |
    | band | The level, and its share of the shape | The band's middle, and its width and height |
    | border | None | The ends of the line between two bands |
    | corner | What it stands for | The corner, and the shape's middle |
    """

    cluster: Any
    kind: Literal["across", "up", "outward", "band", "border", "corner"]
    texts: list[str]
    points: Points


def guides(found: Arrangement, variables: Variables | None = None) -> list[Guide]:
    """Archetypes are named by the `variables` that set the rows nearest to each apart."""
    marks: list[Guide] = []
    for cluster in found.outlines:
        marks += [*_ranges(found, cluster), *_bands(found, cluster)]
        marks += _corners(found, cluster, variables) if cluster in found.corners else []
    return marks


def written(values: list[Any]) -> list[str]:
    """With few digits, but enough to tell the first from the last."""
    if isinstance(values[0], pd.Timestamp):
        days = values[0].date() != values[-1].date() or values[0] == values[0].normalize()
        return [it.strftime("%Y-%m-%d" if days else "%H:%M:%S") for it in values]
    if isinstance(values[0], pd.Timedelta):
        return [str(it) for it in values]
    for digits in range(2 if max(map(abs, values)) < 10 else 3, 16):
        texts = [_number(float(it), digits) for it in values]
        if texts[0] != texts[-1] or values[0] == values[-1]:
            break
    return texts


def _number(value: float, digits: int) -> str:
    if 1e6 <= abs(value) < 1e9:
        return f"{_number(value / 1e6, digits)}M"
    if 10**digits <= abs(value) < 1e6:
        text = f"{value:.0f}" if abs(value) < 1e4 else f"{value:,.0f}"  # a year has no comma
    else:
        text = f"{value:.{digits}g}"
    return re.sub(r"e\+?(-?)0*", r"e\1", text).replace("-", "−")


def _ranges(found: Arrangement, cluster: Any) -> Iterator[Guide]:
    rows = found.members[cluster]
    for role, values in found.order.axes.items():
        known = (own := values.iloc[rows]).notna().to_numpy()
        if is_banded(values) or not known.any():
            continue
        texts = written([own.min(), own.quantile(0.5, interpolation="lower"), own.max()])
        if role == "outward":
            yield Guide(cluster, "outward", texts, found.outlines[cluster].centre[None])
            continue
        axis, places = int(role == "up"), np.tile(found.points[rows].min(0), (3, 1))
        places[:, axis] = np.quantile(found.points[rows[known], axis], [0, 0.5, 1])
        yield Guide(cluster, "up" if axis else "across", texts, places)


def _bands(found: Arrangement, cluster: Any) -> Iterator[Guide]:
    """With two categories, each piece has a level of both."""
    rows, centre = found.members[cluster], found.outlines[cluster].centre
    banded = {role: it.iloc[rows] for role, it in found.order.axes.items() if is_banded(it)}
    if not banded:
        return
    points, first = found.points[rows], next(iter(banded))
    levels = pd.DataFrame({role: it.cat.codes.to_numpy() for role, it in banded.items()})
    spacing = (found.outlines[cluster].area / len(rows)) ** 0.5
    for _, piece in levels.groupby([*banded]):
        own = points[piece.index]
        if first == "outward" and np.linalg.norm(own - centre, axis=1).min() > spacing:
            own = own[
                np.abs(own[:, 0] - centre[0]) <= np.abs(own[:, 0] - centre[0]).min() + spacing
            ]
            own = own[np.sign(own[:, 1] - centre[1]) == np.sign(own[:, 1].max() - centre[1])]
            size = np.array([np.ptp(points[piece.index, 0]) / 2, np.ptp(own[:, 1]) + spacing])
        else:
            size = np.ptp(own, axis=0) + spacing / 2
        named = [it.iloc[piece.index[0]] for it in banded.values()]
        level = ", ".join(MISSING if pd.isna(it) else str(it) for it in named)
        share = len(piece) / len(rows)
        texts = [level, f"{share:.0%}" if share >= 0.005 else "<1%"]
        yield Guide(cluster, "band", texts, np.array([own.mean(0), size]))
    if first != "outward":
        axis = int(first == "up")
        ordered = points[points[:, axis].argsort()]
        counts = banded[first].value_counts(sort=False).to_numpy()
        for end in np.unique(counts.cumsum()):
            if 0 < end < len(rows):
                at = ordered[end - 1 : end + 1, axis].mean()
                near = points[np.abs(points[:, axis] - at) <= spacing]
                ends = np.array([near.min(0), near.max(0)] if len(near) else ordered[[end, end]])
                ends[:, axis] = at
                yield Guide(cluster, "border", [], ends)


def _corners(found: Arrangement, cluster: Any, variables: Variables | None) -> Iterator[Guide]:
    corners = found.corners[cluster]
    if found.order.corners is not None:
        names = dict(enumerate(map(str, found.order.corners.columns)))
    elif variables is None:
        return
    else:
        codes = np.full(len(found.points), -1)
        codes[found.members[cluster]] = found.mixtures[cluster].argmax(1)
        names = name_groups(codes, variables, terms=1)
    for index, corner in enumerate(corners):
        if name := names.get(index):
            places = np.array([corner, found.outlines[cluster].centre])
            yield Guide(cluster, "corner", [name], places)
