"""Evenly spread draws of a shape, and the geometry that follows from them."""

import torch
from scipy.optimize import brentq
from scipy.spatial import ConvexHull, QhullError
from torch import Tensor

from sharp.randomness import Redirected, permutation
from sharp.shapes.contract import Params, Shape
from sharp.shapes.parameters import repeated

OVERSAMPLING = 16


def cube_lattice(count: int, dims: int) -> Tensor:
    """Points of the open unit cube: equal steps along one axis, golden steps along the others."""
    golden = brentq(lambda x: x**dims - x - 1, 1, 2) if dims > 1 else 1.0
    steps = torch.tensor(
        [1 / count, *(golden**-axis for axis in range(1, dims))], dtype=torch.double
    )
    lattice = (torch.arange(count)[:, None] + 0.5) * steps % 1
    return lattice.float().clamp(1e-6, 1 - 1e-6)


def thinned(points: Tensor, count: int) -> Tensor:
    """The indices of `count` points that follow the density of all, without a sample's clumps.

    The points are halved along their widest axis again and again, and each cell keeps its most
    central point. `count` is a power of two.
    """
    if len(points) <= count:
        return torch.arange(len(points))
    size = min(len(points) // count, OVERSAMPLING) * count
    cells = permutation(len(points))[:size][None]
    while len(cells) < count:
        members = points[cells]
        widest = members.var(1).argmax(-1)
        along = members[torch.arange(len(cells)), :, widest]
        cells = cells.gather(1, along.argsort(dim=1, stable=True)).view(2 * len(cells), -1)
    members = points[cells]
    central = (members - members.mean(1, keepdim=True)).norm(dim=-1).argmin(1)
    return cells[torch.arange(count), central]


def even_draws(shape: Shape, params: Params, count: int, dims: int) -> Tensor:
    """Up to `count` draws for one set of parameters, spread evenly over the shape's coverage."""
    points = shape.from_cube(repeated(params, count), cube_lattice(count, dims))
    if points is None:
        with Redirected():
            many = shape.sample(repeated(params, OVERSAMPLING * count))
        points = many[thinned(many, count)]
    density = shape.log_density(repeated(params, count), points)
    if density is None:
        return central(points.double(), shape.coverage())
    return points[density.topk(round(shape.coverage() * count)).indices].double()


def central(points: Tensor, share: float) -> Tensor:
    """The given share of the points, by Mahalanobis distance from their mean."""
    distance = ((points - points.mean(0)) @ whitening(points)).norm(dim=1)
    return points[distance.argsort()[: round(share * len(points))]]


def whitening(points: Tensor) -> Tensor:
    """The symmetric map to unit covariance."""
    centred = points - points.mean(0)
    variances, axes = torch.linalg.eigh(centred.T @ centred / len(points))
    least = (1e-6 * variances.max()).clamp(min=1e-12)
    return axes * variances.maximum(least).rsqrt() @ axes.T


def spread(points: Tensor) -> Tensor:
    """The root mean square distance from the mean."""
    return points.var(-2, correction=0).sum(-1).sqrt()


def outline(shape: Shape, params: Params, draws: Tensor) -> Tensor:
    """The shape's own outline, or else the corners of its draws' hull."""
    own = shape.outline(params)
    return hull(draws)[0] if own is None else own.double()


def area(shape: Shape, params: Params, draws: Tensor) -> float:
    """The shape's own area, or else that inside its outline."""
    if (own := shape.area(params)) is not None:
        return float(own)
    if draws.shape[1] != 2:
        return hull(draws)[1]
    return enclosed(outline(shape, params, draws))


def enclosed(corners: Tensor) -> float:
    """The area inside a ring of corners."""
    x, y = (corners - corners.mean(0)).T
    return abs(float(x @ y.roll(1) - y @ x.roll(1))) / 2


def hull(points: Tensor) -> tuple[Tensor, float]:
    """The corners of the convex hull, in order in 2-D, and its length, area or volume."""
    if points.shape[1] == 1:
        return torch.stack([points.amin(0), points.amax(0)]), float(points.max() - points.min())
    try:
        found = ConvexHull(points.numpy())
    except QhullError:  # too few points, or all in a line
        return points[torch.cat([points.argmin(0), points.argmax(0)])], 0.0
    return points[found.vertices], found.volume
