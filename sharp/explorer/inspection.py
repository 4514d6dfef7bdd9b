"""What the page says of a row, of a place in the plot, and of a selection."""

from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from sharp.data.rows import Rows
from sharp.describe import contrast
from sharp.explorer.columns import NONE, shortened
from sharp.explorer.pixels import dense
from sharp.explorer.source import Source
from sharp.explorer.steering import View
from sharp.explorer.timeline import Indices
from sharp.files.labels import as_text

SHOWN_FEATURES = 10
SHOWN_COLUMNS = 8
TRAITS = 8
BINS = 24
NAMED_ROWS = 20
THUMBNAIL_PIXELS = 48


def row_card(source: Source, view: View, place: int) -> dict[str, Any]:
    """For the row at this place in the view."""
    row = int(view.rows[place])
    facts = [(name, _cell(source, name, row)) for name in source.others if name != source.key]
    facts, left_out = facts[:SHOWN_COLUMNS], max(len(facts) - SHOWN_COLUMNS, 0)
    drawn = f"{shortened(view.classes[view.clusters[place]])} ({view.confidence[place]:.0%})"
    facts.insert(0, ("drawn in", drawn if source.label else f"cluster {drawn}"))
    if source.label is not None and (code := source.label.values[row]) != NONE:
        facts.insert(0, (source.label.name, shortened(source.classes[code])))
    card = values_card(source, source.row(row), row)

    title = (
        f"Row {row + source.first_row:,}" if source.key is None else _name(source, source.key, row)
    )
    return card | {"title": title, "facts": facts, "more": card["more"] + left_out}


def values_card(source: Source, values: NDArray[Any], row: int | None = None) -> dict[str, Any]:
    """An image, or else the features: all of them, or the most unusual ones if there are many."""
    if (image := source.picture(values)) is not None:
        return {"image": image, "features": [], "more": 0}
    mean, deviation = source.usual
    scores = (values - mean) / deviation
    shown = np.arange(len(values))
    if len(values) > SHOWN_FEATURES:
        shown = np.argsort(-np.abs(scores), kind="stable")[:SHOWN_FEATURES]
    features = []
    for index in shown:
        name = source.features[index]
        # As typed, so that a filled gap doesn't pass for a measurement.
        typed = _cell(source, name, row) if row is not None and name in source.cells else None
        features.append((name, float(values[index]) if typed is None else typed, scores[index]))
    return {"features": features, "more": len(values) - len(shown)}


def thumbnails(source: Source, view: View, items: list[int]) -> dict[str, Any]:
    """Small images of those of the items that are on view."""
    if (shape := source.image_shape) is None:
        raise ValueError("The rows aren't images.")
    rows = view.rows[np.isin(source.timeline.items[view.rows], items)]
    stride = -(-max(shape[:2]) // THUMBNAIL_PIXELS)
    kept = np.arange(len(source.features)).reshape(shape)[::stride, ::stride]
    pixels = source.picture(np.array([source.row(row)[kept] for row in rows]))
    return {"items": source.timeline.items[rows].tolist(), "shape": kept.shape, "pixels": pixels}


def traits(source: Source, rows: Rows, chosen: NDArray[np.bool_]) -> dict[str, Any]:
    """What sets the `chosen` of these rows apart from the others."""
    if chosen.all() or not chosen.any():
        return {"traits": []}
    scores, inside, outside = contrast(rows, np.flatnonzero(chosen))
    found = []
    for index in np.argsort(-np.abs(scores), kind="stable")[:TRAITS]:
        if scores[index]:
            values = dense(rows[:, [index]])[:, 0]
            means = {"inside": inside[index], "outside": outside[index]}
            trait = {"feature": index, "score": scores[index], "counts": _counts(values, chosen)}
            found.append(trait | means)
    images = [source.picture(inside), source.picture(outside)] if source.image_shape else None
    return {"traits": found, "images": images}


def names(source: Source, rows: Indices) -> list[tuple[int, str]]:
    """The item and the name of each row, if the rows are few enough to be named on the plot."""
    if source.key is None or len(rows) > NAMED_ROWS:
        return []
    return [(source.timeline.items[row], _name(source, source.key, row)) for row in rows.tolist()]


def matching(source: Source, text: str) -> NDArray[np.bool_]:
    """The items with this text in their name or, failing any, in another column."""
    found = np.zeros(source.timeline.n_items, bool)
    for searched in ([source.key] if source.key else [], source.carried):
        for name in searched if text.strip() and not found.any() else ():
            hits = pc.match_substring(as_text(source.cells[name]), text.strip(), ignore_case=True)
            found[source.timeline.items[hits.fill_null(False).to_numpy()]] = True
    return found


def _counts(values: NDArray[Any], chosen: NDArray[np.bool_]) -> list[list[int]]:
    """Histograms of the two sides, on one scale that a few extreme rows don't stretch."""
    sides = [values[side] for side in (chosen, ~chosen)]
    ends = np.array([np.quantile(side, [0.01, 0.99]) for side in sides])
    bins = [(BINS * (side - ends.min()) / (np.ptp(ends) or 1)).clip(0, BINS - 1) for side in sides]
    return [np.bincount(each.astype(int), minlength=BINS).tolist() for each in bins]


def _name(source: Source, key: str, row: int) -> str:
    text = _cell(source, key, row)
    return f"{key} {text}" if text.isdigit() else text


def _cell(source: Source, name: str, row: int) -> str:
    value = source.cells[name][row].as_py()
    return "" if value is None else shortened(f"{value:.8g}" if isinstance(value, float) else value)
