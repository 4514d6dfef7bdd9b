"""A classifier that doesn't memorise its labels.

It is a ridge regression on class indicators. That has an exact formula for each row's prediction
had the row been left out, so the fit is judged on unseen rows without giving any up.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from sharp.clusters.basis import place_basis
from sharp.clusters.design import Design
from sharp.clusters.holdout import Holdout
from sharp.clusters.honesty import MAX_GAP, calibrated_sharpness, corrections, memorised
from sharp.clusters.ridge import normal_equations
from sharp.clusters.selection import CHOOSING_ROWS, Candidate, Examples, best_candidate
from sharp.data.groups import first_rows
from sharp.data.hashing import units
from sharp.data.labels import UNKNOWN
from sharp.data.sampling import CLASS_FLOOR, stratified_sample
from sharp.hardware import CPU, on_device, single_precision_pays
from sharp.model.operators.classification import RadialBasis, RadialNetwork
from sharp.neighbors.graph import Graph
from sharp.randomness import permutation


class _Budget(NamedTuple):
    """
    Attributes:
        functions: Times the root of the row count. They cost time in every later prediction.
        ample_rows: More rows than this get no more functions.
        judged_rows: More judge the accuracy better, and take longer.
        ridges: Those to choose from.
    """

    functions: int
    ample_rows: int
    judged_rows: int
    ridges: tuple[float, ...]


GIVEN = _Budget(12, 14_000, 3000, (3e-4, 1e-2, 0.3, 10.0, 300.0))
FOUND = _Budget(8, 8000, CHOOSING_ROWS, GIVEN.ridges[:1])
"""Clusters that were found in the features have simpler borders, and no accuracy to report."""
AMPLE_FEATURES = 75
"""Fewer features have simpler borders, for which down to half as many rows are ample."""
PER_CLASS = 1.25
"""The fewest functions for each class. With under one, some classes could hardly be predicted."""
FEW_FUNCTIONS = 500
"""So many cost little, and are enough for classes that lie well apart."""
MAX_FUNCTIONS = 4096
"""At any effort. The Gram matrix grows with their square."""
APART = 0.002
"""Classes lie well apart if under this share of rows have their nearest row in another."""
MOSTLY_LABELLED = 0.8
"""From this share up, the unlabelled rows add too little to be worth the smoothing's time."""
SMOOTHED_EDGES = 10_000
"""The roughness is estimated from so many. More are steadier, and take longer."""


def fit_classifier(
    features: Tensor,
    graph: Graph,
    copies: Tensor,
    codes: Tensor,
    effort: float,
    device: torch.device = CPU,
    *,
    given: bool,
) -> tuple[RadialNetwork, Holdout]:
    """A network whose outputs are class logits, and how it does on left-out rows.

    Row i has the features `features[copies[i]]` and the class `codes[i]`. Labels that were `given`
    may be noise, and must not be memorised. Clusters found in these features need no such guard.
    """
    strata = codes.new_full((len(features),), UNKNOWN).scatter_reduce_(0, copies, codes, "amax")
    n_classes = int(codes.max()) + 1
    count = _function_count(features, n_classes, GIVEN if given else FOUND, effort)

    def fit(count: int) -> tuple[RadialNetwork, Holdout]:
        basis = place_basis(features, graph, stratified_sample(strata, count), device)
        if n_classes > 1:
            return _fit(basis, features, graph, copies, codes, device, given)
        constant = RadialNetwork(
            basis, features.new_zeros(len(basis.widths), 1), features.new_zeros(1)
        )
        return constant, Holdout.of(1.0, features.new_ones(1, 1))

    few_could_do = count > 2 * FEW_FUNCTIONS and 4 * n_classes <= FEW_FUNCTIONS
    apart = (strata[graph.neighbours[:, 0]] != strata).double().mean() < APART
    if few_could_do and apart and (codes != UNKNOWN).all():
        network, holdout = fit(FEW_FUNCTIONS)
        mistakes = (holdout.recall < 1).any()
        if not mistakes and torch.equal(network(features).argmax(1)[copies], codes):
            return network, holdout
    return fit(count)


def _function_count(features: Tensor, n_classes: int, budget: _Budget, effort: float) -> int:
    ample = budget.ample_rows * min((1 + features.shape[1] / AMPLE_FEATURES) / 2, 1)
    root = math.sqrt(min(len(features), ample) * effort)
    cheap = min(GIVEN.functions * root, FEW_FUNCTIONS)
    return min(math.ceil(max(budget.functions * root, cheap, PER_CLASS * n_classes)), MAX_FUNCTIONS)


def _fit(
    basis: RadialBasis,
    features: Tensor,
    graph: Graph,
    copies: Tensor,
    codes: Tensor,
    device: torch.device,
    given: bool,
) -> tuple[RadialNetwork, Holdout]:
    activations, budget = _activations(basis, features, device), GIVEN if given else FOUND
    known, roughness = (codes != UNKNOWN).nonzero()[:, 0], None
    if len(known) < MOSTLY_LABELLED * len(codes):
        roughness = _roughness(activations, graph.neighbours[:, :5].to(device))
    if not given:  # there is no label to stay true to, so ample rows are enough
        known = stratified_sample(codes, budget.ample_rows)
    unit = units(copies[known])
    nodes = copies[known][first_rows(unit)]
    examples = Examples.of(Design(activations, nodes.to(device)), unit, codes[known])
    judged = permutation(len(nodes))[: budget.judged_rows]
    allowed = MAX_GAP * len(codes) / len(known) if given else 1.0
    best = best_candidate(examples, judged, budget.ridges, roughness, allowed)

    holdout = Holdout.of(best.accuracy, _confusion(best, examples))
    sharpness = calibrated_sharpness(best.left_out, examples.targets[judged])
    scale = sharpness * examples.lift.double()
    network = RadialNetwork(basis, scale * best.ridge.weights, scale * examples.prior)
    if best.gap <= allowed:
        return network, holdout
    # With few rows to a class even the best ridge memorises them, and a stronger one would only
    # predict the largest class.
    if len(judged) < len(nodes):
        best = Candidate(best.ridge, examples, judged := torch.arange(len(nodes)))
    worst = memorised(examples.targets.argmax(1)[judged], best.fitted, best.left_out, allowed)
    changes = sharpness * (best.left_out[worst] - best.fitted[worst]).double()
    return network.plus(corrections(features, graph, nodes[judged[worst]], changes)), holdout


def _activations(
    basis: RadialBasis, features: Tensor, device: torch.device
) -> Callable[[Tensor], Tensor]:
    """From nodes to their rows of the design matrix, all on the device."""
    basis, features = on_device(basis, device), features.to(device)
    dtype = torch.float32 if single_precision_pays(device) else torch.float64
    return lambda nodes: basis(features[nodes]).to(dtype)


def _confusion(best: Candidate, examples: Examples) -> Tensor:
    """Of the judged rows, and of further ones for the classes that have few among those."""
    targets, judged, predicted = examples.targets, best.judged, best.left_out.argmax(1)
    truth = targets.argmax(1)
    scarce = (targets[judged].sum(0) < CLASS_FLOOR)[truth].index_fill_(0, judged, False)
    if scarce.any():
        extra = scarce.nonzero()[:, 0][stratified_sample(truth[scarce], GIVEN.judged_rows)]
        more = Candidate(best.ridge, examples, extra).left_out.argmax(1)
        judged, predicted = torch.cat([judged, extra]), torch.cat([predicted, more])
    counts = targets[judged].mul_(examples.sizes[judged, None]).round_()
    confusion = counts.new_zeros(targets.shape[1], targets.shape[1])
    return confusion.index_add_(0, predicted, counts).T.double()


def _roughness(activations: Callable[[Tensor], Tensor], neighbours: Tensor) -> Tensor:
    """The quadratic form Σ_i mean_j (f_i − f_j)², of how much outputs differ between neighbours."""

    def differences(edges: Tensor) -> Tensor:
        return activations(edges // neighbours.shape[1]) - activations(neighbours.take(edges))

    edges = permutation(neighbours.numel())[:SMOOTHED_EDGES].to(neighbours)
    gram, _ = normal_equations(Design(differences, edges), torch.empty(len(edges), 0))
    return len(neighbours) / len(edges) * gram
