"""Classifiers on the columns themselves, which take over where they predict clearly better.

Principal components keep what varies most, which may not be what the label depends on. Each
challenger is cross-validated whole, its choice of columns too, so its accuracy stays honest.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from sharp.blocks import product
from sharp.clusters.holdout import Holdout, tally
from sharp.clusters.honesty import MAX_GAP, calibrated_sharpness, corrections, memorised
from sharp.clusters.logistic import fit_logistic
from sharp.data.features import Preparation
from sharp.data.groups import first_rows, ranks_within
from sharp.data.hashing import units
from sharp.data.labels import UNKNOWN, chance
from sharp.data.rows import Rows
from sharp.data.sampling import stratified_sample
from sharp.model.operators.columns import ColumnClassifier, Forest, Logistic
from sharp.neighbors.distances import as_queries, as_references
from sharp.neighbors.graph import Graph
from sharp.randomness import permutation

GOOD_ENOUGH = 0.98
"""From this accuracy up, no challenger is worth its time."""
FOLDS = 5
MAX_CHALLENGED_CLASSES = 200
"""More would make a challenger take several times as long as the rest of the fit."""
MAX_ROWS = 10_000
MAX_CELLS = 2**27
"""Of dense rows. A challenger learns from no more: it would gain little, and take longer."""
AUDITION_ROWS = 700
"""Larger data is first tried on this many, which spares a hopeless challenger its folds."""
FREEDOMS = (3.0, 100.0, 3000.0)
"""The inverse penalties that the logistic model chooses from. More would hardly differ."""
AUDITION_STEPS = 12
"""The logistic model's steps in an audition. Later ones add little accuracy."""
TREES = {"audition": 12, "fold": 32, "final": 64}
"""More are steadier, and slower to grow and to ask."""

Scorer = Logistic | Forest
Learner = Callable[..., Scorer]
"""Takes rows, their classes' numbers, and the number of classes."""


class _Examples(NamedTuple):
    """Scaled rows, in float32."""

    rows: Rows
    truth: Tensor
    n_classes: int

    def taught(self, learner: Learner, some: Tensor) -> Scorer:
        return learner(self.rows[some.numpy()], self.truth[some].numpy(), self.n_classes)

    def scores(self, scorer: Scorer, some: Tensor) -> Tensor:
        rows = self.rows[some.numpy()].astype(np.float64)
        return scorer(rows if sparse.issparse(rows) else torch.from_numpy(rows))

    def accuracy(self, scores: Tensor, some: Tensor) -> float:
        return float((scores.argmax(1) == self.truth[some]).double().mean())


def challenge(
    preparation: Preparation,
    sample: Rows,
    features: Tensor,
    graph: Graph,
    copies: Tensor,
    codes: Tensor,
    incumbent: Holdout,
) -> tuple[ColumnClassifier, Holdout] | None:
    """Row i of the sample has the features `features[copies[i]]` and the class `codes[i]`."""
    if incumbent.accuracy >= GOOD_ENOUGH or len(incumbent.recall) > MAX_CHALLENGED_CLASSES:
        return None
    limit = MAX_ROWS if sparse.issparse(sample) else min(MAX_ROWS, MAX_CELLS // sample.shape[1])
    known = (codes != UNKNOWN).nonzero()[:, 0]
    used = known[stratified_sample(codes[known], limit)]
    truth, unit = codes[used], units(copies[used])
    strata, count = truth[first_rows(unit)], int(unit.max()) + 1
    # With under three rows to a class, scikit-learn would warn that they look like measurements.
    if (strata.bincount() >= FOLDS).sum() < 2 or count < 3 * len(strata.unique()):
        return None
    order = ranks_within(strata) + count * strata
    folds = (order.argsort().argsort() % FOLDS)[unit]

    def examples_of(some: Tensor) -> _Examples:
        return _Examples(
            _scaled(preparation, sample, used[some]), truth[some], len(incumbent.recall)
        )

    tried = _audition_rows(truth, folds)
    learners = _auditioned(
        examples_of(tried),
        folds[tried] == 0,
        features[copies[used[tried]]],
        len(tried) == len(truth),
    )
    if not learners:
        return None
    examples = examples_of(everyone := torch.arange(len(truth)))
    guessed = chance(truth)
    # The best of several looks good by luck, so it must lead by a margin.
    bar = max(
        incumbent.accuracy + _error(incumbent.accuracy, count) / 2,
        guessed + 2.5 * _error(guessed, count),
    )
    best = None
    for learner in learners:
        if bar + 2 * _error(bar, count) >= 1 and best:  # too few mistakes for a lead to show
            break
        if result := _cross_validated(examples, learner, folds, bar):
            holdout = tally(truth, result[0].argmax(1), examples.n_classes)
            if holdout.recall.nanmean() >= incumbent.recall.nanmean() - 0.03:  # of rare classes too
                bar, best = holdout.accuracy, (learner, *result, holdout)
    if best is None:
        return None

    learner, unseen, scorers, holdout = best
    if forests := [each for each in scorers if isinstance(each, Forest)]:
        learner = partial(learner, n_trees=TREES["final"], folds=forests)
    scorer, sharpness = examples.taught(learner, everyone), calibrated_sharpness(unseen, truth)
    seen = examples.scores(scorer, everyone)
    worst = memorised(truth, seen, unseen, MAX_GAP * len(codes) / len(known))
    local = corrections(features, graph, copies[used[worst]], sharpness * (unseen - seen)[worst])
    return ColumnClassifier(preparation, scorer, sharpness, local), holdout


def _audition_rows(truth: Tensor, folds: Tensor) -> Tensor:
    size = max(AUDITION_ROWS, len(folds) // 8)
    if len(folds) < 2 * size:
        return torch.arange(len(folds))
    taught, asked = (folds > 0).nonzero()[:, 0], (folds == 0).nonzero()[:, 0]
    return torch.cat(
        [taught[stratified_sample(truth[taught], size)], asked[permutation(len(asked))[:size]]]
    )


def _auditioned(
    examples: _Examples, held: Tensor, features: Tensor, all_pass: bool
) -> list[Learner]:
    """The challengers that are worth their folds: those that keep up when all have few rows."""
    from sharp.clusters.forest import fit_forest  # slow to import, and often not needed

    truth, taught, asked = examples.truth, (~held).nonzero()[:, 0], held.nonzero()[:, 0]

    def scores(learner: Learner) -> Tensor:
        return examples.scores(examples.taught(learner, taught), asked)

    def keeps_up(learner: Learner) -> bool:
        return bar is None or examples.accuracy(scores(learner), asked) >= bar

    bar = None if all_pass else _rival_accuracy(examples, features, taught, asked)
    learners: list[Learner] = []
    if keeps_up(partial(fit_logistic, freedom=FREEDOMS[1], steps=AUDITION_STEPS)):
        linear = (partial(fit_logistic, freedom=each) for each in FREEDOMS)
        learners.append(min(linear, key=lambda it: float(cross_entropy(scores(it), truth[asked]))))
    if keeps_up(partial(fit_forest, n_trees=TREES["audition"])):
        learners.append(partial(fit_forest, n_trees=TREES["fold"]))
    return learners


def _cross_validated(
    examples: _Examples, learner: Learner, folds: Tensor, bar: float
) -> tuple[Tensor, list[Scorer]] | None:
    """Each example's scores when its fold is left out, if their accuracy passes the bar."""
    scores, scorers = torch.zeros(len(folds), examples.n_classes, dtype=torch.float64), []
    for fold in range(FOLDS):
        own, done = (folds == fold).nonzero()[:, 0], (folds <= fold).nonzero()[:, 0]
        scorers.append(examples.taught(learner, (folds != fold).nonzero()[:, 0]))
        scores[own] = examples.scores(scorers[-1], own)
        luck = 2 * _error(bar, len(done)) * math.sqrt(1 - len(done) / len(folds))
        if examples.accuracy(scores[done], done) + luck <= bar:
            return None
    return scores, scorers


def _rival_accuracy(
    examples: _Examples, features: Tensor, taught: Tensor, asked: Tensor
) -> float | None:
    """That of a kernel ridge, which stands in for the radial network had that seen only these rows.

    It is None if it is so near chance that so few rows tell little.
    """
    centred = features - features.mean(0)
    squares = product(as_queries(centred), as_references(centred[taught]))
    width = squares[:: len(squares) // 30 + 1].median().clamp(min=1e-30)
    kernel = squares.div_(-width).float().clamp_(-30, 0).exp_()
    inner, targets = kernel[taught], one_hot(examples.truth[taught]).float()
    inner.diagonal().add_(0.1)
    weights = torch.cholesky_solve(targets - targets.mean(0), torch.linalg.cholesky_ex(inner).L)
    accuracy = examples.accuracy(kernel[asked] @ weights + targets.mean(0), asked)
    guessed = chance(examples.truth)
    return accuracy if accuracy >= guessed + (1 - guessed) / 4 else None


def _scaled(preparation: Preparation, sample: Rows, used: Tensor) -> Rows:
    parts = (preparation.columns(part) for part in preparation.parts(sample[used.numpy()]))
    # Clipped, so that squares fit in float32.
    single = [
        it.clamp(-1e15, 1e15).float().numpy() if isinstance(it, Tensor) else it.astype(np.float32)
        for it in parts
    ]
    return sparse.vstack(single, "csr") if sparse.issparse(single[0]) else np.concatenate(single)


def _error(accuracy: float, count: int) -> float:
    """The standard error."""
    return math.sqrt(max(accuracy * (1 - accuracy), 0) / count)
