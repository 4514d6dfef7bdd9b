"""Latent classes: groups of rows within which each category is independent of the other columns.

The model is P(levels | numbers) = Σ P(class | numbers) Π P(level | class). Splitting the rows by a
column that is related to no other costs it just what it gains, so such a column splits nothing.
"""

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from sharp.clusters.group import Numbers
from sharp.clusters.valleys import LEAST_ISLAND
from sharp.data.levels import Array, Levels
from sharp.randomness import permutation

SEEDS = 80
"""The classes to start from. More would find more and rarer ones, and take longer."""
FITTED_ROWS = 4000
"""More would take longer, and find classes too rare to matter."""
AGREEMENT = 0.4
"""The information that a split must gain, as a share of its own entropy. Two columns that always
agree gain 1. With less, every weak relation would make classes; with more, clear ones would not."""


def latent_classes(
    levels: Levels, numbers: Array, resolution: float, most: int | None = None
) -> Numbers:
    """Each row's class. Many small ones are merged, and rows move to their likeliest in between."""
    some = permutation(len(numbers))[:FITTED_ROWS].numpy()
    sample = levels.of_rows(some), numbers[some]
    model = _Model(*sample, _around_seeds(*sample))
    while True:
        for _ in range(2):
            model = _Model(*sample, model.likeliest(*sample))
        gains = model.merging_gains(AGREEMENT / resolution)
        wanted = (gains > -np.inf) & ((gains > 0) | (model.sizes < LEAST_ISLAND))
        if not wanted.any():
            if len(gains) <= (most or SEEDS):
                return model.likeliest(levels, numbers)
            wanted = gains == gains.max()
        model = _Model(*sample, _hosts(np.where(wanted, gains, -np.inf))[model.classes])


def _around_seeds(levels: Levels, numbers: Array) -> Numbers:
    """Each row's nearest seed. Every other seed is the row furthest out, so rare kinds get one."""
    spread = np.sqrt(numbers.var(0).mean()) if numbers.size else 0
    points = np.hstack(
        [levels.cells.toarray() * np.sqrt(2 * levels.weights), numbers / (spread or 1)]
    )
    points = (points - points.mean(0)).astype(np.float32)
    squares = np.square(points).sum(1)
    classes, least = np.zeros(len(points), np.int64), np.full(len(points), np.inf)
    for number in range(min(SEEDS, len(points))):
        seed = least.argmax() if number % 2 else number // 2
        distances = squares + squares[seed] - 2 * points @ points[seed]
        classes[distances < least], least = number, np.minimum(least, distances)
    return classes


def _hosts(gains: Array) -> Numbers:
    """What each class becomes, once the best few pairs are merged."""
    hosts = np.arange(len(gains))
    for _ in range(len(gains) // 4 + 1):
        if gains.max() > -np.inf:
            pair = list(np.unravel_index(gains.argmax(), gains.shape))
            hosts[pair[0]], gains[pair], gains[:, pair] = pair[1], -np.inf, -np.inf
    return hosts


class _Model:
    """Fitted to these classes. P(class | numbers) is a linear discriminant."""

    def __init__(self, levels: Levels, numbers: Array, classes: Numbers) -> None:
        self._levels, self._numbers = levels, numbers
        self.classes = classes = np.unique(classes, return_inverse=True)[1]
        parts = np.ones(len(classes)), classes, np.arange(len(classes) + 1)
        self._members = sparse.csc_array(parts).tocsr()
        self.sizes, self._counts = np.bincount(classes), (self._members @ levels.cells).toarray()
        # Each class also holds one imaginary row, with the whole table's share of every level.
        self._prior = levels.shares(self._counts.sum(0) + 0.5)
        means, width = self._members @ numbers / self.sizes[:, None], numbers.shape[1]
        offsets = numbers - means[classes]
        within = offsets.T @ offsets / len(numbers)
        variance = (within.trace() + means.var(0).sum()) / max(width, 1) or 1
        within += (0.01 + width / len(numbers)) * variance * np.eye(width)
        self._axes = np.linalg.solve(within, means.T)
        self._bias = np.log(self.sizes) - (means.T * self._axes).sum(0) / 2

    def likeliest(self, levels: Levels, numbers: Array) -> Numbers:
        logs = levels.weights * np.log(levels.shares(self._counts + self._prior))
        return (levels.cells @ logs.T + numbers @ self._axes + self._bias).argmax(1)

    def merging_gains(self, agreement: float) -> Array:
        """For each two classes, in log-likelihood, as a share of the entropy of their split."""
        both, own = self.sizes + self.sizes[:, None], self.sizes * np.log(self.sizes)
        entropy = both * np.log(both) - own - own[:, None]
        logits = self._numbers @ self._axes + self._bias
        logits -= np.take_along_axis(logits, self.classes[:, None], 1)
        missed = self._members @ np.logaddexp(0, logits)
        # What the numbers leave unsaid of the split, with Akaike's penalty for their coefficients.
        unsaid = np.minimum(missed + missed.T + len(self._axes), entropy)
        apart = self._evidence(self._counts)
        joined = np.array([self._evidence(self._counts + counts) for counts in self._counts])
        gains = (joined - apart - apart[:, None] + unsaid) / entropy + agreement
        np.fill_diagonal(gains, -np.inf)
        return gains

    def _evidence(self, counts: Array) -> Array:
        """The log marginal likelihood of each class's levels, which chance patterns don't raise."""
        levels, prior = self._levels, self._prior
        totals = gammaln(levels.totals(counts) + 1) @ levels.column_weights
        return (gammaln(counts + prior) - gammaln(prior)) @ levels.weights - totals
