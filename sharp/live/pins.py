"""Pins: groups of rows whose centre is held at a place, while the rows may move around it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.data.groups import group_means
from sharp.data.rows import untensored

FURTHEST = 10.0


@dataclass(frozen=True, eq=False)
class Pin:
    """Holds the rows with these `ids` or, without any, the cluster with this label.

    `at` is one place for their centre, (dims,), or a place for each row, (rows, dims).
    """

    ids: pd.Index | None
    cluster: Any
    at: NDArray[np.float64]

    def arguments(self) -> dict[str, Any]:
        held = {"cluster": self.cluster} if self.ids is None else {"rows": self.ids.tolist()}
        return held | {"at": self.at.tolist()}


def checked_points(
    name: str, values: Any, shapes: list[Any], furthest: float = FURTHEST
) -> NDArray[np.float64]:
    """Places in the plot, as a new array with one of these shapes."""
    points = np.array(untensored(values), dtype=np.float64)
    if points.shape not in shapes:
        expected = " or ".join(map(str, shapes))
        raise ValueError(f"{name} has the shape {points.shape}, but must have {expected}.")
    if not (np.abs(points) <= furthest).all():
        raise ValueError(
            f"{name} must be finite and within ±{furthest:g}; the plot's radius is about 1."
        )
    return points


def released(pins: tuple[Pin, ...], ids: pd.Index | None, cluster: Any = None) -> tuple[Pin, ...]:
    """The pins without their hold on these rows or, if `ids` is None, on this cluster."""
    kept = []
    for pin in pins:
        if pin.ids is None or ids is None:
            if pin.ids is not None or ids is not None or pin.cluster != cluster:
                kept.append(pin)
        elif (stays := ~pin.ids.isin(ids)).any():
            kept.append(Pin(pin.ids[stays], None, pin.at[stays] if pin.at.ndim == 2 else pin.at))
    return tuple(kept)


@dataclass(frozen=True)
class Holds:
    """Pins by number: point `points[i]` belongs to the group held at `places[groups[i]]`."""

    points: Tensor
    groups: Tensor
    places: Tensor

    @classmethod
    def of(cls, held: list[tuple[Tensor, Tensor]], count: int, dims: int) -> Self:
        """`held` pairs points with their `at`. A point that is held twice obeys the later one."""
        owners, places = torch.full((count,), -1), torch.empty(0, dims, dtype=torch.float64)
        for points, at in held:
            owners[points] = len(places) + (torch.arange(len(at)) if at.ndim == 2 else 0)
            places = torch.cat([places, at.view(-1, dims)])
        points = (owners >= 0).nonzero()[:, 0]
        used, groups = owners[points].unique(return_inverse=True)
        return cls(points, groups, places[used])

    def __len__(self) -> int:
        return len(self.places)

    def imposed(self, layout: Tensor) -> Tensor:
        """The layout, (points, dims), with each group moved to its place."""
        return self._centred(layout, self.places)

    def free(self, shift: Tensor) -> Tensor:
        """The part of a shift, (points, dims), that moves no group's centre."""
        return self._centred(shift, 0.0)

    def _centred(self, values: Tensor, centres: Tensor | float) -> Tensor:
        if not len(self):
            return values
        errors = centres - group_means(values[self.points], self.groups)
        return values.index_add(0, self.points, errors[self.groups])
