"""Stars, and clusters in any outline, for ShaRP."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

import sharp
from sharp_shape_outline.regions import MAX_GIVEN, FillRule, Ring, edges, filled, with_holes
from sharp_shape_outline.svg import subpaths

HEART = "M50 92C22 68 2 52 2 31A25 25 0 0 1 50 21A25 25 0 0 1 98 31C98 52 78 68 50 92Z"

Corners = Annotated[list[tuple[float, float]], Field(min_length=3, max_length=MAX_GIVEN)]


class Star(sharp.Polygonal):
    """A star with a point at the top, filled evenly."""

    name = "star"
    contract = 1

    stretch: bool = False
    points: int = Field(default=5, ge=3, le=50)
    inner: float = Field(default=0.45, ge=0.1, le=1)

    def rings(self) -> list[Ring]:
        turns = np.arange(2 * self.points) * np.pi / self.points
        radii = np.tile([1, self.inner], self.points)
        return [np.stack([radii * np.sin(turns), radii * np.cos(turns)], axis=1)]


class Outline(sharp.Polygonal):
    """What lies inside an SVG `path`, or inside `vertices` less its `holes`. A heart by default."""

    name = "outline"
    contract = 1

    stretch: bool = False
    path: str | None = None
    fill_rule: FillRule = "auto"
    vertices: Corners | None = None
    holes: list[Corners] = []

    def rings(self) -> list[Ring]:
        if self.vertices is None:
            return edges(
                filled(subpaths(HEART if self.path is None else self.path), self.fill_rule)
            )
        holes = [np.array(hole) for hole in self.holes]
        return edges(with_holes(np.array(self.vertices), holes, self.fill_rule))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.path is not None and self.vertices is not None:
            raise ValueError("`path` or `vertices`, not both")
        if self.holes and self.vertices is None:
            raise ValueError("`vertices` around the `holes`; in a `path`, a hole is a subpath")
        self.rings()
        return self


@sharp.hookimpl
def sharp_shapes() -> list[type[sharp.Shape]]:
    return [Outline, Star]
