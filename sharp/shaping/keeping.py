"""Placing shapes for a refit, so that the clusters of an earlier plot stay where they were."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from sharp.progress import Progress
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.parameters import ParameterSpace
from sharp.shaping.family import Family
from sharp.shaping.overlap import separating_shifts
from sharp.shaping.placement import MARGIN, Placed, place_shapes
from sharp.shaping.sketch import Sketch

DRAWS = 256

Kept = Mapping[int, tuple[ClusterShape, float]]
"""By cluster: its earlier shape, and the factor by which the area of that should grow."""


def keep_shapes(
    sketch: Sketch,
    spaces: list[ParameterSpace],
    kept: Kept,
    effort: float,
    progress: Progress,
) -> list[Placed]:
    """Like `place_shapes`, but for the clusters that have a shape to keep.

    Shapes that can't slide, as in a fan or on a sphere, don't grow, and a new cluster among them
    has them all placed afresh.
    """
    old = {index: kept[c][0] for index, c in enumerate(sketch.clusters) if c in kept}
    slides = all(can_slide(space) for space in dict.fromkeys(spaces))
    if not old or (len(old) < len(spaces) and not slides):
        return place_shapes(sketch, spaces, effort, progress)
    factors = {index: kept[sketch.clusters[index]][1] if slides else 1.0 for index in old}
    placed = {index: grown(old[index], spaces[index], factors[index]) for index in old}
    areas = {index: old[index].area * factors[index] for index in old}
    margin = MARGIN * float(np.mean(list(areas.values()))) ** (1 / spaces[0].dims)
    if max(factors.values()) > 1:
        placed = _parted(placed, set(old), margin)
    if len(old) < len(spaces):
        fresh = place_shapes(sketch, spaces, effort, progress)
        factor = sum(areas.values()) / sum(fresh[index].described(DRAWS)[0].area for index in old)
        added = {index for index in range(len(spaces)) if index not in old}
        for index in sorted(added):
            shape = fresh[index].described(DRAWS)[0]
            shift = sketch.points[index].median(0).values.numpy() - shape.centre
            placed[index] = grown(shape.moved(shift), spaces[index], factor)
        placed = _parted(placed, added, margin)
    return [placed[index] for index in range(len(spaces))]


def can_slide(space: ParameterSpace) -> bool:
    areas = torch.ones(1, dtype=torch.float32)
    return not space.shape.on_sphere and Family(space, [0], areas).slide is not None


def grown(shape: ClusterShape, space: ParameterSpace, factor: float = 1.0) -> Placed:
    """The shape with `factor` times its area, about the same centre."""
    ratio = factor ** (1 / space.dims)
    params = {name: torch.tensor(value) for name, value in shape.params.items()}
    origin = ratio * shape.origin + (1 - ratio) * shape.centre
    return Placed(space, params, ratio * shape.size, origin)


def _parted(placed: dict[int, Placed], movable: set[int], margin: float) -> dict[int, Placed]:
    outlines = [torch.from_numpy(each.described(DRAWS)[0].outline) for each in placed.values()]
    shifts = separating_shifts(outlines, torch.tensor([it in movable for it in placed]), margin)
    return {
        index: replace(each, origin=each.origin + shift)
        for (index, each), shift in zip(placed.items(), shifts.numpy(), strict=True)
    }
