"""Any convex polygon."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator
from scipy.spatial import ConvexHull, QhullError

from sharp import Polygonal, Shape, hookimpl

MAX_CORNERS = 1000


class Polygon(Polygonal):
    """A convex polygon: regular with `sides` sides (five by default), or with given `vertices`."""

    name = "polygon"

    sides: int | None = Field(default=None, ge=3, le=MAX_CORNERS)
    vertices: list[tuple[float, float]] | None = Field(default=None, max_length=MAX_CORNERS)

    def rings(self) -> list[NDArray[np.float64]]:
        if self.vertices is not None:
            return [_convex(np.array(self.vertices))]
        sides = self.sides or 5
        turns = (np.arange(sides) + 0.5) * 2 * np.pi / sides  # with a side at the bottom
        return [np.stack([np.sin(turns), -np.cos(turns)], axis=1)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.sides is not None and self.vertices is not None:
            raise ValueError("`sides` or `vertices`, not both")
        self.rings()
        return self


def _convex(vertices: NDArray[np.float64]) -> NDArray[np.float64]:
    """The corners in order, whichever order they came in."""
    try:
        hull = ConvexHull(vertices.reshape(-1, 2))
    except QhullError, ValueError:
        raise ValueError("three or more `vertices` that aren't all in a line") from None
    depths = -(vertices @ hull.equations[:, :2].T + hull.equations[:, 2]).max(axis=1)
    if depths.max() > 1e-3 * np.sqrt(hull.volume):
        raise ValueError(
            f"convex `vertices`, but {vertices[depths.argmax()].tolist()} is a dent. "
            "The plugin sharp-shape-outline draws concave outlines"
        )
    return vertices[hull.vertices]


@hookimpl
def sharp_shapes() -> list[type[Shape]]:
    return [Polygon]
