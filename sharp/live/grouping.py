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

from sharp.clusters.pseudo import GRAPH_NEIGHBOURS, pseudo_labels
from sharp.inputs.hashing import distinct_rows
from sharp.inputs.labels import Labels
from sharp.inputs.preparation import Preparation
from sharp.inputs.sampling import fitting_sample
from sharp.layout.flow import normalized
from sharp.layout.neighbours import neighbour_graph
from sharp.live.context import Context
from sharp.live.frames import NEW
from sharp.live.metric import Metric
from sharp.methods.exceptions import differing
from sharp.networks.classifier import confidence_in, fit_classifier
from sharp.networks.holdout import Holdout
from sharp.randomness import seeded
from sharp.settings import Settings
from sharp.shaping.sketch import members

LEARNED_ROWS = 5000
FULL_EFFORT_ROWS = 1000
"""Past this a refitted classifier stops growing, because the picture stands still meanwhile."""
CLOSE_CALL = 0.25
"""As a share of the lead that a row's cluster usually has over the next."""
OPINIONS = 4
"""The number of clusters changes over time only if this many searches all say so."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """`clusters` and `noise` are indices into `classes`. Noise has no shape.

    `classifier` reads the `preparation`'s features. `holdout` is None for clusters that were found.
    """

    classes: NDArray[Any]
    noise: int | None
    preparation: Preparation
    classifier: Callable[[Tensor], Tensor]
    holdout: Holdout | None
    clusters: Tensor
    confidence: Tensor

    @property
    def labels(self) -> NDArray[Any]:
        return self.classes[self.clusters.numpy()]

    def shaped(self) -> dict[Any, Tensor]:
        """The rows of each cluster that has a shape, by label."""
        names = self.classes.tolist()
        return {names[c]: rows for c, rows in members(self.clusters).items() if c != self.noise}

    def applied_to(self, context: Context, sources: Tensor) -> Self:
        """For the next frame, whose rows were these `sources`."""
        logits = self.classifier(self.preparation.features(context.frame.rows))
        held = torch.where(sources == NEW, NEW, self.clusters[sources])
        clusters, confidence = predicted(context, self.classes, logits, held)
        return replace(self, clusters=clusters, confidence=confidence)


def predicted(
    context: Context, classes: NDArray[Any], logits: Tensor, held: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Each row's cluster and its probability. A close call goes to the cluster that it `held`."""
    best, clusters = logits.max(1)
    if held is not None and logits.shape[1] > 1:
        usual_lead = (best - logits.topk(2).values[:, 1]).median()
        deficit = best - logits.gather(1, held.clamp(min=0)[:, None])[:, 0]
        clusters = torch.where((held != NEW) & (deficit < CLOSE_CALL * usual_lead), held, clusters)
    labels, all_given = context.frame.labels, context.settings.membership == "given"
    if labels and (all_given or labels.noise is not None) and _same(labels.classes, classes):
        rows = context.frame.rows
        clusters = differing(rows, [logits], labels, all_given=all_given)(rows, logits.argmax(1))
    return clusters, confidence_in(clusters, logits)


def fit_grouping(
    metric: Metric,
    layout: Tensor | None,
    earlier: Grouping | None = None,
    *,
    tracking: bool = False,
) -> Grouping:
    """Without labels, clusters are found in the `layout`, and keep the `earlier` ones' numbers.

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
            assert layout is not None
            chosen = chosen.new_empty(len(features)).scatter_(0, copies, chosen)
            labels = _found(features, normalized(layout[chosen]), settings, earlier, tracking)
            copies = torch.arange(len(features))
        effort = settings.effort * (min(FULL_EFFORT_ROWS / len(features), 1) if earlier else 1)
        classifier, holdout = fit_classifier(features, copies, labels.codes, effort, given=given)
    logits, classes, held = classifier(metric.features), labels.classes, None
    if earlier and not given and earlier.classes.dtype.kind == "i":
        classes = _inherited(logits.argmax(1), classes, earlier)
    if earlier and tracking:
        held = torch.from_numpy(pd.Index(classes).get_indexer(earlier.classes))[earlier.clusters]
    return Grouping(
        classes,
        labels.noise,
        metric.preparation,
        classifier,
        holdout if given else None,
        *predicted(context, classes, logits, held),
    )


def _found(
    features: Tensor, layout: Tensor, settings: Settings, earlier: Grouping | None, tracking: bool
) -> Labels:
    if earlier and (settings.n_clusters or 0) > len(features):  # the weights have merged rows
        settings = settings.model_copy(update={"n_clusters": len(features)})
    graph = neighbour_graph(features, GRAPH_NEIGHBOURS)
    for _ in range(OPINIONS if tracking else 1):
        labels = pseudo_labels(features, settings, layout, graph)
        if earlier and len(labels.classes) == len(earlier.classes):
            break
    return labels


def _same(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return first.tolist() == second.tolist()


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
