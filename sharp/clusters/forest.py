"""A random forest on the columns that matter, which smaller forests find first."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from sharp.data.rows import Rows, densified
from sharp.model.operators.columns import Forest
from sharp.randomness import draw_seed
from sharp.threads import one_thread

Numbers = NDArray[np.int64]

MAX_COLUMNS = 600
"""Of more, only those are tried whose means differ most by class. More take longer."""
SCOUTS = 6
SCOUT_LEAVES = 64
"""The trees in a round of choosing columns, and their size. More find fainter ones, slowly."""
FEW_COLUMNS = 40
"""Each round keeps a third, until so few are left that a tree tries them all."""
USELESS = 0.08
"""Of the top column's importance. With more, weak columns are lost; with less, noise stays."""
MAX_DEPTH = 20
"""Deeper trees fit finer borders, and slow every prediction."""


@one_thread()
def fit_forest(
    rows: Rows, codes: Numbers, n_classes: int, n_trees: int, columns: Numbers | None = None
) -> Forest:

    if columns is None:
        columns = np.argsort(-_contrasts(rows, codes))[:MAX_COLUMNS]
    table = densified(rows[:, columns])
    leaf, last = max(len(codes) // SCOUT_LEAVES, 2), False
    while not last:
        scouts = _trees(table, codes, SCOUTS, round(len(columns) ** 0.6), leaf)
        importances = sum(tree.tree_.compute_feature_importances(False) for tree in scouts)
        useful = max((importances >= USELESS * np.max(importances)).sum(), 2)
        last = len(columns) <= FEW_COLUMNS
        kept = np.argsort(-importances)[: useful if last else len(columns) // 3]
        columns, table = columns[kept], table[:, kept]
    trees = _trees(table, codes, n_trees, math.ceil(len(columns) ** 0.5), 1)
    return _compiled(trees, columns, n_classes)


def _contrasts(rows: Rows, codes: Numbers) -> NDArray[np.floating]:
    """The share of each column's variance that lies between the classes."""
    sizes, mean = np.bincount(codes).clip(min=1), rows.mean(0)
    averaging = sparse.csr_array((1 / sizes[codes], (codes, np.arange(len(codes)))))
    means = densified(averaging.astype(rows.dtype) @ rows)
    return np.bincount(codes) @ (means - mean) ** 2 / ((rows * rows).mean(0) - mean**2).clip(1e-30)


def _trees(table: Rows, codes: Numbers, count: int, tried: int, leaf: int) -> Iterator[Any]:
    """Each on a bootstrap sample, and one at a time: a tree holds every class at every node."""
    table, random = np.asfortranarray(table), np.random.RandomState(draw_seed())
    options = {"max_features": tried, "min_samples_leaf": leaf, "max_depth": MAX_DEPTH}
    for _ in range(count):
        drawn = np.bincount(random.randint(len(codes), size=len(codes)), minlength=len(codes))
        tree = DecisionTreeClassifier(random_state=random, **options)
        with config_context(skip_parameter_validation=True):
            tree.fit(table, codes, drawn.astype(float), check_input=False)
        yield tree


def _compiled(trees: Iterable[Any], columns: Numbers, n_classes: int) -> Forest:
    roots, parts, depth = [0], [], 0
    for tree in trees:
        nodes = tree.tree_
        children = np.stack([nodes.children_left, nodes.children_right], axis=1)
        children = roots[-1] + np.where(children < 0, np.arange(len(children))[:, None], children)
        votes = tree.classes_[nodes.value[:, 0].argmax(1)]
        parts.append((nodes.feature.clip(min=0), nodes.threshold.copy(), children, votes))
        roots.append(roots[-1] + len(children))
        depth = max(depth, nodes.max_depth)
    tested, thresholds, links, classes = (
        torch.from_numpy(np.concatenate(it)) for it in zip(*parts, strict=True)
    )
    starts = torch.from_numpy(columns), torch.tensor(roots[:-1]).int()
    return Forest(*starts, tested.int(), thresholds, links.int(), classes.int(), depth, n_classes)
