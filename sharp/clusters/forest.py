"""A random forest on the columns that matter, which smaller forests find first."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from sharp.data.groups import THREAD_ROWS
from sharp.data.rows import Rows, densified
from sharp.model.operators.columns import Forest
from sharp.randomness import draw_seed
from sharp.threads import one_thread, side_by_side

Numbers = NDArray[np.int64]

MAX_COLUMNS = 600
"""Of more, only those are tried whose means differ most by class. More take longer."""
SCOUTS = 6
SCOUT_LEAVES = 64
SCOUT_ROWS = 3000
"""The trees in a round of choosing columns, and their size. More find fainter ones, slowly."""
FEW_COLUMNS = 40
"""Each round keeps a third, until so few are left that a tree tries them all."""
USELESS = 0.08
"""Of the top column's importance. With more, weak columns are lost; with less, noise stays."""
MAX_DEPTH = 20
"""Deeper trees fit finer borders, and slow every prediction."""


@one_thread()
def fit_forest(
    rows: Rows, codes: Numbers, n_classes: int, n_trees: int, folds: Sequence[Forest] = ()
) -> Forest:
    """`folds` are the forests by which this one was judged.

    It chooses among their columns, since a fresh search could miss what they found. And it keeps
    those that several of them use, without which it would be less accurate than they are.
    """
    n_scouts = min(math.ceil(n_trees / 3), SCOUTS)
    if folds:
        found, uses = np.unique(np.concatenate([it.columns for it in folds]), return_counts=True)
        columns = _scouted(rows, codes, found, n_scouts)
        columns = np.append(columns, np.setdiff1d(found[uses > 1], columns))
    else:
        columns = np.argsort(-_contrasts(rows, codes))[:MAX_COLUMNS]
        columns = _scouted(rows, codes, columns, n_scouts)
    tried = math.ceil(len(columns) ** 0.5)
    trees = _trees(densified(rows[:, columns]), codes, n_trees, tried, len(codes), 1)
    return _compiled(trees, columns, n_classes)


def _scouted(rows: Rows, codes: Numbers, columns: Numbers, n_scouts: int) -> Numbers:
    """The useful ones of these columns, the most important first."""
    table, size = densified(rows[:, columns]), min(len(codes), SCOUT_ROWS)
    leaf = max(size // SCOUT_LEAVES, 2)
    while True:
        scouts = _trees(table, codes, n_scouts, round(len(columns) ** 0.6), size, leaf)
        importances = sum(tree.tree_.compute_feature_importances(False) for tree in scouts)
        order = np.argsort(-importances, stable=True)  # unused ones keep their order
        if len(columns) <= FEW_COLUMNS:
            return columns[order[: max((importances >= USELESS * np.max(importances)).sum(), 2)]]
        kept = order[: len(columns) // 3]
        columns, table = columns[kept], table[:, kept]


def _contrasts(rows: Rows, codes: Numbers) -> NDArray[np.floating]:
    """The share of each column's variance that lies between the classes."""
    sizes, mean = np.bincount(codes).clip(min=1), rows.mean(0)
    averaging = sparse.csr_array((1 / sizes[codes], (codes, np.arange(len(codes)))))
    means = densified(averaging.astype(rows.dtype) @ rows)
    return np.bincount(codes) @ (means - mean) ** 2 / ((rows * rows).mean(0) - mean**2).clip(1e-30)


def _trees(
    table: Rows, codes: Numbers, count: int, tried: int, size: int, leaf: int
) -> Iterator[Any]:
    """Each on a bootstrap sample of `size`. Use them as they come: each node holds every class."""
    table = np.asfortranarray(table)
    options = {"max_features": tried, "min_samples_leaf": leaf, "max_depth": MAX_DEPTH}

    def grow(seed: np.random.SeedSequence) -> Any:
        random = np.random.RandomState(np.random.PCG64(seed))
        drawn = np.bincount(random.randint(len(codes), size=size), minlength=len(codes))
        tree = DecisionTreeClassifier(random_state=random, **options)
        with config_context(skip_parameter_validation=True):
            return tree.fit(table, codes, drawn.astype(float), check_input=False)

    seeds = np.random.SeedSequence(draw_seed()).spawn(count)
    return side_by_side(grow, seeds) if size >= THREAD_ROWS else map(grow, seeds)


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
