"""A page for viewing a fitted model's plot: one file, with no server behind it.

Such a file gets passed around, so it holds no more of the data than it is asked to show.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sharp.data.labels import encoded_labels
from sharp.explorer.bundle import document
from sharp.explorer.columns import NONE, Column, colours
from sharp.explorer.wire import encode
from sharp.methods.placement import Placement
from sharp.novelty import novelty_limit
from sharp.plotting.colours import Colouring
from sharp.plotting.figure import shown_rows
from sharp.plotting.structure import strongest

if TYPE_CHECKING:
    from sharp.estimator import ShaRP


def write_page(
    path: Path,
    model: "ShaRP",
    placed: Placement,
    *,
    labels: pd.Series | None,
    color: Any,
    colouring: Colouring,
    title: str,
    columns: Mapping[str, pa.ChunkedArray] | None = None,
    outlines: bool = False,
    edges: Mapping[Any, NDArray[Any]] | None = None,
) -> None:
    """`colouring` is what `sharp.plot` makes of `color`. `columns` can be coloured by as well, and
    are shown for the row under the pointer. `edges` replace the outlines of the model's shapes.
    """
    classes = list(dict.fromkeys([*model.classes_.tolist(), *pd.unique(placed.labels).tolist()]))
    count = len(placed.points)
    clusters = Column.of_codes("cluster", pd.Index(classes).get_indexer(placed.labels), classes)
    shown = [
        clusters,
        *(Column.of_numbers(n, getattr(placed, n).round(4)) for n in ("confidence", "novelty")),
    ]
    if (label := _label(labels, count, model)) is not None:
        shown.insert(0, label)
    shown += [Column.of_cells(*each) for each in (columns or {}).items() if each[0] != _name(label)]
    first = _asked_for(color, colouring, shown)
    shown = [first if each.name == first.name else each for each in shown]
    shown += [first] * (first not in shown)

    novel = placed.novelty > novelty_limit(placed.novelty)
    rows = np.sort(shown_rows(clusters.values.astype(np.intp), novel))
    points = placed.points[rows].astype(np.float32)
    if edges is None:
        edges = {key: shape.outline for key, shape in model.shapes_.items()}
    is_flat = points.shape[1] == 2 and model.shape_strength > 0
    corners = {classes.index(key): edge for key, edge in edges.items() if is_flat}
    about = colours() | {
        "live": False,
        "title": title,
        "notes": [f"Showing {len(rows):,} of {count:,} rows."] * (len(rows) < count),
        "count": len(rows),
        "total": count,
        "dims": points.shape[1],
        "label": _name(label),
        "columns": [each.name for each in shown],
        "outlines": outlines,
        "times": [""],
        "novel": np.flatnonzero(novel[rows]).astype(np.int32),
        "links": [[*map(classes.index, ends), it] for ends, it in strongest(model.links_).items()],
    }
    membership = {
        "accuracy": model.holdout_accuracy_,
        "given": model.membership == "given",
        "noise": None if model.noise_label_ is None else classes.index(model.noise_label_),
    }
    messages = [
        encode("about", **about),
        encode("frame", positions=points, **outline_fields(corners)),
        encode("clusters", **clusters.taken(rows).fields(), **membership),
        encode(
            "table",
            rows=rows.astype(np.int32) + 1,
            columns=[each.taken(rows).fields() for each in shown],
            colour=shown.index(first),
        ),
    ]
    path.write_text(document(title, "standalone.js", messages=b"".join(messages)), "utf-8")


def outline_fields(outlines: Mapping[int, NDArray[Any]]) -> dict[str, Any]:
    """The corners of all outlines in one array, with each one's cluster and number of corners."""
    edges = [np.empty((0, 2)), *outlines.values()]
    return {
        "corners": np.concatenate(edges).astype(np.float32),
        "outlines": [[cluster, len(edge)] for cluster, edge in outlines.items()],
    }


def _name(column: Column | None) -> str | None:
    return None if column is None else column.name


def _label(labels: pd.Series | None, count: int, model: "ShaRP") -> Column | None:
    """The model's classes come first, so that they have the colours of their clusters."""
    if labels is None or (found := encoded_labels(labels, count, model.unlabeled)) is None:
        return None
    own = found.classes.tolist()
    known = model.classes_.tolist() if model.holdout_accuracy_ is not None else []
    classes = list(dict.fromkeys(known + own))
    places = np.append(pd.Index(classes).get_indexer(own), NONE)
    return Column.of_codes(str(labels.name or "label"), places[found.codes.numpy()], classes)


def _asked_for(color: Any, colouring: Colouring, present: list[Column]) -> Column:
    if colouring.norm is not None:
        return Column.of_numbers(colouring.title, colouring.values)
    if isinstance(color, pd.Series):
        return Column.of_codes(colouring.title, *pd.factorize(color.astype(object), sort=True))
    return next(each for each in present if color != "cluster" or each.name == "cluster")
