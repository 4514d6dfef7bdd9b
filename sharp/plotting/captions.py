"""The caption's sentences about the model, the colours and the order of the rows."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sharp.arranging import Arrangement
from sharp.arranging.arrangement import is_banded
from sharp.data.encoding import Unused
from sharp.describe.columns import as_series
from sharp.describe.misplaced import ELSEWHERE, misplaced_classes
from sharp.errors import counted
from sharp.methods.placement import Placement
from sharp.plotting.lettering import shortened

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

NAMED_CLASSES = 2
LISTED_LEVELS = 6
EXACT_ORDER = 0.9


def quoted(name: Any) -> str:
    return f"“{shortened(name, 48)}”"


def membership_notes(model: "ShaRP", placed: Placement, y: Any) -> Iterator[str]:
    accuracy, chance = model.holdout_accuracy_, model.holdout_chance_
    beside = "" if chance is None else f", where chance is {chance:.{int(chance < 0.02)}%}"
    if model.membership == "given":
        held = f" ({accuracy or 0:.0%} of held-out rows are predicted right{beside})"
        yield f"Membership was given rather than learned{'' if accuracy is None else held}."
    elif accuracy is not None:
        yield f"Shapes hold predicted classes ({accuracy:.0%} right held out{beside})."
        yield from _misplaced(model, placed, y)


def _misplaced(model: "ShaRP", placed: Placement, y: Any) -> list[str]:
    """Of these rows if they have the model's labels, and otherwise of those held out at fit."""
    classes = [it for it in model.classes_.tolist() if it != model.noise_label_]
    labels = None if y is None else as_series(y, len(placed.labels), "y").astype(object)
    if labels is not None and (known := labels.isin(classes)).sum() > labels.count() / 2:
        return misplaced_notes(labels.where(known), placed.labels)
    return _worst(
        (1 - recall, f"other shapes get {1 - recall:.0%} of the held-out {quoted(label)} rows")
        for label, recall in (model.holdout_recall_ or {}).items()
        if label in classes and recall >= 0
    )


def misplaced_notes(labels: Any, drawn: Any) -> list[str]:
    losses = []
    for label, _, share, host, hosted in misplaced_classes(labels, drawn):
        where = f"the shape {quoted(host)} holds {hosted:.0%}"
        if hosted < 0.9 * share:
            where = f"other shapes hold {share:.0%}"
        losses.append((share, f"{where} of the {quoted(label)} rows"))
    return _worst(losses)


def _worst(losses: Iterable[tuple[float, str]]) -> list[str]:
    found = [text for share, text in sorted(losses, reverse=True) if share > ELSEWHERE]
    text = ", and ".join(found[:NAMED_CLASSES])
    more = f"; {len(found)} classes lose over a third" * (len(found) > NAMED_CLASSES)
    return [f"{text[0].upper()}{text[1:]}{more}."] if found else []


def feature_notes(model: "ShaRP", titles: list[str]) -> Iterator[str]:
    """`titles` are those of the colourings."""
    names = model._column_names or [f"feature {it}" for it in range(model.n_features_in_)]
    coders = {} if model._encoding is None else model._encoding.coders
    used = {name for place, name in enumerate(names) if not isinstance(coders.get(place), Unused)}
    if found := [quoted(title) for title in titles if title in used]:
        were = "was a feature" if len(found) == 1 else "were features"
        yield f"{', '.join(found)} {were} of the fit, so pure colours in a shape are no finding."


def order_notes(found: Arrangement) -> Iterator[str]:
    order, ways = found.order, {"across": "left to right", "up": "bottom to top"}
    named = {role: quoted(it.name) if it.name else "the values" for role, it in order.axes.items()}
    if named:
        each = [
            f"{named[role]}{_levels(values)} from {ways.get(role, 'middle to rim')}"
            for role, values in order.axes.items()
        ]
        own = ", on its own scale of ranks" * (not all(map(is_banded, order.axes.values())))
        yield f"Each shape is ordered by {' and by '.join(each)}{own}."
    for role, values in order.axes.items():
        if not is_banded(values) and (count := int(values.isna().sum())):
            yield f"Last in that order: {counted(count, 'row')} without {named[role]}."
    if len(named) == 2 and (worst := _least_correlation(found)) < EXACT_ORDER:
        yield f"The two go together, so the order is rough (rank correlation from {worst:.2f})."
    if found.corners:
        kind = "archetype of its cluster" if order.archetypes else "column"
        yield f"A row lies near a corner as far as it leans to that {kind}."


def _levels(values: pd.Series) -> str:
    levels = values.cat.remove_unused_categories().cat.categories if is_banded(values) else []
    listed = ", ".join(shortened(it, 24) for it in levels)
    return f" ({listed})" if 0 < len(levels) <= LISTED_LEVELS else ""


def _least_correlation(found: Arrangement) -> float:
    """With the axis of a number. Its ties are no fault of the order, so they share one place."""
    least = 1.0
    for axis, values in enumerate((found.order.across, found.order.up)):
        for rows in found.members.values() if values is not None and not is_banded(values) else ():
            ranks, places = values.iloc[rows].rank(), found.points[rows, axis]  # type: ignore[union-attr]
            if ranks.nunique() > 1 and len(rows) >= 10:
                places = pd.Series(places, ranks.index)[ranks.notna()].rank()
                best = np.corrcoef(np.sort(places), np.sort(ranks.dropna()))[0, 1]
                least = min(least, ranks.corr(places) / best)
    return least
