"""A classifier that can't flatter its labels.

It is a ridge regression on class indicators. That has an exact formula for each row's prediction
had the row been left out, so the fit is judged on unseen rows without giving any up.
"""

import math
from functools import partial

import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from sharp.hardware import CPU, converted, single_precision_pays
from sharp.inputs.hashing import units
from sharp.inputs.labels import UNKNOWN
from sharp.inputs.sampling import stratified_sample
from sharp.layout.neighbours import class_means, neighbour_graph
from sharp.networks.holdout import Holdout
from sharp.networks.radial import RadialNetwork, place_bumps
from sharp.networks.ridge import ROW_BLOCK, RidgePath, Solution, gram_matrix

GIVEN_BUMPS = 16
"""Times the square root of the row count, up to `AMPLE_ROWS`."""
FOUND_BUMPS = 10
"""Clusters that were found in the features have simpler borders than given classes may."""
CHEAP_BUMPS = 600
"""Up to this many cost so little that nothing is gained by fewer."""
FEW_BUMPS = 460
FEW_CROSSINGS = 0.002
AMPLE_ROWS = 14_000
MAX_BUMPS = 4096
RIDGES = tuple(10 ** (power / 2) for power in range(-9, 7))
SLACK = 0.08
"""The weakest ridge within this share of the best error wins: strong ones cost small classes."""
LIFT = 0.1
"""Smoothing wears small classes down, so scores are divided by the class's share to this power."""
MAX_FLATTERY = 0.07
"""The share of all rows that may be drawn in their class only because they were trained on."""
JUDGED_ROWS = 3000
JUDGED_FOUND_ROWS = 1200
"""Fewer, since their accuracy only picks the ridge, and isn't reported."""
JUDGED_PER_CLASS = 50
HUMBLING_ROUNDS = 30
SMOOTHING = (0.0, 0.1, 1.0)
SMOOTHING_NEIGHBOURS = 5
ABSENT = -1e4


class _Candidate:
    """One solution, scored against the targets of the judged rows."""

    def __init__(
        self, path: RidgePath, solution: Solution, prior: Tensor, wanted: Tensor, sizes: Tensor
    ) -> None:
        self.path, self.ridge = path, solution.ridge
        self.error = float((solution.left_out + prior - wanted).square().mean())
        self.lift = (len(prior) * prior) ** -LIFT
        self.weights = self.lift * solution.weights
        self.left_out = self.lift * (solution.left_out + prior)
        seen, self.accuracy = (
            float(sizes @ wanted.gather(1, scores.argmax(1, keepdim=True))[:, 0] / sizes.sum())
            for scores in (self.lift * (solution.fitted + prior), self.left_out)
        )
        self.flattery = seen - self.accuracy


def fit_classifier(
    features: Tensor,
    copies: Tensor,
    codes: Tensor,
    effort: float,
    device: torch.device = CPU,
    *,
    given: bool,
    neighbours: Tensor | None = None,
) -> tuple[RadialNetwork, Holdout]:
    """A network whose outputs are class logits, and how it does on left-out rows.

    Row i has the features `features[copies[i]]` and the class `codes[i]`. Labels that were `given`
    may be noise, and must not be memorised. Clusters found in these features need no such guard.
    The features' `neighbours`, if known, save a trial that classes which touch would fail.
    """
    root = math.sqrt(min(len(features), AMPLE_ROWS) * effort)
    limit = MAX_BUMPS if given else min(max(FOUND_BUMPS * root, CHEAP_BUMPS), MAX_BUMPS)
    count = math.ceil(min(GIVEN_BUMPS * root, limit))
    fit = partial(_fit, features, copies, codes, device, given)
    touching = neighbours is not None and _crossing(neighbours, copies, codes) > FEW_CROSSINGS
    if count > 2.5 * FEW_BUMPS and (codes != UNKNOWN).all() and not touching:
        # Classes that lie well apart need no more than these, at a small share of the time.
        network, holdout = fit(FEW_BUMPS)
        mistakes = holdout.confusion.clone().fill_diagonal_(0).any()
        if not mistakes and torch.equal(network(features).argmax(1)[copies], codes):
            return network, holdout
    return fit(count)


def _crossing(neighbours: Tensor, copies: Tensor, codes: Tensor) -> float:
    """The share of rows whose nearest neighbour is of another class."""
    own = codes.new_empty(len(neighbours)).scatter_reduce_(
        0, copies, codes, "amax", include_self=False
    )
    return float((own[neighbours[:, 0]] != own).double().mean())


def _fit(
    features: Tensor, copies: Tensor, codes: Tensor, device: torch.device, given: bool, count: int
) -> tuple[RadialNetwork, Holdout]:
    strata = codes.new_full((len(features),), UNKNOWN).scatter_reduce_(0, copies, codes, "amax")
    bumps = place_bumps(features, stratified_sample(strata, count), device)
    if codes.max() == 0:
        constant = RadialNetwork(bumps, features.new_zeros(len(bumps), 1), features.new_zeros(1))
        return constant, Holdout(1.0, features.new_ones(1, 1))

    features, known = features.to(device), codes != UNKNOWN
    activations = partial(
        converted(bumps, features),
        dtype=torch.float32 if single_precision_pays(device) else torch.float64,
    )
    penalties: list[Tensor | float] = [0.0]
    if not known.all():
        neighbours = neighbour_graph(features.cpu(), SMOOTHING_NEIGHBOURS, device)
        roughness = _roughness(activations(features), neighbours.to(device))
        penalties = [weight * roughness for weight in SMOOTHING]
    if not given:  # there is no label to stay true to, so ample rows are enough
        known = torch.zeros_like(known).index_fill_(0, stratified_sample(codes, AMPLE_ROWS), True)
    unit = units(copies[known])
    targets, sizes = class_means(one_hot(codes[known]).double(), unit), unit.bincount().double()
    design = activations(features[unit.new_empty(len(targets)).scatter_(0, unit, copies[known])])
    prior = targets.mean(0)
    judged = torch.randperm(len(targets))[: JUDGED_ROWS if given else JUDGED_FOUND_ROWS]
    gram, wanted = gram_matrix(design), targets[judged]
    candidates = [
        _Candidate(path, solution, prior, wanted, sizes[judged])
        for path in (RidgePath(design, gram + penalty, judged) for penalty in penalties)
        for solution in path.solve(targets - prior, RIDGES)
    ]

    allowed = MAX_FLATTERY / float(known.double().mean()) if given else 1.0
    best = min(candidates, key=lambda each: each.error)
    close = [each for each in candidates if each.error <= best.error * (1 + SLACK)]
    honest = next((each for each in close if each.flattery <= allowed), None)
    best = honest or best
    holdout = Holdout(best.accuracy, _confusion(best, targets, sizes, judged))
    lifted = best.lift * targets
    weights = best.weights if honest else _humbled(best.path, best.ridge, lifted, allowed / 2)
    sharpness = _calibrated_sharpness(best.left_out, wanted)
    return RadialNetwork(bumps, sharpness * weights, sharpness * lifted.mean(0)), holdout


def confidence_in(clusters: Tensor, logits: Tensor) -> Tensor:
    """Each row's probability of the cluster that it is drawn in."""
    return logits.softmax(1).gather(1, clusters[:, None])[:, 0]


def restricted(network: RadialNetwork, classes: Tensor) -> RadialNetwork:
    """The classifier that never predicts anything but these classes."""
    bias = torch.full_like(network.bias, ABSENT)
    bias[classes] = network.bias[classes]
    return RadialNetwork(network.bumps, network.weights, bias)


def _confusion(best: _Candidate, targets: Tensor, sizes: Tensor, judged: Tensor) -> Tensor:
    """Of the judged rows, and of further ones for the classes that have few among those."""
    scores, truth, prior = best.left_out, targets.argmax(1), targets.mean(0)
    scarce = (targets[judged].sum(0) < JUDGED_PER_CLASS)[truth].index_fill_(0, judged, False)
    if scarce.any():
        extra = scarce.nonzero()[:, 0][stratified_sample(truth[scarce], JUDGED_ROWS)]
        best.path.judge(extra)
        left_out = best.path.solve(targets - prior, (best.ridge,))[0].left_out
        scores, judged = (
            torch.cat([scores, best.lift * (left_out + prior)]),
            torch.cat([judged, extra]),
        )
    return (sizes[:, None] * targets)[judged].T @ one_hot(scores.argmax(1), len(prior)).double()


def _humbled(path: RidgePath, ridge: float, targets: Tensor, allowed: float) -> Tensor:
    """Weights under which the most flattered rows score as they would have if left out.

    With few rows to a class, even the ridge that generalises best memorises them, and a stronger
    one would only predict the largest class. So local corrections are added, which change little
    for any other row.
    """
    truth, prior = targets.argmax(1), targets.mean(0)
    path.judge(torch.arange(len(targets)))
    solution = path.solve(targets - prior, (ridge,))[0]
    weights, fitted, left_out = solution.weights, solution.fitted + prior, solution.left_out + prior
    lost_by = left_out.amax(1) - left_out[torch.arange(len(truth)), truth]
    for _ in range(HUMBLING_ROUNDS):
        flattered = ((fitted.argmax(1) == truth) & (lost_by > 0)).nonzero()[:, 0]
        worst = flattered[lost_by[flattered].argsort()[int(allowed * len(truth)) :]]
        if len(worst) <= len(truth) // 100:
            break
        wanted = torch.zeros_like(fitted).index_copy_(0, worst, (left_out - fitted)[worst])
        correction = path.solve(wanted, RIDGES[:1])[0]
        weights, fitted = weights + correction.weights, fitted + correction.fitted
    return weights


def _roughness(design: Tensor, neighbours: Tensor) -> Tensor:
    """The quadratic form of how much outputs differ between neighbours: unlabelled rows' say."""
    # Σ_i mean_j (f_i − f_j)², expanded; rows are neighbours unequally often.
    popularity = neighbours.flatten().bincount(minlength=len(neighbours)).double()
    own = (1 + popularity[:, None] / neighbours.shape[1]) / 2
    half = design.new_zeros(design.shape[1], design.shape[1], dtype=torch.float64)
    blocks = (each.split(ROW_BLOCK) for each in (design, own, neighbours))
    for rows, weights, around in zip(*blocks, strict=True):
        half.addmm_(rows.double().T, weights * rows - design[around].mean(1, dtype=torch.float64))
    return half + half.T


def _calibrated_sharpness(scores: Tensor, wanted: Tensor) -> float:
    """The factor on the scores whose softmax best predicts left-out rows."""
    # A little smoothing keeps it finite when there is no mistake to learn from.
    found = minimize_scalar(
        lambda factor: float(
            cross_entropy(factor * scores, wanted, label_smoothing=1 / len(wanted))
        ),
        bounds=(0.1, 100),
        options={"xatol": 0.05},
    )
    return float(found.x)
