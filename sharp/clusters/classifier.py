"""A classifier that doesn't memorise its labels.

It is a ridge regression on class indicators. That has an exact formula for each row's prediction
had the row been left out, so the fit is judged on unseen rows without giving any up.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from sharp.clusters.basis import place_basis
from sharp.clusters.design import Design
from sharp.clusters.holdout import Holdout
from sharp.clusters.honesty import MAX_GAP, calibrated_sharpness, corrections, memorised
from sharp.clusters.ridge import Ridge, normal_equations
from sharp.data.groups import first_rows, group_means
from sharp.data.hashing import units
from sharp.data.labels import UNKNOWN
from sharp.data.sampling import CLASS_FLOOR, stratified_sample
from sharp.hardware import CPU, on_device, single_precision_pays
from sharp.model.operators.classification import RadialBasis, RadialNetwork
from sharp.neighbors.graph import Graph
from sharp.randomness import permutation

FUNCTIONS = {"given": 12, "found": 8}
"""Basis functions, times the root of the row count. They cost time in every later prediction.
Clusters that were found in the features have simpler borders than given classes may."""
FEW_FUNCTIONS = 500
"""So many cost little, and are enough for classes that lie well apart."""
AMPLE_ROWS = {"given": 14_000, "found": 8000}
"""More rows than this get no more functions, and those of found clusters aren't learned from."""
AMPLE_FEATURES = 75
"""Fewer features have simpler borders, for which down to half as many rows are ample."""
RIDGES = (3e-4, 1e-2, 0.3, 10.0, 300.0)
SLACK = 0.08
"""The weakest ridge within this share of the best error wins: strong ones cost small classes."""
SMALL_GAP = 0.05
"""A ridge that overfits by no more accuracy than this leaves stronger ones too little to gain."""
LEAST_FREEDOM = 15
"""With fewer residual degrees of freedom, leave-one-out can be perfect by luck, even on noise."""
CHOOSING_ROWS = 700
"""The judged rows that choose the ridge. More choose it better, and take longer."""
LIFT = 0.1
"""Smoothing wears small classes down, so scores are divided by the class's share to this power."""
JUDGED_ROWS = {"given": 3000, "found": CHOOSING_ROWS}
"""More judge the accuracy better, and take longer. That of found clusters isn't reported."""
SMOOTHING = (0.0, 0.1, 1.0)
"""The weights that are tried for the penalty through which unlabelled rows count."""
MOSTLY_LABELLED = 0.8
"""From this share up, the unlabelled rows add too little to be worth that penalty's time."""
SMOOTHED_EDGES = 10_000
"""The penalty is estimated from so many. More are steadier, and take longer."""


class _Examples(NamedTuple):
    """Units of equal rows: each one's share of each class, and its number of rows."""

    targets: Tensor
    sizes: Tensor
    prior: Tensor

    @property
    def lift(self) -> Tensor:
        return (len(self.prior) * self.prior) ** -LIFT


class _Candidate:
    """One solution, scored on the judged examples."""

    def __init__(self, ridge: Ridge, examples: _Examples, judged: Tensor) -> None:
        wanted, sizes, prior = examples.targets[judged], examples.sizes[judged], examples.prior
        fitted, left_out = (each + prior for each in ridge.predictions(judged, wanted - prior))
        self.ridge, self.error = ridge, float((left_out - wanted).square().mean())
        self.fitted, self.left_out = examples.lift * fitted, examples.lift * left_out
        seen, self.accuracy = (
            float(sizes @ wanted.gather(1, scores.argmax(1, keepdim=True))[:, 0] / sizes.sum())
            for scores in (self.fitted, self.left_out)
        )
        self.gap = seen - self.accuracy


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
    kind = "given" if given else "found"
    # Many classes have many borders, however few the features are.
    intricacy = max((1 + features.shape[1] / AMPLE_FEATURES) / 2, int(codes.max()) / 500)
    root = math.sqrt(min(len(features), AMPLE_ROWS[kind] * min(intricacy, 1)) * effort)
    count = min(math.ceil(FUNCTIONS[kind] * root), 4096)

    def fit(count: int) -> tuple[RadialNetwork, Holdout]:
        basis = place_basis(features, graph, stratified_sample(strata, count), device)
        return _fit(basis, features, graph, copies, codes, device, given)

    apart = (strata[graph.neighbours[:, 0]] != strata).double().mean() < 0.002
    if apart and count > 2 * FEW_FUNCTIONS > 8 * codes.max() and (codes != UNKNOWN).all():
        network, holdout = fit(FEW_FUNCTIONS)
        mistakes = (holdout.recall < 1).any()
        if not mistakes and torch.equal(network(features).argmax(1)[copies], codes):
            return network, holdout
    return fit(max(count, min(FEW_FUNCTIONS, math.ceil(FUNCTIONS["given"] * root))))


def _fit(
    basis: RadialBasis,
    features: Tensor,
    graph: Graph,
    copies: Tensor,
    codes: Tensor,
    device: torch.device,
    given: bool,
) -> tuple[RadialNetwork, Holdout]:
    count = len(basis.widths)
    if codes.max() == 0:
        constant = RadialNetwork(basis, features.new_zeros(count, 1), features.new_zeros(1))
        return constant, Holdout.of(1.0, features.new_ones(1, 1))

    features, known = features.to(device), codes != UNKNOWN
    moved = on_device(basis, device)
    dtype = torch.float32 if single_precision_pays(device) else torch.float64

    def activations(nodes: Tensor) -> Tensor:
        return moved(features[nodes]).to(dtype)

    penalties: list[Tensor | None] = [None]
    if known.double().mean() < MOSTLY_LABELLED:
        roughness = _roughness(activations, graph.neighbours[:, :5].to(device))
        penalties = [weight * roughness for weight in SMOOTHING]
    if not given:  # there is no label to stay true to, so ample rows are enough
        known = torch.zeros_like(known).index_fill_(
            0, stratified_sample(codes, AMPLE_ROWS["found"]), True
        )
    unit = units(copies[known])
    targets, sizes = group_means(one_hot(codes[known]).double(), unit), unit.bincount().double()
    nodes = copies[known][first_rows(unit)]
    design = Design(activations, nodes.to(device))
    examples = _Examples(targets, sizes, prior := targets.mean(0))
    judged = permutation(len(targets))[: JUDGED_ROWS["given" if given else "found"]]
    gram, products = normal_equations(design, targets - prior)
    allowed = MAX_GAP / float(known.double().mean()) if given else 1.0

    ridges, choosing = RIDGES if given else RIDGES[:1], judged[:CHOOSING_ROWS]

    def ladder(penalty: Tensor | None) -> Iterator[_Candidate]:
        penalized = gram if penalty is None else gram + penalty
        for ridge in ridges:
            solution = Ridge(design, penalized, products, ridge)
            ample = len(targets) - count >= LEAST_FREEDOM or ridge == ridges[-1]
            if ample or solution.residual_freedom() >= min(LEAST_FREEDOM, len(targets) / 4):
                yield (candidate := _Candidate(solution, examples, choosing))
                if candidate.gap <= SMALL_GAP and len(targets) >= 2 * count:
                    return

    candidates = [each for penalty in penalties for each in _until_worse(ladder(penalty))]
    best = min(candidates, key=lambda each: each.error)
    close = (each for each in candidates if each.error <= best.error * (1 + SLACK))
    best = next((each for each in close if each.gap <= allowed), best)
    if len(choosing) < len(judged):
        best = _Candidate(best.ridge, examples, judged)
    holdout = Holdout.of(best.accuracy, _confusion(best, examples, judged))
    sharpness = calibrated_sharpness(best.left_out, targets[judged])
    scale = sharpness * examples.lift
    network = RadialNetwork(basis, scale * best.ridge.weights, scale * prior)
    if best.gap <= allowed:
        return network, holdout
    # With few rows to a class even the best ridge memorises them, and a stronger one would only
    # predict the largest class.
    if len(judged) < len(targets):
        best = _Candidate(best.ridge, examples, judged := torch.arange(len(targets)))
    worst = memorised(targets[judged].argmax(1), best.fitted, best.left_out, allowed)
    changes = sharpness * (best.left_out - best.fitted)[worst]
    return network.plus(corrections(features.cpu(), graph, nodes[judged[worst]], changes)), holdout


def _until_worse(candidates: Iterator[_Candidate]) -> Iterator[_Candidate]:
    """The error falls and then rises with the ridge."""
    error = math.inf
    for candidate in candidates:
        if candidate.error > error * 1.01:
            return
        yield candidate
        error = candidate.error


def _confusion(best: _Candidate, examples: _Examples, judged: Tensor) -> Tensor:
    """Of the judged rows, and of further ones for the classes that have few among those."""
    (targets, sizes, prior), scores = examples, best.left_out
    truth = targets.argmax(1)
    scarce = (targets[judged].sum(0) < CLASS_FLOOR)[truth].index_fill_(0, judged, False)
    if scarce.any():
        extra = scarce.nonzero()[:, 0][stratified_sample(truth[scarce], JUDGED_ROWS["given"])]
        scores = torch.cat([scores, _Candidate(best.ridge, examples, extra).left_out])
        judged = torch.cat([judged, extra])
    confusion = targets.new_zeros(len(prior), len(prior))
    return confusion.index_add_(0, scores.argmax(1), (sizes[:, None] * targets)[judged]).T


def _roughness(activations: Callable[[Tensor], Tensor], neighbours: Tensor) -> Tensor:
    """The quadratic form Σ_i mean_j (f_i − f_j)², of how much outputs differ between neighbours."""

    def differences(edges: Tensor) -> Tensor:
        return activations(edges // neighbours.shape[1]) - activations(neighbours.take(edges))

    edges = permutation(neighbours.numel())[:SMOOTHED_EDGES].to(neighbours)
    gram, _ = normal_equations(Design(differences, edges), torch.empty(len(edges), 0))
    return len(neighbours) / len(edges) * gram
