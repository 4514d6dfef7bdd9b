"""The default method: lay the rows out, learn that map, and carry each cluster onto its shape."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from sharp.clusters.joins import connectivity, separate_parts
from sharp.clusters.pseudo import pseudo_labels
from sharp.hardware import converted, single_precision_pays
from sharp.inputs.hashing import distinct_rows
from sharp.inputs.labels import UNKNOWN, Labels
from sharp.inputs.preparation import Preparation
from sharp.inputs.rows import Rows, chunks
from sharp.inputs.sampling import fitting_sample, stratified_sample
from sharp.layout.flow import lay_out, normalized, refine
from sharp.layout.graph import blended_graph, plain_graph
from sharp.layout.neighbours import class_means, neighbour_graph
from sharp.methods.encoder import LayoutEncoder
from sharp.methods.exceptions import NO_EXCEPTIONS, Exceptions, differing
from sharp.methods.precision import tried_in_single
from sharp.methods.projection import PROBES, Fit, Projection, encode_all, usual_novelty
from sharp.methods.task import Task
from sharp.networks.classifier import fit_classifier, restricted
from sharp.networks.landmarks import landmarks_of
from sharp.networks.locator import Locator, fit_locator
from sharp.networks.radial import RadialNetwork
from sharp.settings import Settings
from sharp.shaping.inverse import fit_anchors
from sharp.shaping.sketch import members, sketch_of

COMPONENTS = 80
START_COLUMNS = 16
PROTOTYPES = 2500
GIVEN_BLEND = 0.5
FOUND_BLEND = 0.15
"""Clusters that were found in the layout already sit apart in it, and need less pull."""


def fit(task: Task) -> Fit:
    rows, settings, earlier = task.rows, task.settings, task.earlier
    sample, labels, chosen = fitting_sample(rows, task.labels, settings.max_rows)
    preparation = task.preparation(sample, COMPONENTS)
    # Copies of a row would fill its neighbourhood, and so cut it off from the rest.
    sample, copies = distinct_rows(sample)
    features = preparation.features(sample, settings.device)
    chosen = chosen.new_empty(len(features)).scatter_(0, copies, chosen)
    graph, layout = _plain_layout(task, preparation, features, chosen)

    given = labels is not None
    if labels is None:
        # A given plot decides which rows are together, whatever batches the features show.
        edges = graph if task.layout is None else neighbour_graph(layout, settings.n_neighbors)
        labels = pseudo_labels(features, settings, normalized(layout), edges)
        labels = earlier.renamed(labels, sample) if earlier else labels
        copies = torch.arange(len(features))
    spaces = task.choice.assign(labels.classes.tolist())
    classifier, holdout = fit_classifier(
        features,
        copies,
        labels.codes,
        settings.effort,
        settings.device,
        given=given,
        neighbours=graph,
    )
    labelled = (sample, labels) if task.labels is None else (rows, task.labels)
    exceptions = _exceptions(*labelled, preparation, classifier, settings)
    # From here on rows go by their predicted class, so no wrong label can shape the picture.
    moved = features.to(settings.device)
    clusters = exceptions(sample, converted(classifier, moved)(moved).argmax(1).cpu())
    present = clusters.unique()
    pulls = graph
    if task.graph is None and task.layout is None:
        usual = GIVEN_BLEND if given else FOUND_BLEND
        blend = usual if settings.class_blend == "auto" else settings.class_blend
        pulls, layout = _blended_layout(layout, graph, features, clusters, blend, settings)
    if earlier:
        layout = earlier.layout(sample, clusters, labels.classes, layout, pulls, settings)
    else:
        layout = normalized(layout)
    locators = _locators(task, features, clusters, layout)
    encoder = LayoutEncoder(
        preparation,
        restricted(classifier, present),
        exceptions.within(present),
        locators,
        landmarks_of(locators, clusters),
    )
    encoder = replace(encoder, usual_distance=usual_novelty(encoder, sample))
    if rows.dtype == np.float32 and single_precision_pays():
        encoder = tried_in_single(encoder, sample[stratified_sample(clusters, PROBES).numpy()])

    if sample is rows and encoder.rounding is None:
        placed = [clusters, encoder.locate(features, clusters)]
    else:
        placed = encode_all(encoder, rows, settings.device, settings.progress)
    plain = _unshaped(encoder, labels.noise, features, graph, chosen, *placed)
    kept = earlier.shapes(labels.classes, plain.sketch, spaces) if earlier else None
    projection = plain.reshaped(spaces, settings, task.seed, kept)
    if projection.encoder is not encoder:  # these shapes need float64 after all
        placed = encode_all(projection.encoder, rows, settings.device, settings.progress)
    joins = connectivity(features, graph, clusters, len(labels.classes))
    return Fit(projection, labels.classes, placed[0], placed[1], holdout, joins)


def _unshaped(
    encoder: LayoutEncoder,
    noise: int | None,
    features: Tensor,
    graph: Tensor,
    chosen: Tensor,
    clusters: Tensor,
    positions: Tensor,
) -> Projection:
    """`clusters` and `positions` are those of all rows; `features` and `graph` of the `chosen`."""
    anchors = fit_anchors(clusters[chosen], positions[chosen], features)
    parts = separate_parts(features, graph, clusters[chosen], positions[chosen])
    parts = {cluster: own for cluster, own in parts.items() if cluster != noise}
    shaped = clusters != (UNKNOWN if noise is None else noise)
    sketch = sketch_of(clusters[shaped], positions[shaped])
    return Projection(encoder, sketch, anchors, None, {}, noise, parts)


def _exceptions(
    rows: Rows,
    labels: Labels,
    preparation: Preparation,
    classifier: RadialNetwork,
    settings: Settings,
) -> Exceptions:
    all_given = settings.membership == "given"
    if not all_given and labels.noise is None:
        return NO_EXCEPTIONS
    logits = (classifier(preparation.features(part)) for part in chunks(rows, 1))
    return differing(rows, logits, labels, all_given=all_given)


def _locators(task: Task, features: Tensor, clusters: Tensor, layout: Tensor) -> dict[int, Locator]:
    settings, exact = task.settings, task.earlier is not None or task.layout is not None
    crowd = max(task.rows.shape[0] / settings.max_rows, 1)
    count = math.ceil(PROTOTYPES * min(settings.effort, 4) ** 0.5)
    return {
        cluster: fit_locator(features[own], layout[own], count, crowd, exact=exact)
        for cluster, own in settings.progress.track(members(clusters).items(), "Learning the map")
    }


def _plain_layout(
    task: Task, preparation: Preparation, features: Tensor, chosen: Tensor
) -> tuple[Tensor, Tensor]:
    """The neighbour graph and the layout of the chosen rows, before any label acts."""
    settings, graph, layout = task.settings, task.graph, task.layout
    dims, effort = task.choice.layout_dims, settings.effort
    progress, device = settings.progress, settings.device
    if layout is None and graph is not None:
        # All rows are laid out, since a sample would lose most of the edges.
        leading = [preparation.features(part)[:, :START_COLUMNS] for part in chunks(task.rows)]
        layout = lay_out(torch.cat(leading), graph, dims, effort, progress, device)
        layout = refine(layout, graph, effort, progress, device)
    if graph is None:
        graph = plain_graph(features, settings.n_neighbors, device)
    if layout is None:
        return graph, lay_out(features, graph, dims, effort, progress, device)
    if len(chosen) < len(graph):
        graph = neighbour_graph(layout[chosen], settings.n_neighbors, settings.device)
    return graph, layout[chosen]


def _blended_layout(
    layout: Tensor,
    graph: Tensor,
    features: Tensor,
    clusters: Tensor,
    blend: float,
    settings: Settings,
) -> tuple[Tensor, Tensor]:
    graph = blended_graph(features, graph, clusters, blend, settings.device)
    layout = refine(layout, graph, settings.effort, settings.progress, settings.device)
    # At 1 a class's rows are all the same input, and only the solver's noise would spread them.
    return graph, class_means(layout, clusters)[clusters] if blend == 1 else layout
