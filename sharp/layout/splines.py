"""Passing values between points and the nodes of a mesh, by a B-spline along each axis."""

import math
from functools import lru_cache
from itertools import product

import numpy as np

from sharp.kernels import Array, kernel

# Row k holds the coefficients of 1, t, t², … in the share of the k-th of a point's nodes.
SPLINES = {
    "linear": np.array([[1.0, -1], [0, 1]]),
    "cubic": np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6,
}


class Stencil:
    """The nodes that each point touches. The mesh is flat, and lengths are in its cells.

    `points` is (dims, count), and a point's first node is the one at or below it. Wherever axes are
    given as `derived`, the spline is derived along each of them, at most `derivatives` times.
    """

    def __init__(
        self, points: Array, sizes: tuple[int, ...], spline: str, derivatives: int = 0
    ) -> None:
        self._sizes, self._spline = sizes, spline
        polynomials = _polynomials(spline, derivatives, points.dtype)
        self._firsts, self._shares = _locate(
            np.ascontiguousarray(points), np.array(sizes), polynomials
        )

    def deposit(self, charges: Array, mesh: Array, *derived: int) -> Array:
        """The mesh, to which each point's charge has been added."""
        nodes = _nodes(self._sizes, self._spline, derived)
        _deposit(self._firsts, *nodes, self._shares, charges, mesh)
        return mesh

    def read(self, mesh: Array, *derived: int) -> Array:
        """The mesh's value at each point."""
        return _read(self._firsts, *_nodes(self._sizes, self._spline, derived), self._shares, mesh)


@lru_cache
def _polynomials(spline: str, derivatives: int, dtype: np.dtype) -> Array:
    """The spline's rows, and below them those of each derivative."""
    rows = SPLINES[spline]
    derive = np.diag(np.arange(1.0, len(rows)), -1)
    orders = [rows @ np.linalg.matrix_power(derive, order) for order in range(derivatives + 1)]
    return np.concatenate(orders).astype(dtype)


@lru_cache
def _nodes(sizes: tuple[int, ...], spline: str, derived: tuple[int, ...]) -> tuple[Array, Array]:
    """For each of a point's nodes: how far it lies from the first, and its polynomials."""
    width, axes = len(SPLINES[spline]), range(len(sizes))
    steps = np.array([*product(range(width), repeat=len(sizes))])
    offsets = steps @ [math.prod(sizes[axis + 1 :]) for axis in axes]
    return offsets, steps + [width * derived.count(axis) for axis in axes]


@kernel
def _locate(points: Array, sizes: Array, polynomials: Array) -> tuple[Array, Array]:
    (dims, count), width, real = points.shape, polynomials.shape[1], points.dtype.type
    firsts, rests = np.zeros(count, np.uint32), np.empty(count, points.dtype)
    shares = np.zeros((dims, len(polynomials), count), points.dtype)
    for axis in range(dims):
        last = real(sizes[axis] - width)
        for point in range(count):
            place = points[axis, point]
            # Not even NaN may lead off the mesh.
            cell = np.int32(min(place, last) if place > 0 else real(0))
            firsts[point] = firsts[point] * np.uint32(sizes[axis]) + np.uint32(cell)
            rests[point] = place - real(cell)
        for row in range(len(polynomials)):
            values = shares[axis, row]
            for coefficient in polynomials[row, ::-1]:
                for point in range(count):
                    values[point] = values[point] * rests[point] + coefficient
    return firsts, shares


@kernel
def _deposit(
    firsts: Array, offsets: Array, rows: Array, shares: Array, charges: Array, mesh: Array
) -> None:
    for node in range(len(offsets)):
        values, shifted = charges.copy(), mesh[offsets[node] :]
        for axis in range(len(shares)):
            _multiply(values, shares[axis, rows[node, axis]])
        for point in range(len(firsts)):
            shifted[firsts[point]] += values[point]


@kernel
def _read(firsts: Array, offsets: Array, rows: Array, shares: Array, mesh: Array) -> Array:
    totals, values = np.zeros(len(firsts), mesh.dtype), np.empty(len(firsts), mesh.dtype)
    for node in range(len(offsets)):
        shifted = mesh[offsets[node] :]
        for point in range(len(firsts)):
            values[point] = shifted[firsts[point]]
        for axis in range(len(shares)):
            _multiply(values, shares[axis, rows[node, axis]])
        for point in range(len(firsts)):
            totals[point] += values[point]
    return totals


@kernel
def _multiply(values: Array, factors: Array) -> None:
    for point in range(len(values)):
        values[point] *= factors[point]
