"""Choosing the classifier's ridge by its leave-one-out error."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, Self

import torch
from torch import Tensor

from sharp.clusters.design import Design
from sharp.clusters.ridge import Ridge, normal_equations

SLACK = 0.08
"""The weakest ridge within this share of the best error wins: strong ones cost small classes."""
SMALL_GAP = 0.06
"""Of its lead over chance. A ridge that overfits by less leaves stronger ones little to gain."""
LEAST_FREEDOM = 15
"""With fewer residual degrees of freedom, leave-one-out can be perfect by luck, even on noise."""
CHOOSING_ROWS = 700
"""The judged rows that choose the ridge. More choose it better, and take longer."""
GAP_LUCK = 0.02
"""How far so few may overstate a gap. With more, hopeless ridges would be judged on all rows."""
LIFT = 0.1
"""Smoothing wears small classes down, so scores are divided by the class's share to this power."""
SMOOTHING = (0.0, 0.1, 1.0)
"""The weights that are tried for the penalty through which unlabelled rows count."""


class Examples(NamedTuple):
    """Units of equal rows: each one's row of the design, share of each class, and size."""

    design: Design
    targets: Tensor
    sizes: Tensor
    prior: Tensor

    @classmethod
    def of(cls, design: Design, unit: Tensor, codes: Tensor) -> Self:
        sizes = unit.bincount().double()
        targets = torch.zeros(len(sizes), int(codes.max()) + 1, dtype=design.dtype)
        targets.index_put_((unit, codes), (1 / sizes[unit]).to(targets), accumulate=True)
        prior = codes.bincount(1 / sizes[unit]) / len(sizes)
        return cls(design, targets, sizes, prior.to(targets))

    @property
    def lift(self) -> Tensor:
        return (len(self.prior) * self.prior) ** -LIFT


class Candidate:
    """One solution, scored on the judged examples. `gap` is the accuracy that is overfitting."""

    def __init__(self, ridge: Ridge, examples: Examples, judged: Tensor) -> None:
        wanted, sizes, prior = examples.targets[judged], examples.sizes[judged], examples.prior
        fitted, left_out = (each.add_(prior) for each in ridge.predictions(judged, wanted - prior))
        self.ridge, self.judged = ridge, judged
        self.error = float((left_out - wanted).square_().mean())
        self.fitted, self.left_out = fitted.mul_(examples.lift), left_out.mul_(examples.lift)
        seen, self.accuracy = (
            float((sizes * wanted.gather(1, scores.argmax(1, True))[:, 0]).sum() / sizes.sum())
            for scores in (self.fitted, self.left_out)
        )
        self.gap = seen - self.accuracy


def best_candidate(
    examples: Examples,
    judged: Tensor,
    ridges: Sequence[float],
    roughness: Tensor | None,
    allowed_gap: float,
) -> Candidate:
    """`ridges` run from weak to strong. `roughness` is the quadratic form of a further penalty."""
    design, choosing = examples.design, judged[:CHOOSING_ROWS]
    gram, moments = normal_equations(design, examples.targets - examples.prior)

    def ladder(penalized: Tensor) -> Iterator[Candidate]:
        for ridge in ridges:
            solution = Ridge(design, penalized, moments, ridge)
            ample = len(design) - design.width >= LEAST_FREEDOM or ridge == ridges[-1]
            if ample or solution.residual_freedom() >= min(LEAST_FREEDOM, len(design) / 4):
                yield (candidate := Candidate(solution, examples, choosing))
                lead = candidate.accuracy - float(examples.prior.max())
                if candidate.gap <= SMALL_GAP * lead and len(design) >= 2 * design.width:
                    return

    grams = [gram] if roughness is None else (gram + weight * roughness for weight in SMOOTHING)
    candidates = [each for penalized in grams for each in _until_worse(ladder(penalized))]

    @cache
    def fully_judged(each: Candidate) -> Candidate:
        return Candidate(each.ridge, examples, judged) if len(choosing) < len(judged) else each

    best = min(candidates, key=lambda each: each.error)
    close = (each for each in candidates if each.error <= best.error * (1 + SLACK))
    hopeful = (fully_judged(each) for each in close if each.gap <= allowed_gap + GAP_LUCK)
    return next((each for each in hopeful if each.gap <= allowed_gap), None) or fully_judged(best)


def _until_worse(candidates: Iterator[Candidate]) -> Iterator[Candidate]:
    """The error falls and then rises with the ridge."""
    error = math.inf
    for candidate in candidates:
        if candidate.error > error * 1.01:
            return
        yield candidate
        error = candidate.error
