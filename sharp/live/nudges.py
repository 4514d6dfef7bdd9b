"""How the edge weights answer a change of the context, with the edges themselves held.

The force is linear in those weights, so this is all that B needs. It is measured by a small nudge
through the code that prepares the data, which covers scaling, the cosine and PCA alike.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from sharp.live.graph import Graph
from sharp.live.metric import Metric
from sharp.live.moment import Moment

FIRST_NUDGE = 1e-2
LARGEST_NUDGE = 0.2
SMALL_CHANGE = 1e-7
SMALL_CHANGE_UNDER_PCA = 1e-4
"""The components are found in float32, and the change must stand out from their rounding."""
TRIALS = 8


def edge_slopes(moment: Moment, weights: Any, blend: float, data: Any) -> Tensor:
    context, metric = moment.context, moment.graph.metric
    rows, features = context.frame.rows, metric.features
    graph, slopes = moment.graph, torch.zeros_like(moment.graph.edges[1])
    # At λ = 0 the graph has no classes, and rightly: their pull grows as λ².
    if _checked("class_blend", blend, ()) and graph.clusters is not None:
        slopes += blend * _slope(graph, lambda by: (features, graph.blend + by), 1.0, SMALL_CHANGE)
    if weights is not None:
        change = _checked("weights", weights, context.weights.shape)
        # Weights can't go below 0, so each sign is tried upwards.
        slopes += _weight_slope(moment, change.clip(min=0))
        slopes -= _weight_slope(moment, (-change).clip(min=0))
    if data is not None and (moves := _checked("data", data, rows.shape)).any():
        dense = rows.toarray() if sparse.issparse(rows) else rows
        slopes += _slope(
            graph,
            lambda by: (metric.preparation.features(dense + by * moves), graph.blend),
            (np.ptp(dense, axis=0).max() or 1.0) / np.abs(moves).max(),
            SMALL_CHANGE,
        )
    return slopes


def _weight_slope(moment: Moment, rise: NDArray[np.float64]) -> Tensor | float:
    if not rise.any():
        return 0.0
    context, graph = moment.context, moment.graph

    def nudged(by: float) -> tuple[Tensor, float]:
        changed = context.with_options(feature_weights=context.weights + by * rise)
        return Metric(changed).features, graph.blend

    reduced = graph.metric.preparation.components is not None
    small = SMALL_CHANGE_UNDER_PCA if reduced else SMALL_CHANGE
    return _slope(graph, nudged, context.weights.max() / rise.max(), small)


def _slope(
    graph: Graph, nudged: Callable[[float], tuple[Tensor, float]], scale: float, small: float
) -> Tensor:
    """The nudge is resized until its effect is `small`, whatever units it is in."""
    weights, by = graph.edges[1], FIRST_NUDGE * scale
    for _ in range(TRIALS):
        change = graph.weights_under(*nudged(by)) - weights
        slope, excess = change / by, float(change.norm() / weights.norm()) / small
        better = min(by / max(excess, 1e-30), scale * LARGEST_NUDGE)
        if 0.1 < better / by < 10:
            break
        by = better
    return slope


def _checked(name: str, change: Any, shape: tuple[int, ...]) -> NDArray[np.float64]:
    values = np.asarray(() if isinstance(change, Mapping) else change, dtype=np.float64)
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError(f"The change of {name} must be finite, and have the shape {shape}.")
    return values
