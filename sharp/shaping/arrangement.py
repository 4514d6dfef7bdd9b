"""Where the shapes stand: by least stress against the distances between the clusters' means.

So near shapes are alike, and a wide gap is a large difference. Lengths here are such that all
shapes together have an area of 1.
"""

import math

import numpy as np
import torch
from scipy.spatial.distance import cdist, pdist, squareform
from torch import Tensor

from sharp.kernels import Array, kernel
from sharp.randomness import generator
from sharp.shaping.overlap import MARGIN

CONTRAST = 1.5
"""Distances in many dimensions are much alike, and would give a ring. This power spreads them."""
SPACING = 1.05
WIDEST = 2.2
"""The mean distance between two rows' shapes, and the largest. More leaves the shapes smaller."""
ORDER_WEIGHT = 5.0
"""How much the order of the distances counts. With more, their sizes would count too little."""
JOIN_WEIGHT = 0.4
"""How hard joined clusters hold together. With more, their gap would say less of their distance."""
STRANGERS = 2.5
BERTH = 1.35
"""Clusters so many times further apart than each is from its nearest keep this much further off,
so that families show. A wider berth leaves the shapes smaller."""
STEPS = 120
MOMENTUM = 0.7
"""With fewer steps, or less momentum, shapes would stop before they had passed each other."""
SORT_EVERY = 3
"""Steps. A staler order slows the descent. Many clusters, slow to sort, wait longer."""
CONTACT = 10.0
"""The last penalty on overlap. With more, shapes would jam before they had passed each other."""
TRIES = 8
TRIED_PAIRS = 40_000
"""The fresh starts, and their pairs of clusters in all. More find a truer order, slowly."""
CLEAR_GAIN = 0.85
"""Of the error. Rows face their neighbours in other shapes only while those stand as in the
plain layout, so that gives way only to a clear gain."""
ONE_LINE = 5
"""So many ordered classes stand side by side. More would leave each shape too small."""
PACKING = 0.55
"""The share of the unit disc that the shapes cover at most."""
AREA_FLOOR = 0.15
"""The least area, relative to the mean, so that a rare class stays visible."""


def area_shares(counts: Tensor) -> Tensor:
    shares = (counts / counts.sum()).clamp(min=AREA_FLOOR / len(counts))
    return shares / shares.sum()


def largest_area(dims: int) -> float:
    return PACKING * math.pi ** (dims / 2) / math.gamma(dims / 2 + 1)


def arrange(
    means: Tensor, counts: Tensor, joins: Tensor, start: Tensor, *, warm: bool
) -> tuple[Tensor, float]:
    """Each shape's site in the plot, and the area of them all.

    `joins` is the connectivity of the clusters that must stay adjacent, and 0 for the others. The
    result is turned to match `start`. Unless that is `warm`, a fresh start may replace it.
    """
    shares, dims = area_shares(counts).numpy(), start.shape[1]
    radii, first = _radii(shares, dims), start.numpy() - shares @ start.numpy()
    sites = np.zeros_like(first)
    if len(shares) > 1:
        stress = _Stress(cdist(means, means), shares, radii, joins.numpy(), dims)
        starts = [first / max(float(np.abs(first).max()), 1e-300)]
        if not warm and (tries := min(TRIES, TRIED_PAIRS // len(shares) ** 2)):
            random = torch.randn(tries - 1, *start.shape, generator=generator()).numpy() / 2
            starts += [stress.classical(dims), *random]
        # Clusters that start on one spot, or in one line, need a way off it.
        jitter = 1e-3 * torch.randn(start.shape, generator=generator()).numpy()
        ends = [stress.descended(each + jitter) for each in starts]
        errors = [stress.error(end) for end in ends]
        errors[0] *= CLEAR_GAIN
        sites = ends[int(np.argmin(errors))]

    left, _, right = np.linalg.svd((shares[:, None] * (sites - shares @ sites)).T @ first)
    return _in_plot(sites @ left @ right, radii)


def arrange_in_order(ranks: Tensor, counts: Tensor, dims: int) -> tuple[Tensor, float]:
    """The same for ordered classes, which read like text: left to right, and then downward."""
    shares, order = area_shares(counts).numpy(), ranks.argsort().numpy()
    radii, sites = _radii(shares, dims), np.zeros((len(ranks), dims))
    lines = 1 if dims == 1 or len(ranks) <= ONE_LINE else round((len(ranks) / 2) ** 0.5)
    cells = 2 * radii + 2 * MARGIN * len(ranks) ** (-1 / dims)
    for number, line in enumerate(np.array_split(order, lines)):
        sites[line, 0] = cells[line].cumsum() - cells[line] / 2
        sites[line, 1:2] = -number * 1.1 * cells.max()
    return _in_plot(sites, radii)


def _radii(shares: Array, dims: int) -> Array:
    """Slightly more than those of discs, since shapes have corners."""
    return 0.6 * shares ** (1 / dims)


def _in_plot(sites: Array, radii: Array) -> tuple[Tensor, float]:
    dims = sites.shape[1]
    sites -= ((sites + radii[:, None]).max(0) + (sites - radii[:, None]).min(0)) / 2
    reach = float((np.linalg.norm(sites, axis=1) + radii).max())
    scale = min(1.3 / reach, largest_area(dims) ** (1 / dims))  # about the plain layout's size
    return torch.from_numpy(scale * sites), scale**dims


class _Stress:
    """Its tables have an entry for each pair of clusters, as `pdist` orders them."""

    def __init__(self, apart: Array, shares: Array, radii: Array, joins: Array, dims: int) -> None:
        first, second = np.triu_indices(len(shares), 1)
        nearest = np.partition(apart, 1, axis=1)[:, 1]
        strangers = (apart > STRANGERS * np.maximum.outer(nearest, nearest))[first, second]
        self._shares, apart, joins = shares, apart[first, second], joins[first, second]
        self._touching = radii[first] + radii[second] + MARGIN * len(shares) ** (-1 / dims)
        self._touching *= np.where(strangers & (joins == 0), BERTH, 1)
        pairs = shares[first] * shares[second]
        wanted = SPACING * apart**CONTRAST / max(float(2 * pairs @ apart**CONTRAST), 1e-300)
        gaps = (WIDEST * np.tanh(wanted / WIDEST) - self._touching).clip(min=0)
        self._wanted = self._touching + gaps * np.where(joins > 0, JOIN_WEIGHT, 1)
        self._weights, self._joins = len(shares) * pairs, JOIN_WEIGHT * joins
        self._apart, self._order = apart, np.lexsort((-joins, apart))
        self._levels = self._quantile_levels(self._order)

    def descended(self, sites: Array) -> Array:
        """The sites at a minimum."""
        sites, velocity = np.array(sites, order="C"), np.zeros(sites.shape)
        aims, grip, distances = self._wanted, 1 / (1 + ORDER_WEIGHT), np.empty_like(self._wanted)
        pairs = (1 + ORDER_WEIGHT) * self._weights, self._joins, self._touching
        stride = SORT_EVERY + len(distances) // 10_000
        for steps in np.split(np.arange(STEPS), range(stride, STEPS, stride)):
            # Sorting is of no use before the clusters are roughly in place.
            if steps[0] > STEPS // 3:
                aims = (self._wanted + ORDER_WEIGHT * self._in_order(distances)) / (
                    1 + ORDER_WEIGHT
                )
                grip = 1.0
            # The penalty on overlap rises, so that shapes can pass each other early on.
            penalties = CONTACT * (steps / STEPS) ** 3
            _descend(sites, velocity, distances, aims, grip, *pairs, penalties)
        return sites

    def error(self, sites: Array) -> float:
        """1 − Spearman's ρ against the data's distances, plus the strain on the joins.

        Sizes don't count, since a small shape is read like any other. Ties may fall either way.
        """
        distances = pdist(sites)
        ranks = distances[np.lexsort((distances, self._apart))].argsort()
        disorder = 6 * np.square(ranks - np.arange(len(ranks))).sum() / len(ranks) ** 3
        strain = self._joins @ np.square(distances / self._touching - 1) / len(sites)
        return float(disorder + strain)

    def classical(self, dims: int) -> Array:
        """Torgerson's scaling of the wanted distances."""
        centring = np.eye(len(self._shares)) - self._shares
        sizes, axes = np.linalg.eigh(-centring @ squareform(self._wanted**2) @ centring.T / 2)
        return axes[:, -dims:] * np.sqrt(np.abs(sizes[-dims:]))

    def _in_order(self, distances: Array) -> Array:
        """The same distances, dealt out to the pairs in the data's order: Guttman's rank image."""
        order, dealt = distances.argsort(), np.empty_like(distances)
        dealt[self._order] = np.interp(self._levels, self._quantile_levels(order), distances[order])
        return dealt

    def _quantile_levels(self, order: Array) -> Array:
        return self._weights[order].cumsum() - self._weights[order] / 2


@kernel
def _descend(
    sites: Array,
    velocity: Array,
    distances: Array,
    aims: Array,
    grip: float,
    weights: Array,
    joins: Array,
    touching: Array,
    penalties: Array,
) -> None:
    """A step for each penalty on overlap. The first three arrays are updated in place.

    The distances are drawn to their `aims` with this share of their weights.
    """
    count, dims = sites.shape
    for penalty in penalties:
        force, stiffness, pair = np.zeros(sites.shape), np.zeros(count), 0
        for first in range(count):
            for second in range(first + 1, count):
                square = 0.0
                for axis in range(dims):
                    square += (sites[first, axis] - sites[second, axis]) ** 2
                distance = distances[pair] = np.sqrt(square) + 1e-9
                contact = joins[pair] + penalty * (distance < touching[pair])
                push = grip * weights[pair] * (aims[pair] - distance) + contact * (
                    touching[pair] - distance
                )
                for site, other in ((first, second), (second, first)):
                    stiffness[site] += weights[pair] + contact
                    for axis in range(dims):
                        force[site, axis] += (
                            push * (sites[site, axis] - sites[other, axis]) / distance
                        )
                pair += 1
        for site in range(count):
            for axis in range(dims):
                velocity[site, axis] = (
                    MOMENTUM * velocity[site, axis] + force[site, axis] / stiffness[site]
                )
                sites[site, axis] += velocity[site, axis]
