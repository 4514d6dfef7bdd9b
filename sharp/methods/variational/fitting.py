"""Training the autoencoder, and compiling it."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from sharp.clusters.holdout import tally
from sharp.clusters.pseudo_labels import pseudo_labels
from sharp.data.features import Preparation
from sharp.data.hashing import units
from sharp.data.labels import UNKNOWN, Labels
from sharp.data.sampling import stratified_sample
from sharp.methods.nodes import Nodes, Partition
from sharp.methods.novelty import fit_novelty
from sharp.methods.prototypes import mixing_matrix
from sharp.methods.reshaping import anchor_seeds
from sharp.methods.task import Fit, Task
from sharp.methods.transport.engine import find_clusters
from sharp.methods.transport.grouping import fit_predictor
from sharp.methods.variational.autoencoder import Autoencoder
from sharp.methods.variational.outlines import cluster_shapes
from sharp.model.model import Model, Skeleton
from sharp.model.operators.classification import NO_OVERRIDES
from sharp.model.operators.finishing import Blend
from sharp.model.operators.inverse import Restoration
from sharp.model.operators.marks import Parts
from sharp.model.operators.variational import VariationalDecoder, VariationalEncoder, in_unit_range
from sharp.model.program import Step
from sharp.randomness import permutation
from sharp.settings import Settings
from sharp.shapes.parameters import ParameterSpace
from sharp.trainer import Trainer

EPOCHS = 20
BATCH = 64
RATE = 1e-3
"""These three are the paper's."""
STEPS = (1200, 4000)
"""Twenty epochs of a small table are too few steps to learn from, and of a large one too slow."""
UNREDUCED_CELLS = 2**26
COMPONENTS = 256
"""Only a table of more cells is reduced, since the paper reconstructs every column."""
MAX_HELD_OUT = 500
"""A tenth of the labelled rows, up to this many, judge the training and take no part in it."""
MAX_ERROR = 0.2
"""A lower one would keep hard data sets further from the published method."""
MAX_GAP = 0.15
"""Training stops once its accuracy leads the held-out one by this, three times running."""


def fit(task: Task) -> Fit:
    nodes, settings = Nodes(task), task.settings
    _refuse_guidance(task, task.labels)
    sample = nodes.sample
    preparation = task.preparation(
        sample, COMPONENTS if math.prod(sample.shape) > UNREDUCED_CELLS else None
    )
    features, residuals = preparation(sample)
    labels = nodes.labels or _found(nodes, features)
    by_class = task.choice.assign(labels.classes.tolist())
    spaces = list(dict.fromkeys(by_class))
    routes = torch.tensor([spaces.index(space) for space in by_class])
    network = Autoencoder.untrained(features.shape[1], spaces, routes)
    held_out = torch.zeros(len(features), dtype=torch.bool)
    if task.labels:
        held_out = _held_out(labels.codes, nodes.copies)
    low, span = _range(preparation, features)
    _train(
        network,
        spaces,
        in_unit_range(features, low, span).float(),
        _learnable(nodes, labels, held_out) if task.labels else labels.codes,
        held_out,
        settings,
    )

    encoder = VariationalEncoder(
        network.trunk,
        network.heads,
        network.router,
        VariationalDecoder(network.decoder, low, span),
        routes,
        [space.shape for space in spaces],
        settings.n_components,
        settings.shape_strength,
        task.seed,
        torch.ones_like(routes, dtype=torch.bool),
        1.0,
    )
    points, logits, _ = encoder(sample, features, residuals)
    clusters = logits.argmax(1)
    encoder = replace(encoder, present=clusters.bincount(minlength=len(routes)) > 0)
    partition = Partition(nodes, clusters[nodes.firsts], len(routes))
    layout = points[nodes.firsts]
    seeds = anchor_seeds(partition.clusters, layout, torch.empty(len(layout), 0, dtype=torch.long))
    model = Model(
        *_programs(preparation, encoder, partition),
        cluster_shapes(encoder, features, points, clusters),
        Skeleton(partition.clusters, layout, partition.counts(), given="layout"),
        replace(seeds, inputs=seeds.codes),
    )
    judged = held_out if held_out.any() else labels.codes != UNKNOWN
    holdout = tally(labels.codes[judged], clusters[judged], len(routes))
    return Fit(model, labels.classes, holdout, partition.connectivity())


def _programs(
    preparation: Preparation, encoder: VariationalEncoder, partition: Partition
) -> tuple[list[Step], list[Step]]:
    novelty = fit_novelty(partition, mixing_matrix(partition))
    forward = [
        Step.of(preparation, "rows", "features residuals"),
        Step.of(encoder, "rows features residuals", "layout logits errors"),
        Step.of(partition.nodes.preparation, "rows", "reduced reduced_residuals"),
        Step.of(novelty, "reduced reduced_residuals", "novelty"),
        Step.of(NO_OVERRIDES, "rows logits", "clusters"),
        Step.of(Blend(0.0), "layout layout", "points"),
        Step.of(Parts({}, {}), "clusters layout", "parts"),
    ]
    inverse = [
        Step.of(Blend(0.0), "points points", "layout"),
        Step.of(encoder.decoder, "layout", "features"),
        Step.of(Restoration(preparation), "features", "rows"),
    ]
    return forward, inverse


def _found(nodes: Nodes, features: Tensor) -> Labels:
    """As in the paper, a clusterer gets the rows' own features."""
    settings = nodes.task.settings
    if settings.clusterer == "auto" and settings.n_clusters is None:
        found = find_clusters(nodes)
    else:
        found = pseudo_labels(nodes.cloud._replace(features=features[nodes.firsts]), settings)
    _refuse_guidance(nodes.task, found)
    return Labels(found.classes, found.codes[nodes.copies])


def _learnable(nodes: Nodes, labels: Labels, held_out: Tensor) -> Tensor:
    """The labels or, where the network could only memorise many of them, the predicted classes."""
    codes = labels.codes
    grouping = fit_predictor(nodes, replace(labels, codes=codes.where(~held_out, UNKNOWN)))
    if grouping.holdout is None or grouping.holdout.accuracy >= 1 - MAX_ERROR:
        return codes
    predicted = grouping.logits(nodes.distinct_rows, nodes.features).argmax(1)[nodes.copies]
    return predicted.where(codes != UNKNOWN, UNKNOWN)


def _refuse_guidance(task: Task, labels: Labels | None) -> None:
    asked = {
        "A given graph": task.graph is not None,
        "A given layout": task.layout is not None,
        "membership='given'": task.settings.membership == "given",
        "Keeping noise rows out of the shapes": labels is not None and labels.noise is not None,
    }
    for name in filter(asked.get, asked):
        raise ValueError(f"{name} needs method='transport'.")


def _range(preparation: Preparation, features: Tensor) -> tuple[Tensor, float]:
    ordinary = preparation.cosine | (features.norm(dim=1) <= preparation.radius)
    low, high = features[ordinary].aminmax(dim=0)
    return low, float((high - low).max()) or 1.0


def _held_out(codes: Tensor, copies: Tensor) -> Tensor:
    """A random share of the labelled rows, with their copies, but never a whole class."""
    known = (codes != UNKNOWN).nonzero()[:, 0]
    unit = units(copies[known])
    strata = unit.new_zeros(int(unit.max()) + 1).scatter_reduce_(0, unit, codes[known], "amax")
    count = min(math.ceil(len(strata) / 10), MAX_HELD_OUT)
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
    seen = seen[permutation(len(seen))[:MAX_HELD_OUT]]
    inputs, codes = inputs.to(settings.device), codes.to(settings.device)
    for part in network.parts():
        part.move(settings.device)

    def accuracy(rows: Tensor) -> float:
        return float((network.guess(spaces, inputs[rows]) == codes[rows]).float().mean())

    trainer = Trainer([each for part in network.parts() for each in part.tensors()], lambda _: RATE)
    strikes = 0
    steps = math.ceil(len(trained) / BATCH)
    epochs = min(max(EPOCHS, STEPS[0] / steps), STEPS[1] / steps) * settings.effort
    for _ in settings.progress.track(range(math.ceil(epochs)), "Training"):
        batches = trained[permutation(len(trained))].to(settings.device).split(BATCH)
        trainer.run(lambda rows: network.loss(spaces, inputs[rows], codes[rows]), batches)
        # The second term allows for chance in a small held-out set.
        if len(unseen) and accuracy(seen) - accuracy(unseen) > MAX_GAP + len(unseen) ** -0.5:
            strikes += 1
        else:
            strikes = 0
        if strikes == 3:
            break
    for part in network.parts():
        part.move(torch.device("cpu"))
