"""What can be said of a cluster's shape when each of its rows has parameters of its own."""

import numpy as np
import torch
from torch import Tensor

from sharp.data.groups import members
from sharp.model.operators.variational import VariationalEncoder
from sharp.randomness import permutation
from sharp.shapes.contract import Shape
from sharp.shapes.draws import central, hull
from sharp.shapes.fitted import ClusterShape, in_any_support
from sharp.shapes.parameters import selected

OUTLINED_SHARE = 0.95
"""Of a cluster's rows. With more, its outliers would decide the outline."""


def cluster_shapes(
    encoder: VariationalEncoder, features: Tensor, points: Tensor, clusters: Tensor
) -> dict[int, ClusterShape]:
    shapes = {}
    for cluster, own in members(clusters).items():
        route = int(encoder.routes[cluster])
        params = encoder.params(route, encoder.hidden(features[own]))
        shapes[cluster] = _described(encoder.shapes[route], params, points[own])
    return shapes


def _described(shape: Shape, params: dict[str, Tensor], points: Tensor) -> ClusterShape:
    """Enough of the rows' own parameters are kept that their supports hold all the rows."""
    kept: list[Tensor] = []
    outside = permutation(len(points))
    while len(outside) and len(kept) < 32:
        kept.append(outside[:64])
        outside = outside[64:]
        covered = in_any_support(shape, selected(params, kept[-1]), points[outside].float())
        outside = outside[~covered]
    corners, area = hull(central(points, OUTLINED_SHARE))
    return ClusterShape(
        shape,
        {name: np.median(values.numpy(), axis=0) for name, values in params.items()},
        1.0,
        points.mean(0).numpy(),
        area,
        corners.numpy(),
        selected(params, torch.cat(kept)),
    )
