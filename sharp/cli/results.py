"""What `project` and `transform` make of placed rows: a table, a figure and a description."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sharp.cli.outputs import Writers
from sharp.cli.request import Request, Shown
from sharp.cli.streaming import Part, Stream
from sharp.files import writing
from sharp.files.dataset import Dataset
from sharp.novelty import NoveltyTally

if TYPE_CHECKING:
    from sharp.estimator import ShaRP
    from sharp.methods.placement import Placement


def writers(
    request: Request,
    model: "ShaRP",
    data: Dataset,
    placed: "Placement",
    shown: Shown,
    stream: Stream | None,
) -> Writers:
    """With a `stream`, the table gets all its rows, and `data` is only a sample of them."""
    parts = stream or [(placed, data.carried)]
    total = stream.batches.n_rows if stream else len(placed.points)
    # The table comes last, so that a fault in the figure doesn't waste a long run.
    found = {}
    if request.path:
        found[request.path] = partial(_write_figure, request, model, data, placed, shown, total)
    if request.describe:
        found[request.describe] = partial(_write_description, model, data)
    return found | {request.output: partial(_write_results, request.source, parts, total)}


def _write_results(source: Path, parts: Iterable[Part], total: int, path: Path) -> None:
    if path.suffix.lower() == ".npy":
        writing.write_array(path, (_results(placed)[0] for placed, _ in parts), total)
    elif path.suffix.lower() == ".h5ad":
        ((placed, _),) = parts
        writing.write_h5ad(path, source, *_results(placed))
    else:
        writing.write_tables(path, starmap(_result_table, parts))


def _results(placed: "Placement") -> tuple[NDArray[np.float32], dict[str, Any]]:
    # Seven digits are all that the same row keeps from one batch to the next.
    return placed.points.astype(np.float32), {
        "cluster": placed.labels,
        "confidence": placed.confidence.round(4),
        "novelty": placed.novelty.round(4),
    }


def _result_table(placed: "Placement", carried: dict[str, Any]) -> Any:
    points, others = _results(placed)
    return writing.joined(dict(zip("xyz", points.T, strict=False)) | others, carried)


def _write_figure(
    request: Request,
    model: "ShaRP",
    data: Dataset,
    placed: "Placement",
    shown: Shown,
    total: int,
    path: Path,
) -> None:
    from sharp.arranging import Order
    from sharp.plotting import canvas, colours, drawing, figure, page

    labels = None if data.y is None else pd.Series(data.y, name=data.recipe.label)
    colouring = colours.colouring(model, data.X, labels, placed, shown.color)
    if path.suffix.lower() == ".html":
        from sharp.explorer.page import write_page

        some = f" ({len(placed.points):,} of {total:,} rows)" * (len(placed.points) < total)
        about: dict[str, Any] = {
            "title": (request.title or "Projection") + some,
            "outlines": request.outlines,
            "color": shown.color,
        }
        write_page(
            path, model, placed, labels=labels, colouring=colouring, columns=shown.hover, **about
        )
        return
    scene = figure.compose(model, data.X, labels, placed, Order(), [colouring])
    style = drawing.Style(outlines=request.outlines, title=request.title)
    canvas.save(page.figure_of(replace(scene, total=total), [colouring], style), path)


def _write_description(model: "ShaRP", data: Dataset, path: Path) -> None:
    from sharp.describe import describe_clusters

    named = isinstance(data.X, pd.DataFrame)
    names = None if named else data.recipe.feature_names(model.n_features_in_)
    found = describe_clusters(model, data.X, feature_names=names)
    writing.write_table(path, writing.joined(dict(found.items()), {}))


def summary(notes: list[str], placed: "Placement", stream: Stream | None) -> list[str]:
    return stream.notes(notes) if stream else [*notes, *NoveltyTally().add(placed.novelty).notes()]


def chance(y: Any) -> float:
    """The accuracy of always naming the commonest class."""
    return float(pd.Series(y).value_counts(normalize=True).iloc[0])
