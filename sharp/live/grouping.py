"""The cluster that each row is drawn in: the one that a classifier predicts, as in a fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from sharp.clusters.pseudo import pseudo_labels
from sharp.inputs.hashing import distinct_rows
from sharp.inputs.preparation import Preparation
from sharp.inputs.rows import Rows
from sharp.inputs.sampling import fitting_sample
from sharp.layout.flow import normalized
from sharp.live.metric import Metric
from sharp.networks.classifier import fit_classifier
from sharp.randomness import seeded

LEARNED_ROWS = 5000
FULL_EFFORT_ROWS = 2000
"""Past this the classifier stops growing, because the picture stands still while it is fitted."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """`clusters` are indices into `classes`. `classifier` reads the `preparation`'s features."""

    classes: NDArray[Any]
    preparation: Preparation
    classifier: Callable[[Tensor], Tensor]
    accuracy: float | None
    clusters: Tensor
    confidence: Tensor

    def applied_to(self, rows: Rows) -> Self:
        clusters, confidence = predicted(self.classifier(self.preparation.features(rows)))
        return replace(self, clusters=clusters, confidence=confidence)


def predicted(logits: Tensor) -> tuple[Tensor, Tensor]:
    confidence, clusters = logits.softmax(1).max(1)
    return clusters, confidence


def fit_grouping(metric: Metric, layout: Tensor, earlier: Grouping | None = None) -> Grouping:
    """Without labels, clusters are found in the layout, and keep the `earlier` ones' numbers."""
    context, settings = metric.context, metric.context.settings
    given = context.frame.labels is not None
    with seeded(context.seed):
        size = min(LEARNED_ROWS, settings.max_rows)
        sample, labels, chosen = fitting_sample(metric.features.numpy(), context.frame.labels, size)
        sample, copies = distinct_rows(sample)
        features = torch.from_numpy(sample)
        if labels is None:
            if earlier is not None and (settings.n_clusters or 0) > len(features):
                settings = settings.model_copy(update={"n_clusters": len(features)})
            chosen = chosen.new_empty(len(features)).scatter_(0, copies, chosen)
            labels = pseudo_labels(features, settings, normalized(layout[chosen]))
            copies = torch.arange(len(features))
        effort = settings.effort * min(FULL_EFFORT_ROWS / len(features), 1)
        classifier, accuracy = fit_classifier(features, copies, labels.codes, effort, given=given)
    clusters, confidence = predicted(classifier(metric.features))
    classes = labels.classes
    if not given and earlier is not None and earlier.accuracy is None:
        classes = _inherited(clusters, classes, earlier)
    judged = accuracy if given else None
    return Grouping(classes, metric.preparation, classifier, judged, clusters, confidence)


def _inherited(clusters: Tensor, classes: NDArray[Any], earlier: Grouping) -> NDArray[Any]:
    """Each cluster takes the number of the one that it overlaps most, or else a free number.

    A negative number is a clusterer's word for noise, and stays.
    """
    shared = np.zeros((len(classes), len(earlier.classes)))
    np.add.at(shared, (clusters.numpy(), earlier.clusters.numpy()), 1)
    ours, theirs = np.flatnonzero(classes >= 0), np.flatnonzero(earlier.classes >= 0)
    heirs, forebears = linear_sum_assignment(shared[np.ix_(ours, theirs)], maximize=True)
    numbers, taken = classes.copy(), earlier.classes[theirs[forebears]]
    numbers[ours[heirs]] = taken
    rest = np.delete(ours, heirs)
    numbers[rest] = np.setdiff1d(np.arange(len(ours)), taken)[: len(rest)]
    return numbers
