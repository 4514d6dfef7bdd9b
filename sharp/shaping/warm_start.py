"""Keeping the shapes of an earlier plot: in a refit, and in live steering."""

from collections.abc import Callable

import torch
from torch import Tensor

from sharp.shapes.fitted import ClusterShape
from sharp.shapes.parameters import ParameterSpace
from sharp.shaping.family import Family
from sharp.shaping.overlap import margin_of, separating_shifts


def keep_shapes(
    kept: dict[int, ClusterShape],
    spaces: list[ParameterSpace],
    sites: Tensor,
    areas: Tensor,
    learn: Callable[[], list[ClusterShape]],
    *,
    in_place: bool,
) -> list[ClusterShape]:
    """The kept shapes at their new sites and areas, and shapes from `learn` for the other clusters.

    With `in_place`, the new ones give way to them. Shapes that can't slide, as in a fan or on a
    sphere, stay as they are, and a new cluster among them has them all learned afresh.
    """
    complete, dims = len(kept) == len(spaces), spaces[0].dims
    if not (kept and all(map(can_slide, dict.fromkeys(spaces)))):
        return [kept[index] for index in range(len(spaces))] if complete else learn()
    found = (dict(enumerate([] if complete else learn())) | kept).items()
    shapes = [
        shape.moved(sites[index].numpy() - shape.centre).scaled(
            (float(areas[index]) / shape.area) ** (1 / dims)
        )
        for index, shape in sorted(found)
    ]
    old, margin = torch.tensor([it in kept for it in range(len(spaces))]), margin_of(areas, dims)
    if not in_place:
        return _separated(shapes, torch.ones_like(old), margin)
    if any(shapes[index].area > 1.001 * shape.area for index, shape in kept.items()):
        grown = _separated([shapes[index] for index in kept], old[old], margin)
        shapes = list((dict(enumerate(shapes)) | dict(zip(kept, grown, strict=True))).values())
    return _separated(shapes, ~old, margin)


def can_slide(space: ParameterSpace) -> bool:
    return not space.shape.on_sphere and Family(space, [0]).slide is not None


def _separated(shapes: list[ClusterShape], movable: Tensor, margin: float) -> list[ClusterShape]:
    shifts = separating_shifts([torch.from_numpy(it.outline) for it in shapes], movable, margin)
    return [shape.moved(shift) for shape, shift in zip(shapes, shifts.numpy(), strict=True)]
