"""The page of `sharp project --plot out.html`: a figure's scene and colours, and some columns."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from sharp.explorer.columns import Column
from sharp.explorer.page import Page
from sharp.methods.placement import Placement
from sharp.plotting.colours import Colouring
from sharp.plotting.scene import Scene
from sharp.plotting.style import Style


def write_page(
    path: Path,
    scene: Scene,
    colouring: Colouring,
    style: Style,
    *,
    placed: Placement,
    by_cluster: Colouring,
    by_label: Colouring | None,
    columns: Mapping[str, pa.ChunkedArray],
    rows: NDArray[np.intp] | None = None,
) -> None:
    """It opens in `colouring`, and has the other two as well. `columns` are shown for a row.

    If the scene is of a sample, `rows` are their places in the file.
    """
    inks = [to_hex(by_cluster.inks[code]) for code in range(len(scene.names))]
    clusters = replace(Column.of_codes("cluster", scene.clusters, scene.names), colours=inks)
    shown = [] if by_label is None else [_column(by_label, "label")]
    shown += [clusters]
    shown += [Column.of_numbers(n, getattr(placed, n).round(4)) for n in ("confidence", "novelty")]
    first = _column(colouring, "") if colouring.title else shown[0]
    named = {each.name: each for each in shown}
    named |= {name: Column.of_cells(name, it) for name, it in columns.items() if name not in named}
    named[first.name] = first
    ids = None if scene.ids is None else Column.of_text("id", pa.chunked_array([scene.ids], "utf8"))
    Page(
        style.title or "Projection",
        scene,
        1 + (np.arange(len(scene.points)) if rows is None else rows),
        clusters,
        None if by_label is None else named[shown[0].name],
        list(named.values()),
        list(named).index(first.name),
        {"names": style.names, "outlines": style.outlines, "marks": bool(style.shown)},
        ids,
    ).write(path)


def _column(colouring: Colouring, untitled: str) -> Column:
    title, entries = colouring.title or untitled, colouring.entries
    if (norm := colouring.norm) is not None:
        return Column(title, colouring.values, span=(norm.vmin or 0, norm.vmax or 0))
    return replace(
        Column.of_codes(title, colouring.codes, [*entries]),
        colours=[*map(to_hex, entries.values())],
    )
