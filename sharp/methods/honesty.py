"""What the user must be told when the data doesn't bear the labels out."""

from collections.abc import Iterator

from sharp.errors import listing
from sharp.inputs.labels import UNKNOWN, Labels
from sharp.methods.projection import Fit

NEAR_CHANCE = 0.15
"""Accuracy counts as near chance up to this share of the way from chance to 1."""


def judged_accuracy(labels: Labels | None, fit: Fit) -> float | None:
    """The held-out accuracy; but with one label to a class, no row can be held out."""
    if labels is None or (labels.codes != UNKNOWN).sum() == len(labels.classes):
        return None
    return fit.holdout_accuracy


def doubts(labels: Labels | None, fit: Fit) -> Iterator[str]:
    if labels is None or (accuracy := judged_accuracy(labels, fit)) is None:
        return
    counts = labels.codes[labels.codes != UNKNOWN].bincount()
    chance = float(counts.max() / counts.sum())
    if accuracy < chance + NEAR_CHANCE * (1 - chance):
        yield (
            f"The labels can't be predicted from X: accuracy on held-out rows is "
            f"{accuracy:.0%}, and chance is {chance:.0%}. Rows are drawn in the class "
            "that their features suggest, so the shapes hold mixed labels. Check that y lines up "
            "with the rows of X and that no column's units drown the others (scale='standard'), "
            "or fit without y."
        )
    elif absorbed := sorted(set(range(len(counts))) - fit.projection.shapes.keys()):
        yield (
            f"Class {listing(labels.classes[absorbed].tolist())} has no shape: its rows can't be "
            "told from other classes, and are drawn among those."
        )
