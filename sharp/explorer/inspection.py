"""What the page says of a row, of a place in the plot, of a selection and of a cluster."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharp.describe.moments import Moments
from sharp.describe.naming import names_by_label
from sharp.describe.variables import Variable, Variables, are_numbered
from sharp.explorer.columns import NONE, shortened
from sharp.explorer.features import Features
from sharp.explorer.pixels import dense
from sharp.explorer.setup import Setup
from sharp.explorer.source import Source
from sharp.explorer.timeline import Indices
from sharp.explorer.view import View
from sharp.live.readout import nearest_shares

ALL_FEATURES = 24
UNUSUAL_FEATURES = 10
"""A card has all of a few features, and of more only the most unusual."""
SHOWN_COLUMNS = 40
TRAITS = 8
BINS = 24
LISTED_ROWS = 50
THUMBNAIL_PIXELS = 48


def row_card(view: View, place: int) -> dict[str, Any]:
    """For the row at this place in the view."""
    source, row, names = view.source, int(view.rows[place]), view.names
    others = [name for name in source.others if name != source.key]
    facts = [("drawn in", f"{names[view.codes[place]]} ({view.confidence[place]:.0%})")]
    if source.label is not None and (code := source.label.values[row]) != NONE:
        facts.insert(0, (source.label.name, names[code]))
    facts += [(name, source.cell(name, row)) for name in others[:SHOWN_COLUMNS]]
    card = _values_card(source, np.array([row]), np.ones(1))
    more = card["more"] + len(others[SHOWN_COLUMNS:])
    return card | {"title": source.name(row), "facts": facts, "more": more}


def place_card(view: View, at: list[float]) -> dict[str, Any]:
    """The inverse projection: a weighted mean of the rows that are drawn nearest."""
    (near,), (shares,) = nearest_shares(np.array([at], float), view.positions)
    return _values_card(view.source, view.rows[near], shares)


def thumbnails(view: View, items: list[int]) -> dict[str, Any]:
    """Small images of those of the items that are on view."""
    source = view.source
    if (shape := source.image_shape) is None:
        raise ValueError("The rows aren't images.")
    rows = view.rows[np.isin(view.setup.items, items)]
    stride = -(-max(shape[:2]) // THUMBNAIL_PIXELS)
    kept = np.arange(len(source.features)).reshape(shape)[::stride, ::stride]
    pixels = source.picture(dense(source.features.numbers[rows][:, kept.ravel()]))
    return {"items": source.timeline.items[rows].tolist(), "shape": kept.shape, "pixels": pixels}


def traits(view: View, chosen: NDArray[np.bool_]) -> dict[str, Any]:
    """What sets the `chosen` rows apart from the others on view: by genes, if there are any."""
    if chosen.all() or not chosen.any():
        return {"traits": []}
    source = view.source
    features = source.genes or source.features
    variables = features.variables
    own = Moments(variables.blocks, view.rows[chosen])
    scores, outside = own.contrast(Moments(variables.blocks, view.rows))
    strengths = variables.strengths(scores)
    best = np.argsort(-strengths, kind="stable")[: min(TRAITS, (strengths > 0).sum())].tolist()
    found = [
        _trait(features, variables.each[index])
        | {"score": scores[index], "inside": own.mean[index], "outside": outside[index]}
        | {"counts": _counts(values, chosen)}
        for index, values in zip(best, variables.columns(best, view.rows).T, strict=True)
    ]
    pictured = source.image_shape and not features.are_genes
    return {"traits": found, "images": pictured and [*map(source.picture, (own.mean, outside))]}


def listed(view: View, chosen: NDArray[np.bool_]) -> list[tuple[int, str]]:
    """The item and the name of the first of the `chosen` rows."""
    source, rows = view.source, view.rows[chosen][:LISTED_ROWS].tolist()
    return [(source.timeline.items[row], source.name(row)) for row in rows]


def found_names(setup: Setup, labels: NDArray[Any]) -> dict[Any, str]:
    """For clusters that were found. Numbered features, such as pixels, would name nothing."""
    source = setup.source
    if source.label is not None:
        return {}
    features = source.genes or source.features
    noise = None if setup.noise is None else setup.classes[setup.noise]
    if are_numbered(features.names) or (features is source.features and source.is_unnamed):
        return {noise: "noise"}
    variables = features.variables
    if len(source.timeline) > 1:
        variables = Variables([block[setup.rows] for block in variables.blocks], variables.each)
    return names_by_label(labels, variables, noise)


def _values_card(source: Source, rows: Indices, shares: NDArray[np.float64]) -> dict[str, Any]:
    """An image, or else the features, of the weighted mean of these rows."""
    features = source.features
    values, texts = features.typical(rows, shares)
    if (image := source.picture(values)) is not None:
        return {"image": image, "features": [], "more": 0}
    mean, deviation = features.usual
    scores, shown = (values - mean) / deviation, np.arange(len(values))
    if len(values) > ALL_FEATURES:
        shown = np.argsort(-np.abs(scores), kind="stable")[:UNUSUAL_FEATURES]
    lines = []
    for index in shown.tolist():
        name = features.names[index]
        if np.isnan(values[index]):
            lines.append((name, shortened(texts.get(index, "")), None))
        else:
            typed = len(rows) == 1 and name in source.cells
            value = source.cell(name, rows[0]) if typed else values[index]
            lines.append((name, value, scores[index]))
    return {"features": lines, "more": len(values) - len(shown)}


def _trait(features: Features, variable: Variable) -> dict[str, Any]:
    """Its name, and the column to colour by. A word has none."""
    name, kind = variable.feature, variable.kind
    return {
        "name": shortened(f"{name}: {variable.level}" if kind == "level" else name),
        "by": "gene" if features.are_genes else "feature",
        "feature": None if kind == "word" else features.names.index(name),
        "isShare": kind in ("level", "word"),
    }


def _counts(values: NDArray[Any], chosen: NDArray[np.bool_]) -> list[list[int]]:
    """Histograms of the two sides, on one scale that a few extreme rows don't stretch."""
    sides = [values[side & np.isfinite(values)] for side in (chosen, ~chosen)]
    ends = np.array([np.quantile(side, [0.01, 0.99]) for side in sides])
    bins = [(BINS * (side - ends.min()) / (np.ptp(ends) or 1)).clip(0, BINS - 1) for side in sides]
    return [np.bincount(each.astype(int), minlength=BINS).tolist() for each in bins]
