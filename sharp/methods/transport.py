"""The default method: lay the rows out, learn that map, and carry each cluster onto its shape."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.clusters.pseudo import pseudo_labels
from sharp.inputs.hashing import distinct_rows
from sharp.inputs.preparation import Preparation
from sharp.inputs.rows import Rows, chunks
from sharp.inputs.sampling import fitting_sample
from sharp.layout.flow import lay_out, normalized, refine
from sharp.layout.neighbours import blended, class_means, neighbour_graph
from sharp.methods.projection import Fit, Projection, encode_all, usual_novelty
from sharp.methods.task import Task
from sharp.networks.classifier import fit_classifier, restricted
from sharp.networks.radial import RadialNetwork, fit_regression
from sharp.settings import Settings
from sharp.shaping.inverse import fit_anchors
from sharp.shaping.sketch import members, sketch_of

COMPONENTS = 80
START_COLUMNS = 16
LOCATOR_BUMPS = 2500
GIVEN_BLEND = 0.5
FOUND_BLEND = 0.15
"""Clusters that were found in the layout already sit apart in it, and need less pull."""


@dataclass(frozen=True)
class LayoutEncoder:
    """A classifier picks the cluster, and that cluster's own network gives the position.

    One network for all would put doubtful rows in the void between two clusters.
    """

    preparation: Preparation
    classifier: RadialNetwork
    locators: dict[int, RadialNetwork]
    usual_distance: float

    def encode(self, rows: Rows) -> tuple[Tensor, Tensor]:
        features = self.preparation.features(rows)
        clusters = self.classifier(features).argmax(1)
        return clusters, self.locate(features, clusters)

    def locate(self, features: Tensor, clusters: Tensor) -> Tensor:
        groups = members(clusters)
        found = torch.cat([self.locators[c](features[rows]) for c, rows in groups.items()])
        return found[torch.cat(list(groups.values())).argsort()]

    def logits(self, rows: Rows) -> Tensor:
        return self.classifier(self.preparation.features(rows))

    def novelty(self, rows: Rows) -> Tensor:
        within = self.classifier.bumps.distances(self.preparation.features(rows))
        return torch.hypot(within, self.preparation.residuals(rows)) / self.usual_distance

    def decode(self, codes: Tensor) -> NDArray[np.float64]:
        return self.preparation.restore(codes)


def fit(task: Task) -> Fit:
    rows, settings = task.rows, task.settings
    sample, labels, chosen = fitting_sample(rows, task.labels, settings.max_rows)
    preparation = task.preparation(sample, COMPONENTS)
    # Copies of a row would fill its neighbourhood, and so cut it off from the rest.
    sample, copies = distinct_rows(sample)
    features = preparation.features(sample)

    chosen = chosen.new_empty(len(features)).scatter_(0, copies, chosen)
    graph, layout = _plain_layout(task, preparation, features, chosen)
    given = labels is not None
    if labels is None:
        labels = pseudo_labels(features, settings, normalized(layout), graph)
        copies = torch.arange(len(features))
    spaces = task.choice.assign(labels.classes.tolist())
    classifier, accuracy = fit_classifier(
        features, copies, labels.codes, settings.effort, given=given
    )
    # From here on rows go by their predicted class, so no wrong label can shape the picture.
    clusters = classifier(features).argmax(1)
    if task.graph is None and task.layout is None:
        usual = GIVEN_BLEND if given else FOUND_BLEND
        blend = usual if settings.class_blend == "auto" else settings.class_blend
        layout = _blended_layout(layout, features, clusters, blend, settings)
    layout = normalized(layout)
    bumps = math.ceil(LOCATOR_BUMPS * min(settings.effort, 4) ** 0.5)
    locators = {
        cluster: fit_regression(features[own], layout[own], bumps)
        for cluster, own in settings.progress.track(members(clusters).items(), "Learning the map")
    }
    encoder = LayoutEncoder(preparation, restricted(classifier, clusters.unique()), locators, 1.0)
    encoder = replace(encoder, usual_distance=usual_novelty(encoder, sample))

    positions = encoder.locate(features, clusters)
    anchors = fit_anchors(clusters, positions, features)
    if sample is not rows:
        clusters, positions = encode_all(encoder, rows, settings.progress)
    plain = Projection(encoder, sketch_of(clusters, positions), anchors, None, {})
    projection = plain.reshaped(spaces, settings, task.seed)
    return Fit(projection, labels.classes, clusters, positions, accuracy if given else None)


def _plain_layout(
    task: Task, preparation: Preparation, features: Tensor, chosen: Tensor
) -> tuple[Tensor, Tensor]:
    """The neighbour graph and the layout of the chosen rows, before any label acts."""
    settings, graph, layout = task.settings, task.graph, task.layout
    dims, effort, progress = settings.n_components, settings.effort, settings.progress
    if layout is None and graph is not None:
        # All rows are laid out, since a sample would lose most of the edges.
        leading = [preparation.features(part)[:, :START_COLUMNS] for part in chunks(task.rows)]
        layout = lay_out(torch.cat(leading), graph, dims, effort, progress)
        layout = refine(layout, graph, effort, progress)
    if layout is None:
        graph = neighbour_graph(features, settings.n_neighbors, settings.device)
        return graph, lay_out(features, graph, dims, effort, progress)
    if graph is None or len(chosen) < len(graph):
        graph = neighbour_graph(layout[chosen], settings.n_neighbors, settings.device)
    return graph, layout[chosen]


def _blended_layout(
    layout: Tensor, features: Tensor, clusters: Tensor, blend: float, settings: Settings
) -> Tensor:
    graph = neighbour_graph(
        blended(features, clusters, blend), settings.n_neighbors, settings.device
    )
    layout = refine(layout, graph, settings.effort, settings.progress)
    # At 1 a class's rows are all the same input, and only the solver's noise would spread them.
    return class_means(layout, clusters)[clusters] if blend == 1 else layout
