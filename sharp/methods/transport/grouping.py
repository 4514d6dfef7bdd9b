"""The cluster that each row is drawn in: the one that a classifier predicts for it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.clusters.challengers import challenge
from sharp.clusters.classifier import fit_classifier
from sharp.clusters.holdout import Holdout
from sharp.data.features import Preparation
from sharp.data.labels import UNKNOWN, Labels
from sharp.data.rows import Rows, chunks
from sharp.hardware import CPU, on_device
from sharp.methods.nodes import Nodes
from sharp.methods.task import Task
from sharp.model.operators.classification import (
    NO_OVERRIDES,
    Assignment,
    RadialNetwork,
    override_keys,
)
from sharp.model.operators.columns import ColumnClassifier


@dataclass(frozen=True, eq=False)
class Grouping:
    """`noise` is an index into `classes`. `holdout` is None for clusters that were found."""

    classes: NDArray[Any]
    noise: int | None
    preparation: Preparation
    classifier: RadialNetwork | ColumnClassifier
    assignment: Assignment
    holdout: Holdout | None

    def logits(
        self, rows: Rows, features: Tensor | None = None, device: torch.device = CPU
    ) -> Tensor:
        features = self.preparation.features(rows) if features is None else features
        classifier = on_device(self.classifier, device)
        if isinstance(classifier, ColumnClassifier):
            return classifier(rows, features.to(device)).cpu()
        return classifier(features.to(device)).cpu()

    def restricted(self, classes: Tensor) -> Self:
        """So that no row is drawn in any other class."""
        classifier = self.classifier.restricted(classes)
        return replace(self, classifier=classifier, assignment=self.assignment.restricted(classes))

    def check_some_are_shaped(self, clusters: Tensor) -> None:
        if self.noise is not None and (clusters == self.noise).all():
            raise ValueError("Every row would be drawn as noise, so there is no cluster to shape.")

    def held_to(self, task: Task, rows: Rows, labels: Labels) -> Self:
        """Whether a labelled row is noise is always as given; its class too, if the task says."""
        all_given, noise = task.settings.membership == "given", labels.noise
        if not all_given and noise is None:
            return self
        keys, clusters = [], []
        for part, wanted in zip(chunks(rows, 1), chunks(labels.codes, 1), strict=True):
            best_two = self.logits(part).topk(min(2, len(self.classes))).indices
            predicted = best_two[:, 0]
            if not all_given and noise is not None:
                topic = torch.where(predicted == noise, best_two[:, -1], predicted)
                wanted = torch.where((wanted == noise) | (wanted == UNKNOWN), wanted, topic)
            changed = (wanted != UNKNOWN) & (wanted != predicted)
            keys.append(override_keys(part[changed.numpy()]))
            clusters.append(wanted[changed])
        overrides = Assignment.overriding(np.concatenate(keys, axis=1), torch.cat(clusters))
        return replace(self, assignment=overrides)


def fit_predictor(nodes: Nodes, labels: Labels, *, given: bool = True) -> Grouping:
    """For the labels of the sample's rows or, if they were found, of its nodes."""
    settings, copies = nodes.task.settings, nodes.copies if given else torch.arange(len(nodes))
    examples = nodes.features, nodes.usual_graph, copies, labels.codes
    classifier: RadialNetwork | ColumnClassifier
    with nodes.task.seeded():
        classifier, holdout = fit_classifier(
            *examples, settings.effort, settings.device, given=given
        )
        if given and (winner := challenge(nodes.preparation, nodes.sample, *examples, holdout)):
            classifier, holdout = winner
    judged = holdout if given else None
    return Grouping(
        labels.classes, labels.noise, nodes.preparation, classifier, NO_OVERRIDES, judged
    )


def fit_grouping(nodes: Nodes, found: Labels | None) -> tuple[Grouping, Tensor]:
    """For the task's labels, or for those that were `found` for the nodes. And each node's cluster.

    From here on rows go by their predicted class, so no wrong label can shape the picture.
    """
    task, labels = nodes.task, found or nodes.labels
    assert labels is not None
    grouping = fit_predictor(nodes, labels, given=not found)
    if task.labels is None:
        grouping = grouping.held_to(
            task, nodes.sample, replace(labels, codes=labels.codes[nodes.copies])
        )
    else:
        grouping = grouping.held_to(task, task.rows, task.labels)
    logits = grouping.logits(nodes.distinct_rows, nodes.features, task.settings.device)
    clusters = grouping.assignment(nodes.distinct_rows, logits)
    grouping.check_some_are_shaped(clusters)
    return grouping.restricted(clusters.unique()), clusters
