"""A table of what sets each cluster apart, and of what varies across it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sharp.describe.columns import as_read
from sharp.describe.moments import Moments, Numbers
from sharp.describe.variables import Variables, variables_of
from sharp.methods.placement import Placement

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

COLUMNS = ["cluster", "role", "feature", "score", "mean", "mean_elsewhere"]


def describe_clusters(
    model: "ShaRP",
    X: Any,
    about: Any = None,
    *,
    top: int = 5,
    feature_names: Sequence[Any] | None = None,
) -> pd.DataFrame:
    """For each cluster, the `top` features that set it apart, and those that vary across it.

    `about` is described in place of X. It has one entry for each row: a frame, a column, texts, or
    an AnnData, whose genes are used. Missing cells are left out.

    Returns a table with these columns:

    - `cluster`, `feature`, and `role`: "sets apart", "varies across", or "sets part apart" for a
      well-separated part of the cluster, which is compared with the rest of that cluster.
    - `score`. For "varies across", the share of the feature's variance within the cluster that a
      straight trend over the plot explains (adjusted R²). Otherwise Cohen's d against the other
      rows: positive if the feature is higher here.
    - `mean` and `mean_elsewhere`, in the feature's units. For a level or a word, its share.
    - `change_x`, `change_y` (`change_z`): for "varies across", how much the feature rises from
      one side of the cluster to the other along that axis.
    - `level`: which level of a categorical feature is meant.
    - `part`: the part's number, as in `model.place(X).parts`.
    - `size`: the rows of the cluster, or of the part.
    """
    if not isinstance(top, int | np.integer) or top < 1:
        raise ValueError(f"top must be a positive whole number, not {top!r}.")
    placed = model.place(X)
    about = as_read(model, X) if about is None else about
    described = variables_of(about, len(placed.points), feature_names)
    return profiles(placed, described, top)


def profiles(placed: Placement, variables: Variables, top: int = 5) -> pd.DataFrame:
    points = placed.points.astype(np.float64)
    codes, clusters = pd.factorize(placed.labels, sort=True)
    changes = [f"change_{axis}" for axis in "xyz"[: points.shape[1]]]
    everywhere, records = Moments(variables.blocks, np.arange(len(codes))), []

    def lines(role: str, scores: Numbers, own: Moments, elsewhere: Numbers) -> Iterator[Any]:
        ranked = np.argsort(-variables.strengths(scores), kind="stable")
        # A few columns, such as a churn rate, are listed even where they are as anywhere else.
        listed = len(ranked) <= top and role != "varies across"
        for column in ranked[:top]:
            if scores[column] or listed:
                feature, _, level, _ = variables.each[column]
                values = [role, feature, scores[column], own.mean[column], elsewhere[column]]
                yield column, dict(zip(COLUMNS[1:], values, strict=True), level=level)

    for code, cluster in enumerate(clusters.tolist()):
        rows = np.flatnonzero(codes == code)
        own, whole = (
            Moments(variables.blocks, rows, points),
            {"cluster": cluster, "size": len(rows)},
        )
        (apart, elsewhere), (explained, rises) = own.contrast(everywhere), own.trend()
        records += [whole | line for _, line in lines("sets apart", apart, own, elsewhere)]
        for column, line in lines("varies across", explained, own, elsewhere):
            records.append(whole | line | dict(zip(changes, rises[:, column], strict=True)))
        for number, some in _parts(rows, placed.parts):
            part, which = Moments(variables.blocks, some), {"part": number, "size": len(some)}
            apart, rest = part.contrast(own)
            found = lines("sets part apart", apart, part, rest)
            records += [whole | which | line for _, line in found]
    table = pd.DataFrame(records, columns=[*COLUMNS, *changes, "level", "part", "size"])
    return table.astype({"part": "Int64"})


def _parts(rows: NDArray[np.intp], parts: NDArray[np.int64]) -> list[tuple[int, NDArray[np.intp]]]:
    return [(part, rows[parts[rows] == part]) for part in np.unique(parts[rows]).tolist() if part]
