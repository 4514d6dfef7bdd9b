"""How crowded the data is around each row, which an evenly filled shape doesn't show."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharp.metrics.neighbours import checked_count
from sharp.metrics.space import Metric, Space
from sharp.metrics.subsets import blocks, sampled

REFERENCE_ROWS = 4000
NEIGHBOURS = 15


def density(X: Any, *, metric: Metric = "euclidean") -> NDArray[np.float64]:
    """log₂ of how much nearer each row's neighbours are than the median row's.

    It is 0 for a usual row, and 1 where they are half as far. Neighbours are taken from a sample
    of at most 4,000 rows.
    """
    space = Space(X, metric)
    references = sampled(len(space), REFERENCE_ROWS)
    count = checked_count(NEIGHBOURS, len(references) - 1)
    reach = np.empty(len(space))
    for block in blocks(np.arange(len(space)), len(references)):
        distances = space.distances(block, references).numpy()
        distances[block[:, None] == references] = np.inf
        reach[block] = np.partition(distances, count - 1)[:, :count].mean(1)
    reach = reach.clip(min=reach[reach > 0].min() if reach.any() else 1.0)
    return np.log2(np.median(reach) / reach)
