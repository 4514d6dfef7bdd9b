"""Archetypal analysis (Cutler and Breiman): each row as a mixture of a few extreme ones.

min ‖X − A B X‖², where the rows of A and of B are shares that sum to 1
"""

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from sharp.arranging.outline import Points

SAMPLE = 600
"""The rows that the archetypes are found from. More cost time, and let outliers be corners."""
ROUNDS = 8
STEPS = 12


def archetype_mixtures(features: Points, count: int) -> NDArray[np.float64]:
    """A: each row's share of each of `count` archetypes."""
    some = np.random.default_rng(0).permutation(len(features))[:SAMPLE]
    features = features - features[some].mean(0)
    features = features @ randomized_svd(features[some], count + 1, random_state=0)[2].T
    sample = features[some]
    chosen = [int(np.linalg.norm(sample, axis=1).argmax())]
    while len(chosen) < count:
        gaps = np.linalg.norm(sample[:, None] - sample[chosen], axis=2)
        chosen.append(int(gaps.min(1).argmax()))
    archetypes = sample[chosen]
    for _ in range(ROUNDS):
        wanted = np.linalg.lstsq(_shares(sample, archetypes, STEPS), sample)[0]
        archetypes = _shares(wanted, sample, STEPS) @ sample
    return _shares(features, archetypes, 3 * STEPS)


def _shares(rows: Points, parts: Points, steps: int) -> NDArray[np.float64]:
    """The mixture of `parts` that is nearest to each row, by Frank and Wolfe's method."""
    shares, each = np.full((len(rows), len(parts)), 1 / len(parts)), np.arange(len(rows))
    for _ in range(steps):
        now = shares @ parts
        best = ((rows - now) @ parts.T).argmax(1)
        way = parts[best] - now
        step = (((rows - now) * way).sum(1) / ((way**2).sum(1) + 1e-300)).clip(0, 1)
        shares *= 1 - step[:, None]
        shares[each, best] += step
    return shares
