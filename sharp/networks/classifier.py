"""A classifier that can't flatter its labels.

It is a ridge regression on class indicators. That has an exact formula for each row's prediction
had the row been left out, so the fit is judged on unseen rows without giving any up.
"""

import math
from dataclasses import dataclass

import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn.functional import cross_entropy, embedding_bag, one_hot

from sharp.inputs.labels import UNKNOWN, stratified_sample
from sharp.layout.neighbours import neighbour_graph
from sharp.networks.radial import RadialNetwork, place_bumps

BREADTH = 3.0
BUMPS = 16
"""Times the square root of the row count."""
SLACK = 0.03
"""The weakest ridge within this share of the best error wins: strong ones cost small classes."""
RIDGES = tuple(10 ** (power / 2) for power in range(-9, 8))
MAX_FLATTERY = 0.07
"""How far accuracy on the training rows may exceed accuracy on left-out rows."""
JUDGED_ROWS = 3000
SMOOTHING = (0.0, 0.1, 1.0)
ABSENT = -1e4


@dataclass(frozen=True)
class _Candidate:
    weights: Tensor
    left_out: Tensor
    error: float
    accuracy: float
    flattery: float


def fit_classifier(
    features: Tensor, codes: Tensor, n_classes: int, effort: float, *, given: bool
) -> tuple[RadialNetwork, float]:
    """A network whose outputs are class logits, and its accuracy on left-out rows.

    Labels that were `given` may be noise, and must not be memorised. Clusters that were found in
    these same features need no such guard.
    """
    count = min(math.ceil(BUMPS * math.sqrt(len(features) * effort)), 4096)
    bumps = place_bumps(features, stratified_sample(codes, count), BREADTH, pointed=False)
    if n_classes == 1:
        return RadialNetwork(bumps, features.new_zeros(len(bumps), 1), features.new_zeros(1)), 1.0

    activations, known = bumps(features), codes != UNKNOWN
    penalties: list[Tensor | float] = [0.0]
    if not known.all():
        roughness = _roughness(activations, neighbour_graph(features, 5))
        penalties = [weight * roughness for weight in SMOOTHING]
        activations, codes = activations[known], codes[known]
    targets = one_hot(codes, n_classes).double()
    prior = targets.mean(0)
    judged = torch.randperm(len(codes))[:JUDGED_ROWS]
    gram = activations.T @ activations
    candidates = [
        candidate
        for penalty in penalties
        for candidate in _ridge_path(activations, gram + penalty, targets, prior, judged)
    ]
    allowed = max(MAX_FLATTERY, min(each.flattery for each in candidates)) if given else 1.0
    honest = [each for each in candidates if each.flattery <= allowed]
    least = min(each.error for each in honest)
    best = next(each for each in honest if each.error <= least * (1 + SLACK))

    sharpness = _calibrated_sharpness(best.left_out, codes[judged])
    network = RadialNetwork(bumps, sharpness * best.weights, sharpness * prior)
    return network, best.accuracy


def restricted(network: RadialNetwork, classes: Tensor) -> RadialNetwork:
    """The classifier that never predicts anything but these classes."""
    bias = torch.full_like(network.bias, ABSENT)
    bias[classes] = network.bias[classes]
    return RadialNetwork(network.bumps, network.weights, bias)


def _roughness(activations: Tensor, neighbours: Tensor) -> Tensor:
    """The quadratic form of how much outputs differ between neighbours: unlabelled rows' say."""
    half = activations.T @ (activations - embedding_bag(neighbours, activations, mode="mean"))
    # Rows are neighbours unequally often, which the plain difference above leaves out.
    surplus = neighbours.flatten().bincount(minlength=len(neighbours)) / neighbours.shape[1] - 1
    return half + half.T + activations.T @ (surplus[:, None] * activations)


def _ridge_path(
    activations: Tensor, gram: Tensor, targets: Tensor, prior: Tensor, judged: Tensor
) -> list[_Candidate]:
    spectrum, axes = torch.linalg.eigh(gram)
    moments = axes.T @ (activations.T @ (targets - prior))
    rotated, wanted = activations[judged] @ axes, targets[judged]
    gains = 1 / (spectrum.clamp(min=0)[:, None] + spectrum.new_tensor(RIDGES))
    leverages = (rotated.square() @ gains).clamp(max=1 - 1e-9)
    candidates = []
    for gain, leverage in zip(gains.T, leverages.T, strict=True):
        coefficients = gain[:, None] * moments
        fitted = rotated @ coefficients + prior
        left_out = wanted - (wanted - fitted) / (1 - leverage[:, None])
        seen, unseen = (_accuracy(scores, wanted) for scores in (fitted, left_out))
        error = float((left_out - wanted).square().mean())
        candidates.append(_Candidate(axes @ coefficients, left_out, error, unseen, seen - unseen))
    return candidates


def _accuracy(scores: Tensor, targets: Tensor) -> float:
    return float(targets.gather(1, scores.argmax(1, keepdim=True)).mean())


def _calibrated_sharpness(scores: Tensor, codes: Tensor) -> float:
    """The factor on the scores whose softmax best predicts left-out rows."""
    # A little smoothing keeps it finite when there is no mistake to learn from.
    found = minimize_scalar(
        lambda factor: float(cross_entropy(factor * scores, codes, label_smoothing=1 / len(codes))),
        bounds=(0.1, 100),
        options={"xatol": 0.05},
    )
    return float(found.x)
