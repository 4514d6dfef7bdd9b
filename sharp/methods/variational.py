"""The published method: each row is drawn at random from a shape whose parameters it sets."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from sharp.clusters.joins import connectivity
from sharp.clusters.pseudo import pseudo_labels
from sharp.inputs.hashing import distinct_rows, units
from sharp.inputs.labels import UNKNOWN, Labels
from sharp.inputs.preparation import Preparation
from sharp.inputs.rows import Rows
from sharp.inputs.sampling import fitting_sample, stratified_sample
from sharp.layout.neighbours import neighbour_graph
from sharp.methods.latent import LatentEncoder, UnitRange
from sharp.methods.projection import Fit, Projection, encode_all, usual_novelty
from sharp.methods.task import Task
from sharp.networks.autoencoder import Autoencoder
from sharp.networks.holdout import tally
from sharp.settings import Settings
from sharp.shapes.parameters import ParameterSpace
from sharp.shaping.inverse import fit_anchors
from sharp.shaping.sketch import sketch_of
from sharp.trainer import Trainer

EPOCHS = 20
BATCH = 64
RATE = 1e-3
MIN_STEPS = 1200
"""Twenty epochs of a small table are too few steps to learn anything."""
MAX_STEPS = 4000
UNREDUCED_CELLS = 2**26
COMPONENTS = 256
GRAPH_COMPONENTS = 50
HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 500
STRIKES = 3
MAX_FLATTERY = 0.15
"""Training stops once its accuracy leads the held-out one by this, `STRIKES` times running."""


def fit(task: Task) -> Fit:
    rows, settings, seed = task.rows, task.settings, task.seed
    _refuse_guidance(task, task.labels)
    sample, labels, _ = fitting_sample(rows, task.labels, settings.max_rows)
    small = math.prod(sample.shape) <= UNREDUCED_CELLS
    preparation = task.preparation(sample, None if small else COMPONENTS)
    features = preparation.features(sample)
    inputs = _unit_range(preparation, features)

    given = labels is not None
    distinct, copies = distinct_rows(sample)
    if labels is None:
        found = pseudo_labels(preparation.features(distinct), settings)
        labels = Labels(found.classes, found.codes[copies])
        _refuse_guidance(task, found)
    by_class = task.choice.assign(labels.classes.tolist())
    spaces = list(dict.fromkeys(by_class))
    routes = torch.tensor([spaces.index(space) for space in by_class])
    network = Autoencoder.untrained(features.shape[1], spaces, routes)
    held_out = (
        _held_out(labels.codes, copies) if given else torch.zeros(len(features), dtype=torch.bool)
    )
    _train(network, spaces, inputs(features).float(), labels.codes, held_out, settings)

    shapes, everyone = [space.shape for space in spaces], torch.ones_like(routes, dtype=torch.bool)
    encoder = LatentEncoder(
        inputs, network, shapes, settings.n_components, settings.shape_strength, seed, everyone, 1.0
    )
    described = encoder.cluster_shapes(sample)
    present = torch.tensor([cluster in described for cluster in range(len(routes))])
    encoder = replace(encoder, present=present, usual_error=usual_novelty(encoder, sample))

    clusters, positions = encode_all(encoder, sample, settings.device, settings.progress)
    judged = held_out if held_out.any() else labels.codes != UNKNOWN
    holdout = tally(labels.codes[judged], clusters[judged], len(routes))
    joins = _connectivity(task, distinct, clusters, copies, len(routes))
    anchors = fit_anchors(clusters, positions, positions)
    if sample is not rows:
        clusters, positions = encode_all(encoder, rows, settings.device, settings.progress)
    projection = Projection(encoder, sketch_of(clusters, positions), anchors, None, described)
    return Fit(projection, labels.classes, clusters, positions, holdout, joins)


def _refuse_guidance(task: Task, labels: Labels | None) -> None:
    asked = {
        "A given graph": task.graph is not None,
        "A given layout": task.layout is not None,
        "init": task.earlier is not None,
        "membership='given'": task.settings.membership == "given",
        "Keeping noise rows out of the shapes": labels is not None and labels.noise is not None,
    }
    for name in filter(asked.get, asked):
        raise ValueError(f"{name} needs method='transport'.")


def _connectivity(
    task: Task, distinct: Rows, clusters: Tensor, copies: Tensor, count: int
) -> Tensor:
    features = task.preparation(distinct, GRAPH_COMPONENTS).features(distinct)
    graph = neighbour_graph(features, task.settings.n_neighbors, task.settings.device)
    clusters = clusters.new_empty(len(features)).scatter_(0, copies, clusters)
    return connectivity(features, graph, clusters, count)


def _unit_range(preparation: Preparation, features: Tensor) -> UnitRange:
    ordinary = preparation.cosine | (features.norm(dim=1) <= preparation.radius)
    low, high = features[ordinary].aminmax(dim=0)
    return UnitRange(preparation, low, float((high - low).max()) or 1.0)


def _held_out(codes: Tensor, copies: Tensor) -> Tensor:
    """A random share of the labelled rows, with their copies, but never a whole class."""
    known = (codes != UNKNOWN).nonzero()[:, 0]
    unit = units(copies[known])
    strata = unit.new_zeros(int(unit.max()) + 1).scatter_reduce_(0, unit, codes[known], "amax")
    count = min(math.ceil(HELD_OUT_SHARE * len(strata)), MAX_HELD_OUT)
    trained = stratified_sample(strata, max(len(strata) - count, int(codes.max()) + 1))
    held = torch.zeros_like(codes, dtype=torch.bool)
    held[known] = ~torch.isin(unit, trained)
    return held


def _train(
    network: Autoencoder,
    spaces: list[ParameterSpace],
    inputs: Tensor,
    codes: Tensor,
    held_out: Tensor,
    settings: Settings,
) -> None:
    trained, unseen = (~held_out).nonzero()[:, 0], held_out.nonzero()[:, 0]
    seen = trained[codes[trained] != UNKNOWN]
    seen = seen[torch.randperm(len(seen))[:MAX_HELD_OUT]]
    inputs, codes = inputs.to(settings.device), codes.to(settings.device)
    for part in network.parts():
        part.move(settings.device)

    def accuracy(rows: Tensor) -> float:
        return float((network.guess(spaces, inputs[rows]) == codes[rows]).float().mean())

    trainer = Trainer([each for part in network.parts() for each in part.tensors()], lambda _: RATE)
    strikes = 0
    steps = math.ceil(len(trained) / BATCH)
    epochs = min(max(EPOCHS, MIN_STEPS / steps), MAX_STEPS / steps) * settings.effort
    for _ in settings.progress.track(range(math.ceil(epochs)), "Training"):
        batches = trained[torch.randperm(len(trained))].to(settings.device).split(BATCH)
        trainer.run(lambda rows: network.loss(spaces, inputs[rows], codes[rows]), batches)
        # The second term allows for chance in a small held-out set.
        if len(unseen) and accuracy(seen) - accuracy(unseen) > MAX_FLATTERY + len(unseen) ** -0.5:
            strikes += 1
        else:
            strikes = 0
        if strikes == STRIKES:
            break
    for part in network.parts():
        part.move(torch.device("cpu"))
