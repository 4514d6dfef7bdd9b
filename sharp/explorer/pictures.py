"""What is on view, as a figure or as a page. Both are drawn from the screen's own description."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgba_array
from numpy.typing import NDArray

from sharp.explorer.columns import Column
from sharp.explorer.commands import Export, Pick, within
from sharp.explorer.display import Shown
from sharp.explorer.page import Page
from sharp.files.table import distinct_names
from sharp.plotting import canvas
from sharp.plotting.colours import GREY, Colouring
from sharp.plotting.page import figure_of
from sharp.plotting.style import Style

NAMED_ROWS = 20
"""As on screen, a selection of up to this many rows is named in the plot."""
MAX_ARROWS = 1500
LONG_ARROW = 0.075
"""As on screen: in the plot's units, the length of an arrow that is longer than nine in ten."""


def write_picture(path: Path, shown: Shown, look: Export, analysis: dict[str, Any] | None) -> None:
    view = shown.view
    scene, timeline, arrows = view.scene, view.source.timeline, None
    if analysis is not None:
        is_mode, fields = analysis["kind"] == "modes", analysis["fields"]
        arrows = fields[within(look.mode, len(fields), "mode") if is_mode else 0][view.setup.items]
        feature = view.source.features.names[analysis["feature"]]
        meaning = f"mode {look.mode + 1}" if is_mode else f"sensitivity to {feature}"
        scene = replace(scene, notes=[*scene.notes, f"Arrows: {meaning}."])
    places = pd.Index(view.setup.items).get_indexer(shown.trails["items"])
    trails = {"items": places[places >= 0], "places": shown.trails["places"][places >= 0]}
    title = timeline.title and f"{timeline.title} {timeline.names[view.setup.time]}"
    if path.suffix == ".html":
        page = _page(shown, look, title or "Projection")
        replace(page, scene=scene, trails=trails, arrows=arrows).write(path)
        return
    if view.source.key is not None and 0 < shown.chosen.sum() <= NAMED_ROWS:
        pairs = zip(view.rows.tolist(), shown.chosen, strict=True)
        scene = replace(scene, ids=[view.source.name(row) if it else None for row, it in pairs])
    style = Style(
        outlines=look.outlines, names=look.names and arrows is None, marks=look.marks, title=title
    )
    figure = figure_of(scene, [_colouring(shown)], style)
    _add_trails(figure.axes[0], scene.points, trails)
    if arrows is not None:
        _add_arrows(figure.axes[0], scene.points, arrows)
    canvas.save(figure, path)


def _page(shown: Shown, look: Export, title: str) -> Page:
    view, source = shown.view, shown.view.source
    picks = [Pick(by="label")] * bool(source.label) + [Pick(by="cluster"), Pick(by="confidence")]
    columns: dict[str, Column] = {pick.by: view.column(pick) for pick in picks}
    key = source.key
    if view.marks is not None:
        columns["novelty"] = Column.of_numbers("novelty", view.marks.novelty.round(4))
    columns[shown.by] = shown.colour
    columns["confidence"] = replace(columns["confidence"], values=view.confidence.round(4))
    return Page(
        title,
        view.scene,
        view.rows + source.first_row,
        columns["cluster"],
        columns.get("label"),
        list(columns.values()),
        list(columns).index(shown.by),
        look.model_dump(include={"names", "outlines", "marks"}),
        None if key is None else Column.of_text(key, source.cells[key].take(view.rows)),
        shown.chosen,
    )


def _colouring(shown: Shown) -> Colouring:
    column, focus = shown.colour, shown.chosen if shown.chosen.any() else None
    if column.classes is None or column.colours is None:
        return Colouring(column.values, column.name, norm=Normalize(*column.span), focus=focus)
    names, colours = distinct_names([*column.classes, "missing"]), [*column.colours, GREY]
    present, codes = np.unique(column.values % len(names), return_inverse=True)  # NONE goes last
    entries = {names[code]: colours[code] for code in present}
    inks = dict(enumerate(column.colours)) if shown.by in ("label", "cluster") else {}
    values = to_rgba_array(colours)[column.values]
    return Colouring(values, column.name, entries, focus=focus, codes=codes, inks=inks)


def _add_trails(ax: Axes, points: NDArray[Any], trails: dict[str, Any]) -> None:
    for row in np.unique(trails["items"]):
        line = np.vstack([trails["places"][trails["items"] == row], points[row]])
        ax.plot(*line.T, ".-", color="0.3", linewidth=0.8, markersize=3, gid="trail")


def _add_arrows(ax: Axes, points: NDArray[Any], shifts: NDArray[Any]) -> None:
    lengths, some = np.linalg.norm(shifts, axis=1), slice(None, None, -(-len(points) // MAX_ARROWS))
    scale = max(np.quantile(lengths, 0.9), lengths.max() / 10, 1e-6) / LONG_ARROW
    style: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "width": 0.002, "minlength": 0}
    ax.quiver(*points[some].T, *shifts[some].T, scale=scale, color="0.2", gid="arrows", **style)
