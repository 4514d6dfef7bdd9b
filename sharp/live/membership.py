"""The cluster that each row is drawn in, as the metric and the data change."""

from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.clusters.matching import inherited
from sharp.data.labels import Labels
from sharp.live.frames import NEW
from sharp.methods.nodes import Nodes, Partition
from sharp.methods.transport.engine import find_clusters
from sharp.methods.transport.grouping import Grouping, fit_grouping
from sharp.model.operators.classification import ABSENT, confidence_in

CLOSE_CALL = 0.25
"""As a share of the lead that a row's cluster usually has. A wider one flickers less, and lags."""
OPINIONS = 4
"""The number of clusters changes over time only if this many searches all say so."""


@dataclass(frozen=True, eq=False)
class Membership:
    """`clusters` are indices into the grouping's classes, for every row."""

    grouping: Grouping
    clusters: Tensor
    confidence: Tensor

    @classmethod
    def of(cls, grouping: Grouping, nodes: Nodes, held: Tensor | None = None) -> Self:
        """A close call goes to the cluster that the row `held`, unless labels overrule it."""
        task = nodes.task
        scores = logits = grouping.logits(task.rows)
        if held is not None and logits.shape[1] > 1 and not task.labels_overrule:
            best, second = logits.topk(2).values.T
            bonus = CLOSE_CALL * (best - second).median() * (held != NEW)
            scores = logits.scatter_add(1, held.clamp(min=0)[:, None], bonus[:, None])
        clusters = grouping.assignment(task.rows, scores)
        # A row is drawn with its node, or else among the nodes of some cluster.
        clusters[nodes.sampled] = clusters[nodes.rows][nodes.copies]
        unled = clusters[nodes.rows].bincount(minlength=logits.shape[1]) == 0
        clusters = torch.where(unled[clusters], (scores + ABSENT * unled).argmax(1), clusters)
        return cls(grouping, clusters, confidence_in(clusters, logits))

    @property
    def labels(self) -> NDArray[Any]:
        return self.grouping.classes[self.clusters.numpy()]

    def partition(self, nodes: Nodes) -> Partition:
        return Partition(nodes, self.clusters[nodes.rows], len(self.grouping.classes))

    def applied_to(self, nodes: Nodes, sources: Tensor) -> Self:
        """For the next frame, whose rows were these `sources`."""
        grouping, task = self.grouping, nodes.task
        if task.labels and task.labels.classes.tolist() == grouping.classes.tolist():
            grouping = grouping.held_to(task, task.rows, task.labels)
        return self.of(grouping, nodes, torch.where(sources == NEW, NEW, self.clusters[sources]))

    def relearned(self, nodes: Nodes, *, tracking: bool) -> Self:
        """As a fit would, but found clusters keep their numbers.

        While `tracking` data over time, doubtful cases stay as they were, so that nothing flickers.
        """
        found = None if nodes.task.labels else self._found(nodes, tracking)
        grouping, held = fit_grouping(nodes, found)[0], None
        if tracking:
            numbers = pd.Index(grouping.classes).get_indexer(self.grouping.classes)
            held = torch.from_numpy(numbers)[self.clusters]
        return self.of(grouping, nodes, held)

    def _found(self, nodes: Nodes, tracking: bool) -> Labels:
        task, classes = nodes.task, self.grouping.classes
        if (task.settings.n_clusters or 0) > len(nodes):  # the weights have merged rows
            fewer = task.settings.model_copy(update={"n_clusters": len(nodes)})
            nodes = Nodes(replace(task, settings=fewer), nodes.preparation)
        for attempt in range(OPINIONS if tracking else 1):
            found = find_clusters(nodes, attempt=attempt)
            if len(found.classes) == len(classes):
                break
        return (
            inherited(found, self.labels[nodes.rows.numpy()])
            if classes.dtype.kind == "i"
            else found
        )


@dataclass(eq=False)
class Regrouping:
    """A membership that is out of date `since` this step. Its successor is worked out only once."""

    since: int
    tracking: bool
    _successor: Membership | None = None

    def of(self, membership: Membership, nodes: Nodes) -> Membership:
        if self._successor is None:
            self._successor = membership.relearned(nodes, tracking=self.tracking)
        return self._successor
