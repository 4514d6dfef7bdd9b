"""The second stage of a projection: each cluster's shape, and the map that fills it."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sharp.progress import Progress
from sharp.shapes.draws import area, even_draws, outline, thinned
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.parameters import ParameterSpace
from sharp.shaping.concave import Interior, interior_if_concave
from sharp.shaping.placement import Placed, place_shapes
from sharp.shaping.sketch import Sketch, members
from sharp.shaping.transport import TransportMap, fit_transport


@dataclass(frozen=True)
class Shaping:
    """Moves points `strength` of the way from the layout into their clusters' shapes."""

    maps: dict[int, TransportMap]
    interiors: dict[int, Interior]
    strength: float

    def __call__(self, clusters: Tensor, positions: Tensor) -> Tensor:
        shaped = torch.empty_like(positions)
        for cluster, rows in members(clusters).items():
            shaped[rows] = self.maps[cluster](positions[rows])
            if cluster in self.interiors:
                shaped[rows] = self.interiors[cluster](shaped[rows])
        return torch.lerp(positions, shaped, self.strength)


def fit_shaping(
    sketch: Sketch, spaces: list[ParameterSpace], strength: float, effort: float, progress: Progress
) -> tuple[Shaping, dict[int, ClusterShape]]:
    """`spaces` holds the shape of every class, whether or not it has rows."""
    placements = place_shapes(sketch, [spaces[c] for c in sketch.clusters], effort, progress)
    maps, interiors, shapes = {}, {}, {}
    for index, cluster in enumerate(progress.track(sketch.clusters, "Filling shapes")):
        points = sketch.points[index]
        # A lattice of draws could only show where they are far fewer than the rows.
        count = 256 if sketch.counts[index] <= 1000 else 512 if sketch.counts[index] <= 8000 else 1024
        shapes[cluster], draws = _described(placements[index], count)
        if len(points) >= 8 * count:
            points = points[thinned(points, 4 * count)]
        maps[cluster] = fit_transport(points, draws)
        if interior := interior_if_concave(shapes[cluster], draws):
            interiors[cluster] = interior
    return Shaping(maps, interiors, strength), shapes


def _described(placed: Placed, count: int) -> tuple[ClusterShape, Tensor]:
    shape, dims, size = placed.space.shape, placed.space.dims, placed.size
    params = placed.space.values(placed.raw)
    draws = even_draws(shape, params, count, dims)
    described = ClusterShape(
        shape,
        {name: value.numpy().copy() for name, value in params.items()},
        size,
        size * draws.mean(0).numpy(),
        size**dims * area(shape, params, draws),
        size * outline(shape, params, draws).numpy(),
        {name: value[None].clone() for name, value in params.items()},
    )
    return described, size * draws
