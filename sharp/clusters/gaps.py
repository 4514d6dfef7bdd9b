"""Whether the data thins out between two groups of rows."""

import numpy as np
import torch

from sharp.clusters.group import Group, Numbers, discriminant
from sharp.clusters.valleys import VALLEY_WIDTH, is_island, median, spread, valley
from sharp.neighbors.exact import nearest

RARE = 0.02
"""Under this share of the rows, only an island parts from a larger group. Less would clutter."""
LOPSIDED = 0.25
"""That holds only under this share of the larger group, so that many small equals can part."""
COARSE_SEPARATION = 0.75
"""Over a resolution below 1, the separation that is asked for. At 0.5 it is an even body's."""
VALLEY_DEPTH = 0.65
"""Of the lower peak. A shallower one would split what only varies in density."""
CHASM_DEPTH = 0.15
"""The same, for a gap that overrules the edges across it. With more, thin joins would break."""
FAR = 2.5
"""A separation that speaks for itself: adjoining pieces of an even body have 1.5."""
SEAM_REACH = 1.3
SEAM_GAP = 2.0
"""Both in neighbourhoods. Past them, a border counts as thinner than the groups' insides."""
ADJOINING_SHARE = 0.25
"""Of the smaller group. With more, ratings would be split; with less, classes that touch joined."""
TIE = 1.002
"""Squared lengths within this ratio are equal but for rounding."""


def has_gap(fewer: Group, more: Group, resolution: float = 1.0) -> bool:
    """A higher `resolution` asks for less evidence, and a lower one for a wider gap."""
    if resolution < 1 and separation(fewer, more) < COARSE_SEPARATION / resolution:
        return False
    scores, strictness = discriminant(fewer, more), max(resolution, 1) ** -2
    rare = len(fewer) < min(RARE * resolution**-2 * len(fewer.features), LOPSIDED * len(more))
    thin = not rare and valley(*scores, VALLEY_DEPTH**strictness, strictness) is not None
    return (thin or is_island(*scores)) and not _is_whole(fewer, more)


def sides_of_chasm(first: Group, second: Group) -> tuple[Numbers, Numbers] | None:
    """The rows on each side, if next to none lies between. Some may have changed groups."""
    scores = discriminant(first, second)
    if (level := valley(*scores, CHASM_DEPTH)) is None:
        return None
    rows = np.concatenate([first.sample.rows, second.sample.rows])
    below = np.concatenate(scores) < level
    sides = rows[below], rows[~below]
    return None if _is_whole(*map(first.beside, sides)) else sides


def is_remote(few: Group, other: Group) -> bool:
    """Whether some rows lie further from a group than its rows do from their neighbours."""
    own, others = (torch.from_numpy(it.features[it.rows]) for it in (few, other))
    near = other.rows[nearest(own, others, few.neighbours.shape[1]).flatten().numpy()]
    return not _come_within(few, other, SEAM_REACH * other.beside(near).reach)


def is_buried(group: Group, host: Group) -> bool:
    """Whether the groups' means lie closer together than neighbouring rows do."""
    return _distance(group, host) < host.reach


def separation(first: Group, second: Group) -> float:
    """The distance between two groups, over the sum of their standard deviations that way."""
    axis = second.sample.mean - first.sample.mean
    low, high = (it.sample.offsets @ axis.astype(np.float32) for it in (first, second))
    distance = float(axis @ axis) + median(high) - median(low)
    return distance / max(spread(low) + spread(high), 1e-300)


def touching(first: Group, second: Group) -> bool | None:
    """Whether two groups come as close as chance leaves them along a line, if that shows."""
    if (inner := _small_reach(first, second)) is None:
        return None
    both, width = first.beside(np.concatenate([first.rows, second.rows])), first.neighbours.shape[1]
    # One over the body's dimension. Chance leaves narrower gaps right across a wider one.
    growth = np.log(median((both.lengths(-1) + 1e-300) / (both.lengths(width // 3) + 1e-300)))
    thinness = growth / np.log(max(width / (width // 3 + 1), 2))
    return _come_within(first, second, SEAM_GAP * min(thinness, 1) * inner)


def _is_whole(first: Group, second: Group) -> bool:
    """Whether what looks like a valley comes of a bend or a lattice."""
    return _seamless(first, second) or _adjoining(*sorted([first, second], key=len))


def _adjoining(fewer: Group, more: Group) -> bool:
    """Whether many rows have no neighbour nearer than the other group, as on a lattice.

    There, the step between two values of a column looks like a valley.
    """
    crossing, features, needed = fewer.edges_to(more), fewer.features, ADJOINING_SHARE * len(fewer)
    if (on_seam := crossing.any(1)).sum() <= needed:
        return False
    seam = fewer.rows[on_seam]
    offsets = features[fewer.neighbours[seam]] - features[seam, None]
    squares = np.einsum("ijk,ijk->ij", offsets, offsets)
    closest = squares <= TIE * squares.min(1, keepdims=True)
    return bool((closest & crossing[on_seam]).any(1).sum() > needed)


def _seamless(first: Group, second: Group) -> bool:
    """Whether two groups meet at full density. A bend looks like a valley from the side."""
    if (inner := _small_reach(first, second)) is None:
        return False
    pairs = (first, second), (second, first)
    seam = np.concatenate([own.rows[own.edges_to(other).any(1)] for own, other in pairs])
    if len(seam) >= first.neighbours.shape[1] / 2:
        return first.beside(seam).reach < SEAM_REACH * inner
    return bool(touching(first, second))


def _small_reach(first: Group, second: Group) -> float | None:
    """The size of a neighbourhood, if small enough to show a seam, as in few dimensions."""
    inner = max(first.reach, second.reach)
    return None if inner > VALLEY_WIDTH * _distance(first, second) else inner


def _distance(first: Group, second: Group) -> float:
    return float(np.linalg.norm(first.sample.mean - second.sample.mean))


def _come_within(first: Group, second: Group, distance: float) -> bool:
    """Whether any row of one group lies closer than this to a row of the other."""
    axis = (second.sample.mean - first.sample.mean) / max(_distance(first, second), 1e-300)
    own, others = (it.features[it.rows] - first.sample.mean for it in (first, second))
    # Only rows that come so close along the line between the groups are searched.
    low, high = own @ axis, others @ axis
    own, others = own[low > high.min() - distance], others[high < low.max() + distance]
    if not len(own) or not len(others):
        return False
    near = nearest(torch.from_numpy(own), torch.from_numpy(others), 1)[:, 0].numpy()
    return bool(np.linalg.norm(own - others[near], axis=1).min() < distance)
