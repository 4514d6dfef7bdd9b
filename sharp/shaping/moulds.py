"""Each cluster's learned shape, with all that filling it needs."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import torch
from torch import Tensor

from sharp.errors import ShapeError
from sharp.progress import Progress
from sharp.shapes.draws import hull
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.parameters import ParameterSpace
from sharp.shaping.concave import Interior, interior_if_concave
from sharp.shaping.globe import flattened, frame_of, wrapped
from sharp.shaping.keeping import Kept, keep_shapes
from sharp.shaping.placement import Placed, place_shapes
from sharp.shaping.sketch import Sketch
from sharp.shaping.transport import Target, target_of
from sharp.threads import one_thread

FEW_SITES = 256
MANY_ROWS = 1000
DRAWS_PER_SITE = 8


@dataclass(frozen=True)
class Mould:
    """A patch on the sphere is filled in a flat chart at the pole; `frame` turns that in place."""

    shape: ClusterShape
    target: Target
    interior: Interior | None
    frame: Tensor | None

    def moved(self, shift: Tensor) -> Self:
        target = replace(self.target, centre=self.target.centre + shift)
        interior = self.interior and replace(self.interior, centres=self.interior.centres + shift)
        return type(self)(self.shape.moved(shift.numpy()), target, interior, self.frame)


@one_thread()
def fit_moulds(
    sketch: Sketch,
    spaces: list[ParameterSpace],
    effort: float,
    progress: Progress,
    kept: Kept | None = None,
    *,
    fine: bool = True,
) -> dict[int, Mould]:
    """`spaces` holds the shape of every class, whether or not it has rows.

    Moulds that aren't `fine` are quicker to fill, and leave large clusters a little less even.
    """
    if not spaces[0].shape.on_sphere and sketch.points[0].shape[1] < spaces[0].dims:
        raise ShapeError(
            f"This layout was made for a sphere's surface, and is too flat to fill the shape "
            f"{spaces[0].shape.name!r}. Fit that shape afresh."
        )
    own = [spaces[cluster] for cluster in sketch.clusters]
    if kept:
        placements = keep_shapes(sketch, own, kept, effort, progress)
    else:
        placements = place_shapes(sketch, own, effort, progress)
    return {
        cluster: mould_of(placed, fine and rows > MANY_ROWS)
        for cluster, placed, rows in zip(
            sketch.clusters, placements, sketch.counts.tolist(), strict=True
        )
    }


def mould_of(placed: Placed, fine: bool) -> Mould:
    sites, count = _resolution(placed.space, fine)
    shape, draws = placed.described(count)
    frame = frame_of(draws) if placed.space.shape.on_sphere else None
    if frame is not None:
        draws = flattened(draws @ frame.T)
    interior = interior_if_concave(partial(_contains, shape, frame), draws)
    solidity = _solidity(shape, draws) if interior and frame is None else 1.0
    return Mould(shape, target_of(draws, sites, solidity), interior, frame)


def _resolution(space: ParameterSpace, fine: bool) -> tuple[int, int]:
    """How many sites stand for a shape, and from how many draws they are made."""
    if space.dims == 3 and not space.shape.on_sphere:
        # A solid needs more, or its rows keep well short of its faces.
        return 4 * FEW_SITES, 2 * DRAWS_PER_SITE * FEW_SITES
    sites = 2 * FEW_SITES if fine else FEW_SITES
    return sites, DRAWS_PER_SITE * sites


def _solidity(shape: ClusterShape, draws: Tensor) -> float:
    """The share of its convex hull that a concave shape fills."""
    return shape.area / max(hull(draws)[1], shape.area, 1e-30)


def _contains(shape: ClusterShape, frame: Tensor | None, points: Tensor) -> Tensor:
    return torch.from_numpy(shape.contains(points if frame is None else wrapped(points) @ frame))
