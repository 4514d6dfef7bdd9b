"""Which rows are flagged as unlike the training data."""

import numpy as np
from numpy.typing import NDArray

CLEARLY_NOVEL = 1.5
MANY_NOVEL = 0.05


def novelty_limit(novelty: NDArray[np.floating]) -> float:
    """Rows above this are flagged. 1% of ordinary rows pass 1, so that counts only if many do."""
    passed = np.count_nonzero(novelty > 1)
    return 1.0 if passed > 3 + MANY_NOVEL * len(novelty) else CLEARLY_NOVEL
