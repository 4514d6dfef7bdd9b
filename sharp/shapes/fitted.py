"""What a fit has learned about one cluster's shape."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from sharp.shapes.contract import Shape
from sharp.shapes.parameters import repeated


@dataclass(frozen=True, eq=False)
class ClusterShape:
    """A cluster's shape. A point is `origin` plus `size` times a draw of `shape` with `params`.

    Attributes:
        shape: The plugin, with its options.
        params: The learned parameters. The variational method learns them for each row, and these
            are the cluster's medians.
        size: Plot units per unit of the parameters.
        centre: Its middle, in the plot.
        outline: Its edge, in the plot: (vertices, dims).
        area: The area that it covers; in 3-D, the volume.
        members: The sets of parameters whose supports together hold the cluster's rows: one for
            the transport method, many for the variational.
        origin: Not 0 only for a shape that was moved after it was learned.
    """

    shape: Shape
    params: dict[str, NDArray[np.float32]]
    size: float
    centre: NDArray[np.float64]
    area: float
    outline: NDArray[np.float64] = field(repr=False)
    members: dict[str, Tensor] = field(repr=False)
    origin: NDArray[np.float64] | float = field(default=0.0, repr=False)

    def contains(self, Z: ArrayLike) -> NDArray[np.bool_]:
        """Whether each point of the plot lies in the support."""
        Z = np.atleast_2d(Z)
        if Z.shape[1:] != self.centre.shape:
            raise ValueError(f"Z must have {len(self.centre)} columns, not the shape {Z.shape}.")
        points = torch.tensor((Z - self.origin) / self.size, dtype=torch.float32)
        return in_any_support(self.shape, self.members, points).numpy()

    def moved(self, shift: NDArray[np.float64]) -> Self:
        origin, centre, outline = self.origin + shift, self.centre + shift, self.outline + shift
        return replace(self, origin=origin, centre=centre, outline=outline)

    def scaled(self, ratio: float) -> Self:
        """With lengths multiplied by `ratio`, about the same centre."""
        if ratio == 1:
            return self
        origin, outline = (
            self.centre + ratio * (it - self.centre) for it in (self.origin, self.outline)
        )
        area = self.area * ratio ** len(self.centre)
        return replace(self, size=self.size * ratio, area=area, origin=origin, outline=outline)

    def carried(self, points: Tensor, other: ClusterShape) -> Tensor:
        """Points of this shape, at their places in a moved or scaled copy of it."""
        if other is self:
            return points
        offsets = points - torch.from_numpy(self.centre)
        return torch.from_numpy(other.centre) + offsets * (other.size / self.size)


def in_any_support(shape: Shape, members: dict[str, Tensor], points: Tensor) -> Tensor:
    count = len(next(iter(members.values())))
    return torch.cat(
        [
            shape.contains(repeated(members, len(chunk)), chunk.expand(count, -1, -1)).any(0)
            for chunk in points.split(2**18 // count)
        ]
    )
