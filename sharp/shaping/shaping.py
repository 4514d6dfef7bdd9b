"""The second stage of a projection: each cluster's shape, and the map that fills it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import normalize

from sharp.errors import ShapeError
from sharp.progress import Progress
from sharp.shapes.draws import hull, thinned
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.parameters import ParameterSpace
from sharp.shaping.concave import Interior, interior_if_concave
from sharp.shaping.globe import flattened, frame_of, wrapped, wrapped_layout
from sharp.shaping.keeping import Kept, keep_shapes
from sharp.shaping.placement import place_shapes
from sharp.shaping.sketch import Sketch, members
from sharp.shaping.transport import fit_transport
from sharp.threads import one_thread, side_by_side

FEW_SITES = 256
MANY_ROWS = 1000
DRAWS_PER_SITE = 8


@dataclass(frozen=True)
class Shaping:
    """Moves points `strength` of the way from the layout into their clusters' shapes.

    A patch on the sphere is filled in a flat chart at the pole; its frame turns that into place.
    """

    maps: dict[int, Callable[[Tensor], Tensor]]
    interiors: dict[int, Interior]
    strength: float
    frames: dict[int, Tensor] = field(default_factory=dict)

    def __call__(self, clusters: Tensor, positions: Tensor) -> Tensor:
        shaped = positions.new_empty(len(positions), 3 if self.frames else positions.shape[1])
        for cluster, rows in members(clusters).items():
            shaped[rows] = self.move(cluster, positions[rows])
        return shaped

    def move(self, cluster: int, positions: Tensor) -> Tensor:
        """For the rows of one cluster. The ONNX export traces this."""
        if self.frames and cluster not in self.frames:
            return wrapped_layout(positions)  # noise, which has no patch
        points = self.maps[cluster](positions)
        if cluster in self.interiors:
            points = self.interiors[cluster](points)
        if not self.frames:
            return torch.lerp(positions, points, self.strength)
        shaped = wrapped(points) @ self.frames[cluster]
        return normalize(torch.lerp(wrapped_layout(positions), shaped, self.strength))


def fit_shaping(
    sketch: Sketch,
    spaces: list[ParameterSpace],
    strength: float,
    effort: float,
    progress: Progress,
    kept: Kept | None = None,
) -> tuple[Shaping, dict[int, ClusterShape]]:
    """`spaces` holds the shape of every class, whether or not it has rows."""
    on_sphere = spaces[0].shape.on_sphere
    if not on_sphere and sketch.points[0].shape[1] < spaces[0].dims:
        raise ShapeError(
            f"This layout was made for a sphere's surface, and is too flat to fill the shape "
            f"{spaces[0].shape.name!r}. Fit that shape afresh."
        )
    own, threads = [spaces[cluster] for cluster in sketch.clusters], torch.get_num_threads()
    interiors, frames, shapes, jobs = {}, {}, {}, []
    with one_thread():
        if kept:
            placements = keep_shapes(sketch, own, kept, effort, progress)
        else:
            placements = place_shapes(sketch, own, effort, progress)
        for index, cluster in enumerate(sketch.clusters):
            sites, count = _resolution(own[index], int(sketch.counts[index]))
            shapes[cluster], draws = placements[index].described(count)
            if on_sphere:
                frames[cluster] = frame_of(draws)
                draws = flattened(draws @ frames[cluster].T)
            points = sketch.points[index]
            if len(points) >= 8 * sites:
                points = points[thinned(points, 4 * sites)]
            contains = partial(_contains, shapes[cluster], frames.get(cluster))
            if interior := interior_if_concave(contains, draws):
                interiors[cluster] = interior
            solidity = solidity_of(shapes[cluster], draws) if interior and not on_sphere else 1.0
            jobs.append((points, draws, sites, solidity))
        fitted = side_by_side(lambda job: fit_transport(*job), jobs, threads)
        maps: dict[int, Callable[[Tensor], Tensor]] = dict(
            zip(progress.track(sketch.clusters, "Filling shapes"), fitted, strict=True)
        )
    return Shaping(maps, interiors, strength, frames), shapes


def _resolution(space: ParameterSpace, rows: int) -> tuple[int, int]:
    """How many sites stand for a shape, and from how many draws they are made."""
    if space.dims == 3 and not space.shape.on_sphere:
        # A solid needs more, or its rows keep well short of its faces.
        return 4 * FEW_SITES, 2 * DRAWS_PER_SITE * FEW_SITES
    sites = FEW_SITES if rows <= MANY_ROWS else 2 * FEW_SITES
    return sites, DRAWS_PER_SITE * sites


def solidity_of(shape: ClusterShape, draws: Tensor) -> float:
    """The share of its convex hull that a concave shape fills."""
    return shape.area / max(hull(draws)[1], shape.area, 1e-30)


def _contains(shape: ClusterShape, frame: Tensor | None, points: Tensor) -> Tensor:
    return torch.from_numpy(shape.contains(points if frame is None else wrapped(points) @ frame))
