"""The rows that are learned from, as the nodes of the neighbour graph."""

import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.clusters.communities import NEIGHBOURS, Cloud
from sharp.clusters.connectivity import connectivity
from sharp.data.dependence import RELATED_ROWS, are_related
from sharp.data.features import Preparation
from sharp.data.groups import first_rows
from sharp.data.hashing import copy_numbers, row_keys
from sharp.data.labels import Labels
from sharp.data.levels import MixedTable
from sharp.data.rows import Rows
from sharp.data.sampling import fitting_sample
from sharp.hardware import on_device
from sharp.methods.task import Task
from sharp.model.operators.columns import ColumnClassifier
from sharp.neighbors.graph import Graph, blended_graph, graph_width, graph_within, knn_graph

COMPONENTS = 80
"""Of wide data. More keep more of its neighbours, and slow every later stage."""


class Nodes:
    """Sampled rows that the features can't tell apart are one node.

    Copies of a row would fill its neighbourhood, and so cut it off from the rest. Nothing is
    computed until it is asked for.
    """

    def __init__(self, task: Task, preparation: Preparation | None = None) -> None:
        self.task = task
        if preparation is not None:
            self.preparation = preparation

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def sampled(self) -> Tensor:
        """The numbers of the rows in the sample."""
        task = self.task
        return fitting_sample(task.ids, task.labels, task.settings.max_rows, task.seed)

    @property
    def is_sample(self) -> bool:
        return len(self.task.ids) > self.task.settings.max_rows

    @cached_property
    def sample(self) -> Rows:
        return self.task.rows[self.sampled.numpy() if self.is_sample else slice(None)]

    @property
    def labels(self) -> Labels | None:
        """Those of the sample."""
        labels = self.task.labels
        return labels and replace(labels, codes=labels.codes[self.sampled])

    @cached_property
    def preparation(self) -> Preparation:
        return self.preparation_of(self.sample)

    def preparation_of(self, rows: Rows) -> Preparation:
        with self.task.seeded():
            return self.task.preparation(rows, COMPONENTS)

    @property
    def features(self) -> Tensor:
        return self._distinct[0]

    @property
    def keys(self) -> NDArray[np.uint64]:
        """A hash of each node's features."""
        return self._distinct[1]

    @property
    def copies(self) -> Tensor:
        """The node of each row in the sample."""
        return self._distinct[2]

    @cached_property
    def firsts(self) -> Tensor:
        """For each node, a row in the sample that stands for it."""
        return first_rows(self.copies)

    @property
    def rows(self) -> Tensor:
        """The same, by its number among all rows."""
        return self.sampled[self.firsts]

    @property
    def distinct_rows(self) -> Rows:
        """One for each node."""
        return self.sample if len(self) == len(self.copies) else self.sample[self.firsts.numpy()]

    @property
    def graph(self) -> Graph:
        return self._searched.narrowed(graph_width(self.task.settings.n_neighbors))

    @property
    def usual_graph(self) -> Graph:
        return self._searched.narrowed(graph_width(NEIGHBOURS))

    @property
    def usual_neighbours(self) -> Tensor:
        return self._searched.neighbours[:, :NEIGHBOURS]

    @cached_property
    def cloud(self) -> Cloud:
        """What clusters are found in."""
        encoding, some = self.task.encoding, self.sample[:: len(self.sampled) // RELATED_ROWS + 1]
        related = are_related(self.preparation.scaled(some))
        cloud = Cloud(*self._denoised(), self.copies.bincount(), related)
        if encoding is None or not any(coder.labels for coder in encoding.coders.values()):
            return cloud
        table = MixedTable(self.distinct_rows, encoding, self.preparation, self.task.weights)
        return cloud._replace(table=table)

    def _denoised(self) -> tuple[Tensor, Graph]:
        """The features, and their graph.

        Among more columns than rows, noise gives every component about the same variance, and
        the few that are kept tell near rows by chance. Then that floor is taken off.
        """
        features, preparation = self.features, self.preparation
        if preparation.components is None or len(preparation.offset) < len(self):
            return features, self.usual_graph
        if (floor := features.var(0, correction=0))[-1] <= floor.mean() / 2:
            return features, self.usual_graph
        features = features * (1 - floor.min() / floor).sqrt()
        with self.task.seeded():
            return features, knn_graph(features, graph_width(NEIGHBOURS))

    @cached_property
    def _searched(self) -> Graph:
        settings = self.task.settings
        width = graph_width(max(settings.n_neighbors, NEIGHBOURS))
        with self.task.seeded():
            return knn_graph(self.features, width, settings.device)

    @cached_property
    def _distinct(self) -> tuple[Tensor, NDArray[np.uint64], Tensor]:
        features = (
            on_device(self.preparation, self.task.settings.device).features(self.sample).cpu()
        )
        # Rounded, because equal rows can leave a matrix product with different last digits.
        keys, labels = row_keys(features.float().numpy(), 0), self.labels
        if labels and self.task.labels_overrule:
            keys += labels.codes.numpy().astype(np.uint64)  # then a label tells rows apart too
        copies = copy_numbers(keys)
        firsts = first_rows(copies)
        return (
            features[firsts] if len(firsts) < len(copies) else features,
            keys[firsts.numpy()],
            copies,
        )


class Partition:
    """The nodes in their clusters, and the graphs that follow from that."""

    def __init__(self, nodes: Nodes, clusters: Tensor, n_classes: int) -> None:
        self.nodes, self.clusters, self.n_classes = nodes, clusters, n_classes

    def under(self, task: Task) -> Partition:
        """For a task that differs only in options on which no neighbour depends."""
        partition, nodes = copy.copy(self), copy.copy(self.nodes)
        partition.nodes, nodes.task = nodes, task
        return partition

    def shelved(self) -> Partition:
        """Without the features and the graph, which are large and can be worked out again."""
        nodes = Nodes(self.nodes.task, self.nodes.preparation)
        shelved = Partition(nodes, self.clusters, self.n_classes)
        shelved.neighbours_within = self.neighbours_within
        return shelved

    @cached_property
    def neighbours_within(self) -> Tensor:
        """Those of `within`, in less memory."""
        return self.within.neighbours.int()

    @cached_property
    def within(self) -> Graph:
        """Each node's neighbours in its own cluster."""
        nodes = self.nodes
        with nodes.task.seeded():
            return graph_within(nodes.graph, nodes.features, self.clusters)

    def blended(self, blend: float) -> Graph:
        graph, features = self.nodes.graph, self.nodes.features
        return blended_graph(graph, self.within, features, self.clusters, blend) if blend else graph

    def counts(self) -> Tensor:
        """An estimate of each class's rows. A sample holds more than its share of a rare label."""
        nodes, labels = self.nodes, self.nodes.task.labels
        codes = (
            torch.zeros(len(nodes.task.ids), dtype=torch.long)
            if labels is None
            else labels.codes + 1
        )
        sampled = codes[nodes.sampled]
        stands_for = codes.bincount()[sampled].double() / sampled.bincount()[sampled]
        return self.clusters[nodes.copies].bincount(stands_for, self.n_classes)

    def connectivity(self, neighbours: Tensor | None = None, classifier: object = None) -> Tensor:
        """By X's own neighbours, unless others are given.

        A classifier that has picked out columns may know of a gap that the features hide.
        """
        nodes, telling = self.nodes, None
        neighbours = nodes.usual_neighbours if neighbours is None else neighbours
        if isinstance(classifier, ColumnClassifier):
            telling = classifier.telling_columns(nodes.distinct_rows)
        with nodes.task.seeded():
            return connectivity(nodes.features, neighbours, self.clusters, self.n_classes, telling)
