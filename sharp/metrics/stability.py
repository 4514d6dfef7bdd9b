"""Whether a cluster comes back when the model is fitted again on other rows.

This is the clusterwise Jaccard index of Christian Hennig, "Cluster-wise assessment of cluster
stability" (2007), with subsamples.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import _safe_indexing, check_random_state, check_scalar, indexable

from sharp.data.labels import label_column
from sharp.data.rows import untensored

SHARE = 0.8
"""Of the rows, in each subsample. With more, the fits would differ too little to test anything."""


def cluster_stability(
    model: Any, X: Any, y: Any = None, *, n_resamples: int = 10, random_state: Any = 0
) -> dict[Any, float]:
    """For each cluster of a fitted model: from 0, never found again, to 1, always the same rows.

    A copy of the model is fitted on each of `n_resamples` random subsamples of X. A cluster scores
    the mean Jaccard index of its rows with the cluster that matches them best. Pass `y` if the
    model was fitted with it.
    """
    check_scalar(n_resamples, "n_resamples", int, min_val=1)
    drawn, random = np.asarray(model.predict(X)), check_random_state(random_state)
    (X,), matches = indexable(untensored(X)), []
    y = None if y is None else label_column(y, len(drawn)).to_numpy()
    for _ in range(n_resamples):
        rows = np.sort(random.permutation(len(drawn))[: max(round(SHARE * len(drawn)), 1)])
        again = clone(model).set_params(random_state=random.randint(2**31 - 1))
        again.fit(_safe_indexing(X, rows), None if y is None else y[rows])
        shared = pd.crosstab(drawn[rows], again.labels_)
        either = shared.sum(axis=1).to_numpy()[:, None] + shared.sum().to_numpy() - shared
        matches.append((shared / either).max(axis=1))
    means = pd.concat(matches, axis=1).mean(axis=1)
    return {label: float(means.get(label, np.nan)) for label in model.shapes_}
