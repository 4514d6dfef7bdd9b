"""What the user must be told when the classifier doesn't bear the labels out."""

from collections.abc import Collection, Iterator

from sharp.clusters.holdout import Holdout
from sharp.data.labels import UNKNOWN, Labels, chance
from sharp.errors import listing

NEAR_CHANCE = 0.15
"""Accuracy counts as near chance up to this share of the way from chance to 1."""
ABSORBED = 0.5
"""A class is absorbed by others when its recall is under this."""


def judged(labels: Labels | None, holdout: Holdout | None) -> Holdout | None:
    """With one label to a class, no row can be held out."""
    if labels is None or (labels.codes != UNKNOWN).sum() == len(labels.classes):
        return None
    return holdout


def doubts(
    labels: Labels | None, holdout: Holdout | None, shaped: Collection[int], membership: str
) -> Iterator[str]:
    if labels is None or (holdout := judged(labels, holdout)) is None:
        return
    counts, names = labels.codes[labels.codes != UNKNOWN].bincount(), labels.classes.tolist()
    baseline = chance(labels.codes)
    drawn = (
        "Rows are drawn in the class that their features suggest, so the shapes hold mixed labels."
    )
    if membership == "given":
        drawn = (
            "Rows are drawn in their given class, so the shapes may look purer than the data is."
        )
    near_chance = holdout.accuracy < baseline + NEAR_CHANCE * (1 - baseline)
    if near_chance:
        yield (
            f"This model can't predict the labels from X: accuracy on held-out rows is "
            f"{holdout.accuracy:.0%}, and chance is {baseline:.0%}. {drawn} Check that y lines up "
            "with the rows of X and that no column's units drown the others (scale='standard'), "
            "or fit without y."
        )
    shapeless = sorted(set(range(len(names))) - {labels.noise, *shaped})
    if shapeless:
        yield (
            f"Class {listing(names[code] for code in shapeless)} has no shape: this model "
            "can't tell its rows from those of other classes, and draws them among those."
        )
    recall, hosts = holdout.recall, holdout.hosts
    assert hosts is not None
    # A lone row is never recalled, since leaving it out leaves its class out.
    weak = set(((recall < ABSORBED) & (counts > 1)).nonzero()[:, 0].tolist())
    if not near_chance and (weak := weak - {labels.noise, *shapeless}):
        worst = sorted(weak, key=lambda code: float(recall[code]))[:8]
        cases = [f"{names[c]!r} ({recall[c]:.0%}, mostly by {names[hosts[c]]!r})" for c in worst]
        rest = f" and {len(weak) - len(worst)} more" * (len(weak) > len(worst))
        yield (
            f"In this model, classes are absorbed by others, with held-out recall: "
            f"{', '.join(cases)}{rest}. {drawn}"
        )
