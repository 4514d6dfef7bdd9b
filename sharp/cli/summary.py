"""What the summary says of a fit and its figure."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sharp.errors import counted
from sharp.files.dataset import Dataset
from sharp.files.table import matched

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

RECALLS_SHOWN = 10
MISPLACED_SHOWN = 4


def fit_notes(model: "ShaRP", y: Any) -> Iterator[str]:
    clusters, accuracy = counted(len(model.shapes_), "cluster"), model.holdout_accuracy_
    if y is None:
        yield f"Found {clusters}."
        return
    drew = f"Drew {clusters}" + ", with membership as given" * (model.membership == "given")
    if accuracy is None or model.holdout_recall_ is None:
        yield f"{drew}."
        return
    yield f"{drew}: held-out accuracy {accuracy:.1%}, chance {model.holdout_chance_:.1%}."
    recalls = sorted((r, repr(label)) for label, r in model.holdout_recall_.items() if r >= 0)
    some = f", lowest {RECALLS_SHOWN}" * (len(recalls) > RECALLS_SHOWN)
    listed = ", ".join(f"{label} {recall:.0%}" for recall, label in recalls[:RECALLS_SHOWN])
    yield f"Held-out recall{some}: {listed}."


def misplaced_notes(y: Any, drawn: Any) -> Iterator[str]:
    """The largest classes come first."""
    from sharp.describe.misplaced import misplaced_classes

    away = [] if y is None else sorted(misplaced_classes(y, drawn), key=lambda it: -it.size)
    cases = [f"{it.label!r} ({it.hosted:.0%} in {it.host!r})" for it in away[:MISPLACED_SHOWN]]
    if cases:
        rest = f" and {len(away) - len(cases)} more" * (len(away) > len(cases))
        yield f"Often drawn in other shapes: {', '.join(cases)}{rest}."


def colour_notes(color: str | None, data: Dataset) -> Iterator[str]:
    recipe = data.recipe
    used = [name for name in recipe.names or () if recipe.kinds.get(name) != "unused"]
    named = [] if color is None else dict.fromkeys([color, *color.split(",")])
    for name in filter(None, matched(list(named), used)):
        advice = f" To test it, fit with --ignore {name!r}." * (recipe.matrix is None)
        yield f"{name!r} was also a feature, so pure colours in clusters are no finding.{advice}"
