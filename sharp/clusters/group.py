"""A group of rows, which works out each of its measures once for all the tests that it is in."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack, qr
from torch import Tensor

from sharp.clusters.valleys import Array, median
from sharp.data.groups import members

TESTED_ROWS = 2000
"""Of each group. More would take longer, and find valleys too shallow to matter."""
MEASURED_ROWS = 256
"""Enough for a median."""
CENTRING_ROWS = 64
AXIS_ROWS = 500
"""Enough for a middle that outliers don't move, and for a group's longest axis."""

Numbers = NDArray[np.int64]


class Sample(NamedTuple):
    """Some rows by their numbers, their mean, and their offsets from it in single precision."""

    rows: Numbers
    mean: Array
    offsets: Array


class Group:
    """The `rows` with these numbers. `features` and `neighbours` are those of all rows."""

    def __init__(self, features: Array, neighbours: Numbers, rows: Numbers) -> None:
        self.features, self.neighbours, self.rows = features, neighbours, rows

    def __len__(self) -> int:
        return len(self.rows)

    def beside(self, rows: Numbers) -> Group:
        """Another group of the same table."""
        return Group(self.features, self.neighbours, rows)

    @cached_property
    def sample(self) -> Sample:
        """Without the rows over three times as far out as nine in ten stay under."""
        rows = thinned(self.rows, TESTED_ROWS)
        points = self.features.take(rows, 0).astype(np.float64, copy=False)
        middle = np.sort((some := thinned(points, CENTRING_ROWS)).T)[:, (len(some) - 1) // 2]
        points -= middle
        squares = np.einsum("ij,ij->i", points, points)
        if not (usual := squares <= 9 * np.sort(squares)[int(0.9 * (len(rows) - 1))]).all():
            rows, points = rows[usual], points[usual]
        shift = np.full(len(rows), 1 / len(rows)) @ points
        points -= shift
        return Sample(rows, middle + shift, points.astype(np.float32))

    @cached_property
    def scatter(self) -> Array:
        return self.sample.offsets.T @ self.sample.offsets

    @cached_property
    def reach(self) -> float:
        """The usual distance from a row to its furthest neighbour."""
        return median(self.lengths(-1))

    def lengths(self, rank: int) -> Array:
        """Those of the edges from some of the rows to their neighbours of this rank."""
        rows = thinned(self.rows, MEASURED_ROWS)
        offsets = self.features.take(rows, 0) - self.features.take(self.neighbours[rows, rank], 0)
        return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))

    def edges_to(self, other: Group) -> NDArray[np.bool_]:
        """Which of each row's edges end in the other group."""
        inside = np.zeros(len(self.features), bool)
        inside[other.rows] = True
        return inside[self.neighbours.take(self.rows, 0)]


def groups_of(features: Tensor, neighbours: Tensor, numbers: Tensor) -> dict[int, Group]:
    """The rows that share each number."""
    table = features.numpy(), np.ascontiguousarray(neighbours.numpy())
    return {number: Group(*table, rows.numpy()) for number, rows in members(numbers).items()}


def thinned[Value: np.generic](rows: NDArray[Value], count: int) -> NDArray[Value]:
    """At most this many, evenly spaced."""
    return rows[:: (len(rows) - 1) // count + 1]


def discriminant(first: Group, second: Group) -> tuple[Array, Array]:
    """Each sampled row's score under a linear discriminant that is fitted without it.

    So overfitting can't invent a gap.
    """
    one, other = first.sample, second.sample
    counts = len(one.rows), len(other.rows)
    total, axis = sum(counts), (other.mean - one.mean).astype(np.float32)
    rows = np.concatenate([one.offsets, other.offsets])
    rows[: counts[0]] -= counts[1] / total * axis
    rows[counts[0] :] += counts[0] / total * axis
    if len(axis) > total:
        rows = qr(rows.T, mode="r")[0][:total].T
        gram = rows.T @ rows
    else:
        gram = first.scatter + second.scatter + counts[0] * counts[1] / total * np.outer(axis, axis)
    # The fewer rows there are for each column, the less their covariance says.
    gram.flat[:: len(gram) + 1] += (0.1 + 2 * len(gram) / total) * gram.trace() / len(gram) + 1e-30
    whitened = rows @ lapack.strtri(lapack.spotrf(gram)[0])[0]
    sides = np.repeat(np.array([-1 / counts[0], 1 / counts[1]], np.float32), counts)
    leverage = np.einsum("ij,ij->i", whitened, whitened) + 1 / total
    scores = (whitened @ (sides @ whitened) - leverage * sides) / (1 - leverage)
    return scores[: counts[0]], scores[counts[0] :]
