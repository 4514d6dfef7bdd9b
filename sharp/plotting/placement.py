"""What a model says of each row, worked out once for a table and its figure."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

CLEARLY_NOVEL = 1.5
MANY_NOVEL = 0.05


@dataclass(frozen=True)
class Placement:
    points: NDArray[np.floating]
    labels: NDArray[Any]
    confidence: NDArray[np.floating]
    novelty: NDArray[np.floating]


def place(model: "ShaRP", X: Any) -> Placement:
    confidence = model.predict_proba(X).max(1)
    points = np.asarray(model.transform(X))
    return Placement(points, model.predict(X), confidence, -model.score_samples(X))


def novelty_limit(novelty: NDArray[np.floating]) -> float:
    """Rows above this are flagged. 1% of ordinary rows pass 1, so that counts only if many do."""
    passed = np.count_nonzero(novelty > 1)
    return 1.0 if passed > 3 + MANY_NOVEL * len(novelty) else CLEARLY_NOVEL
