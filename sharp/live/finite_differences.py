"""How the force answers a change of the context, with the edges themselves held.

The force is linear in the edges' weights. Their slopes are measured by finite differences through
the code that prepares the data, which covers scaling, the cosine and PCA alike.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.data.rows import densified
from sharp.layout.attraction import Attraction, edge_weights
from sharp.layout.cost import cohesion_of
from sharp.live.coupling import Coupling
from sharp.live.state import State
from sharp.neighbors.graph import Graph, blended_lengths, squared_lengths

SMALL_CHANGE = 1e-7
SMALL_CHANGE_UNDER_PCA = 1e-4
"""The components are found in float32, and the change must stand out from their rounding."""


def force_slope(now: State, weights: Any, blend: float, data: Any) -> Tensor:
    context, nodes, coupling = now.context, now.nodes, now.coupling
    rows, state = context.frame.rows, now.flow.state
    blend = float(_checked("class_blend", blend, ()))
    change = np.zeros(1) if weights is None else _checked("weights", weights, context.weights.shape)
    moves = np.zeros(1) if data is None else _checked("data", data, rows.shape)
    force, slopes = torch.zeros_like(state), torch.zeros_like(coupling.edges.lengths.T)
    if coupling.blend == 1:  # each class is one node, without edges
        return force
    # At λ = 0 the cost has no classes, and rightly: their pull grows as λ².
    if blend and coupling.blend:
        slopes += blend * _slope(coupling, lambda by: (nodes.features, coupling.blend + by), 1.0)
        low, high = (
            cohesion_of(coupling.partition.clusters, coupling.blend + by).force(state)
            for by in (-SMALL_CHANGE, SMALL_CHANGE)
        )
        force += blend * (high - low) / (2 * SMALL_CHANGE)
    # Weights can't go below 0, so each sign is tried upwards.
    slopes += _weight_slope(now, change.clip(min=0)) - _weight_slope(now, (-change).clip(min=0))
    if moves.any():
        own, moves = rows[nodes.rows.numpy()], moves[nodes.rows.numpy()]
        dense = densified(own)
        slopes += _slope(
            coupling,
            lambda by: (nodes.preparation.features(dense + by * moves), coupling.blend),
            (np.ptp(dense, axis=0).max() or 1.0) / (np.abs(moves).max() or 1.0),
        )
    return force + Attraction(coupling.edges.neighbours, slopes).force(state)


def _weight_slope(now: State, rise: NDArray[np.float64]) -> Tensor | float:
    if not rise.any():
        return 0.0
    context, rows = now.context, now.context.frame.rows[now.nodes.rows.numpy()]

    def changed(by: float) -> tuple[Tensor, float]:
        other = context.with_options(feature_weights=context.weights + by * rise)
        return other.nodes().preparation.features(rows), now.coupling.blend

    reduced = now.nodes.preparation.components is not None
    small = SMALL_CHANGE_UNDER_PCA if reduced else SMALL_CHANGE
    return _slope(now.coupling, changed, context.weights.max() / rise.max(), small)


def _slope(
    coupling: Coupling,
    changed: Callable[[float], tuple[Tensor, float]],
    scale: float,
    small: float = SMALL_CHANGE,
) -> Tensor:
    """The step is resized until its effect is `small`, whatever units it is in."""
    weights, neighbours, by = edge_weights(coupling.edges), coupling.edges.neighbours, scale / 100
    for _ in range(8):
        features, blend = changed(by)
        plain = Graph(neighbours, squared_lengths(features, neighbours))
        lengths = blended_lengths(plain, features, coupling.partition.clusters, blend)
        change = edge_weights(Graph(neighbours, lengths)) - weights
        slope, excess = change / by, float(change.norm() / weights.norm()) / small
        better = min(by / max(excess, 1e-30), scale / 5)
        if 0.1 < better / by < 10:
            break
        by = better
    return slope


def _checked(name: str, change: Any, shape: tuple[int, ...]) -> NDArray[np.float64]:
    values = np.asarray(() if isinstance(change, Mapping) else change, dtype=np.float64)
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError(f"The change of {name} must be finite, and have the shape {shape}.")
    return values
