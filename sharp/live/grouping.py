"""The cluster that each row is drawn in: the one that a classifier predicts, as in a fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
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
from sharp.live.frames import NEW
from sharp.live.metric import Metric
from sharp.networks.classifier import fit_classifier
from sharp.randomness import seeded

LEARNED_ROWS = 5000
FULL_EFFORT_ROWS = 2000
"""Past this the classifier stops growing, because the picture stands still while it is fitted."""
CLOSE_CALL = 0.25
"""As a share of the lead that a row's cluster usually has over the next."""
OPINIONS = 4
"""The number of clusters changes over time only if this many searches all say so."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """`clusters` are indices into `classes`. `classifier` reads the `preparation`'s features."""

    classes: NDArray[Any]
    preparation: Preparation
    classifier: Callable[[Tensor], Tensor]
    accuracy: float | None
    clusters: Tensor
    confidence: Tensor

    def applied_to(self, rows: Rows, sources: Tensor) -> Self:
        """For the next frame, whose rows were these `sources`."""
        logits = self.classifier(self.preparation.features(rows))
        held = torch.where(sources == NEW, NEW, self.clusters[sources])
        clusters, confidence = predicted(logits, held)
        return replace(self, clusters=clusters, confidence=confidence)


def predicted(logits: Tensor, held: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Each row's cluster and its probability. A close call goes to the cluster that it `held`."""
    best, clusters = logits.max(1)
    if held is not None and logits.shape[1] > 1:
        usual_lead = (best - logits.topk(2).values[:, 1]).median()
        deficit = best - logits.gather(1, held.clamp(min=0)[:, None])[:, 0]
        clusters = torch.where((held != NEW) & (deficit < CLOSE_CALL * usual_lead), held, clusters)
    return clusters, logits.softmax(1).gather(1, clusters[:, None])[:, 0]


def fit_grouping(
    metric: Metric, layout: Tensor, earlier: Grouping | None = None, *, tracking: bool = False
) -> Grouping:
    """Without labels, clusters are found in the layout, and keep the `earlier` ones' numbers.

    While `tracking` data over time, doubtful cases stay as they were, so that nothing flickers.
    """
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
            for _ in range(OPINIONS if tracking else 1):
                labels = pseudo_labels(features, settings, normalized(layout[chosen]))
                if earlier is not None and len(labels.classes) == len(earlier.classes):
                    break
            copies = torch.arange(len(features))
        assert labels is not None
        effort = settings.effort * min(FULL_EFFORT_ROWS / len(features), 1)
        classifier, accuracy = fit_classifier(features, copies, labels.codes, effort, given=given)
    logits, classes, held = classifier(metric.features), labels.classes, None
    if not given and earlier is not None and earlier.accuracy is None:
        classes = _inherited(logits.argmax(1), classes, earlier)
    if tracking and earlier is not None:
        held = torch.from_numpy(pd.Index(classes).get_indexer(earlier.classes))[earlier.clusters]
    judged = accuracy if given else None
    return Grouping(classes, metric.preparation, classifier, judged, *predicted(logits, held))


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
