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
from sharp.threads import one_thread

FEW_SITES = 256
MANY_ROWS = 1000
DRAWS_PER_SITE = 8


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


@one_thread()
def fit_shaping(
    sketch: Sketch, spaces: list[ParameterSpace], strength: float, effort: float, progress: Progress
) -> tuple[Shaping, dict[int, ClusterShape]]:
    """`spaces` holds the shape of every class, whether or not it has rows."""
    placements = place_shapes(sketch, [spaces[c] for c in sketch.clusters], effort, progress)
    maps, interiors, shapes = {}, {}, {}
    for index, cluster in enumerate(progress.track(sketch.clusters, "Filling shapes")):
        sites = FEW_SITES if sketch.counts[index] <= MANY_ROWS else 2 * FEW_SITES
        shapes[cluster], draws = _described(placements[index], DRAWS_PER_SITE * sites)
        points = sketch.points[index]
        if len(points) >= 8 * sites:
            points = points[thinned(points, 4 * sites)]
        maps[cluster] = fit_transport(points, draws, sites)
        if interior := interior_if_concave(shapes[cluster], draws):
            interiors[cluster] = interior
    return Shaping(maps, interiors, strength), shapes


def _described(placed: Placed, count: int) -> tuple[ClusterShape, Tensor]:
    shape, dims, size = placed.space.shape, placed.space.dims, placed.size
    params = placed.params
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
