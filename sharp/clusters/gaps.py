"""Whether the data thins out between two groups of rows."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from sharp.data.outliers import is_extreme
from sharp.neighbors.exact import nearest

LEAST_ISLAND = 5
"""Fewer rows than this are outliers, however far out they lie."""
RARE = 0.02
"""Under this share of the rows, only an island parts from a larger group. Less would clutter."""
TESTED_ROWS = 2000
"""Of each group. More would take longer, and find valleys too shallow to matter."""

VALLEY_WIDTH = 0.3
"""As a share of the way between the groups. A narrower window is noisier, and sees finer gaps."""
VALLEY_DEPTH = 0.65
"""Of the lower peak. A shallower one would split what only varies in density."""
CHASM_DEPTH = 0.15
"""The same, for a gap that overrules the edges across it. With more, thin joins would break."""
VALLEY_SIGMAS = 2.9
"""With fewer, chance gaps would split a single blob; with more, small clusters would be joined."""
CLEARANCE = (1.3, 4.0)
"""An island's empty gap, in its own standard deviations and in its neighbour's. With less, the
tails of skewed data would break off."""
FAR = 2.5
"""A separation that speaks for itself: adjoining pieces of an even body have 1.5."""
SEAM_REACH = 1.3
SEAM_GAP = 2.0
"""Both in neighbourhoods. Past them, a border counts as thinner than the groups' insides."""
ADJOINING_SHARE = 0.25
"""Of the smaller group. With more, ratings would be split; with less, classes that touch joined."""

Scores = tuple[Tensor, Tensor]
"""Two groups' rows along a line. The second lies higher."""


class Gaps:
    """Groups are given by their rows' numbers."""

    def __init__(self, features: Tensor, neighbours: Tensor) -> None:
        self._features, self._neighbours = features, neighbours
        self._reach = (features - features[neighbours[:, -1]]).norm(dim=1)

    def between(self, first: Tensor, second: Tensor, resolution: float = 1.0) -> bool:
        """A higher `resolution` asks for less evidence, and a lower one for a wider gap."""
        first, second = sorted([first, second], key=len)
        if resolution < 1 and self.separation(first, second) < 0.75 / resolution:
            return False
        scores, strictness = self._along_discriminant(first, second)[1], max(resolution, 1) ** -2
        rare = len(first) < min(RARE * resolution**-2 * len(self._features), len(second) / 4)
        thin = not rare and valley(*scores, VALLEY_DEPTH**strictness, strictness) is not None
        return (thin or is_island(*scores)) and not self._is_whole(first, second)

    def sides_of_chasm(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor] | None:
        """The rows on each side, if next to none lies between. Some may have changed groups."""
        rows, scores = self._along_discriminant(first, second)
        if (level := valley(*scores, CHASM_DEPTH)) is None:
            return None
        below = torch.cat(scores) < level
        return None if self._is_whole(rows[below], rows[~below]) else (rows[below], rows[~below])

    def is_remote(self, first: Tensor, second: Tensor) -> bool:
        """Whether some rows lie further from a group than its rows do from their neighbours."""
        own, other = self._features[first], self._features[second]
        near = nearest(own, other, self._neighbours.shape[1])
        reach = self._reach[second[near]].median()
        return bool((own - other[near[:, 0]]).norm(dim=1).min() > SEAM_REACH * reach)

    def is_buried(self, first: Tensor, second: Tensor) -> bool:
        """Whether the groups' means lie closer together than neighbouring rows do."""
        distance = (self._features[first].mean(0) - self._features[second].mean(0)).norm()
        return bool(distance < self._reach[second].median())

    def are_cells(self, first: Tensor, second: Tensor) -> bool:
        """Whether two groups are far tighter than most rows, and no further apart than those lie.

        Where few categories vary, each combination of their levels is such a speck.
        """
        usual = self._close.median()
        if max(self._close[side].median() for side in (first, second)) > usual / 2:
            return False
        return bool(self._least_distance(first, second) < self._reach.median())

    def separation(self, first: Tensor, second: Tensor) -> float:
        """The distance between two groups, over the sum of their standard deviations that way."""
        sides = self._features[first], self._features[second]
        axis = sides[1].mean(0) - sides[0].mean(0)
        (low, below), (high, above) = (_middle_and_spread(side @ axis) for side in sides)
        return (high - low) / max(below + above, 1e-300)

    def touching(self, first: Tensor, second: Tensor) -> bool | None:
        """Whether two groups come as close as chance leaves them along a line, if that shows."""
        if (inner := self._small_reach(first, second)) is None:
            return None
        rows, width = torch.cat([first, second]), self._neighbours.shape[1]
        # One over the body's dimension. Chance leaves narrower gaps right across a wider one.
        growth = (self._reach[rows] / self._close[rows]).median().log()
        thinness = growth / np.log(max(width / (width // 3 + 1), 2))
        return bool(self._least_distance(first, second) < SEAM_GAP * thinness.clamp(max=1) * inner)

    @cached_property
    def _close(self) -> Tensor:
        """The distance to a near neighbour, where `_reach` is that to the furthest."""
        near = self._neighbours[:, self._neighbours.shape[1] // 3]
        return (self._features - self._features[near]).norm(dim=1)

    def _least_distance(self, first: Tensor, second: Tensor) -> Tensor:
        own, other = self._features[first], self._features[second]
        return (own - other[nearest(own, other, 1)[:, 0]]).norm(dim=1).min()

    def _along_discriminant(self, *sides: Tensor) -> tuple[Tensor, Scores]:
        """The rows that are tested, and their scores."""
        some = [side[:: len(side) // TESTED_ROWS + 1] for side in sides]
        first, second = (side[~is_extreme(self._features[side])] for side in some)
        scores = discriminant(self._features[first], self._features[second])
        return torch.cat([first, second]), scores

    def _is_whole(self, first: Tensor, second: Tensor) -> bool:
        """Whether what looks like a valley comes of a bend or a lattice."""
        return self._seamless(first, second) or self._adjoining(first, second)

    def _adjoining(self, first: Tensor, second: Tensor) -> bool:
        """Whether many rows have no neighbour nearer than the other group, as on a lattice.

        There, the step between two values of a column looks like a valley.
        """
        fewer, more = sorted([first, second], key=len)
        crossing = self._crossing(fewer, more)
        seam, crossing = fewer[crossing.any(1)], crossing[crossing.any(1)]
        lengths = (self._features[self._neighbours[seam]] - self._features[seam, None]).norm(dim=2)
        closest = lengths <= 1.001 * lengths.amin(1, keepdim=True)
        return bool((closest & crossing).any(1).sum() > ADJOINING_SHARE * len(fewer))

    def _seamless(self, first: Tensor, second: Tensor) -> bool:
        """Whether two groups meet at full density. A bend looks like a valley from the side."""
        if (inner := self._small_reach(first, second)) is None:
            return False
        pairs = (first, second), (second, first)
        seam = torch.cat([own[self._crossing(own, other).any(1)] for own, other in pairs])
        if len(seam) >= self._neighbours.shape[1] / 2:
            return bool(self._reach[seam].median() < SEAM_REACH * inner)
        return bool(self.touching(first, second))

    def _crossing(self, starts: Tensor, ends: Tensor) -> Tensor:
        """Which of the edges from one group end in the other."""
        inside = torch.zeros(len(self._features), dtype=torch.bool).index_fill_(0, ends, True)
        return inside[self._neighbours[starts]]

    def _small_reach(self, first: Tensor, second: Tensor) -> Tensor | None:
        """The size of a neighbourhood, if small enough to show a seam, as in few dimensions."""
        distance = (self._features[first].mean(0) - self._features[second].mean(0)).norm()
        inner = torch.maximum(self._reach[first].median(), self._reach[second].median())
        return None if inner > VALLEY_WIDTH * distance else inner


def is_island(fewer: Tensor, more: Tensor) -> bool:
    """Whether a wide stretch is empty. That shows even where rows are too few to count."""
    if len(fewer) < LEAST_ISLAND:
        return False
    gap = float(more.quantile(0.02) - fewer.quantile(0.85))
    spreads = (_middle_and_spread(side)[1] for side in (fewer, more))
    return all(gap > times * spread for times, spread in zip(CLEARANCE, spreads, strict=True))


def valley(first: Tensor, second: Tensor, depth: float, strictness: float = 1.0) -> float | None:
    """The score at which the count in a window falls most, if it falls significantly."""
    low, high = float(first.median()), float(second.median())
    if high <= low:
        return None
    along = np.sort((torch.cat([first, second]).numpy() - low) / (high - low))
    stops = np.linspace(-0.2, 1.2, 29)
    ends = np.searchsorted(along, [stops - VALLEY_WIDTH / 2, stops + VALLEY_WIDTH / 2])
    counts = ends[1] - ends[0]
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    # Anscombe's root of a count has a standard deviation of about ½.
    sigmas = np.sqrt(2) * (np.sqrt(peaks + 3 / 8) - np.sqrt(counts + 3 / 8))
    sigmas *= (sigmas > strictness * VALLEY_SIGMAS) & (counts < depth * peaks)
    return low + (high - low) * np.median(stops[sigmas == sigmas.max()]) if sigmas.any() else None


def discriminant(first: Tensor, second: Tensor) -> Scores:
    """Each row's score under a linear discriminant fitted without it, which can't invent a gap."""
    rows = torch.cat([first, second])
    rows = rows - rows.mean(0)
    if rows.shape[1] > len(rows):
        rows = torch.linalg.qr(rows.T, mode="r").R.T
    sides = torch.cat([rows.new_full((len(side),), 1 / len(side)) for side in (first, second)])
    sides[: len(first)] *= -1
    gram = rows.T @ rows
    # The fewer rows there are for each column, the less their covariance says.
    gram.diagonal().add_((0.1 + 2 * rows.shape[1] / len(rows)) * gram.diagonal().mean() + 1e-12)
    solved = rows @ torch.linalg.inv(gram)
    leverage = (solved * rows).sum(1) + 1 / len(rows)
    scores = (solved @ (rows.T @ sides) - leverage * sides) / (1 - leverage)
    return scores[: len(first)], scores[len(first) :]


def _middle_and_spread(values: Tensor) -> tuple[float, float]:
    """The median, and the standard deviation that a normal law with these quantiles has."""
    low, middle, high = values.quantile(values.new_tensor([0.16, 0.5, 0.84])).tolist()
    return middle, (high - low) / 2
