"""What separate, evenly filled shapes would hide: joins between clusters, and gaps within them."""

from collections import Counter
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from contourpy import contour_generator
from numpy.typing import NDArray
from scipy.spatial import KDTree

from sharp.plotting.families import MANY_CLUSTERS

Points = NDArray[np.floating]

MAX_LINKS_EACH = 2
MAX_BRIDGES = 20
BENDS = (0, 0.3, -0.3, 0.6, -0.6, 1, -1)
ALONG = np.linspace(0, 1, 101)[:, None]
LEAST_STEPS = 4
"""Half of the shortest bridge, in steps of `ALONG`: shapes in a fan have no gap to span."""
PROBES = 1500
GRID = 90


def strongest(links: Mapping[tuple[Any, Any], float]) -> dict[tuple[Any, Any], float]:
    """Each cluster keeps its strongest few, since a bridge between every two shows nothing."""
    kept, seen = {}, Counter[Any]()
    for pair, strength in sorted(links.items(), key=lambda link: -link[1]):
        if min(seen[end] for end in pair) < MAX_LINKS_EACH:
            kept[pair] = strength
        seen.update(pair)
    return kept


def members_of(clusters: NDArray[np.intp]) -> dict[int, NDArray[np.intp]]:
    """The rows of each cluster that has any."""
    return {int(code): rows for code, rows in pd.Series(clusters).groupby(clusters).indices.items()}


def bridges(
    points: Points,
    clusters: NDArray[np.intp],
    links: Mapping[tuple[int, int], float],
    moved: bool = False,
) -> list[tuple[Points, float]]:
    """A line across the gap of each of the strongest links, bent around what is in the way.

    Among many clusters or `moved` ones, only neighbours get one: a long line would cross names.
    """
    order = np.random.default_rng(0).permutation(len(points))
    members = members_of(clusters[order])
    links = {pair: strength for pair, strength in links.items() if members.keys() >= set(pair)}
    if not links:
        return []
    bodies = _Bodies([points[order[rows]] for rows in members.values()])
    index, many = {code: i for i, code in enumerate(members)}, len(members) > MANY_CLUSTERS
    found: list[tuple[Points, float]] = []
    for (first, second), strength in strongest(links).items():
        if many and len(found) == MAX_BRIDGES:
            break
        across, up = np.abs(bodies.middles[index[first]] - bodies.middles[index[second]])[:2]
        if moved and up > across:  # it would run into the lower one's name, and seem to point at it
            continue
        if not (many or moved) or bodies.are_neighbours(index[first], index[second]):
            found.append((bodies.bridge(index[first], index[second]), strength))
    return found


class _Bodies:
    """Each cluster as a convex body: how far its dots reach from its middle in some directions."""

    def __init__(self, clusters: list[Points]) -> None:
        steps = range(-2, 3) if clusters[0].shape[1] == 2 else range(-1, 2)
        axes = np.array([a for a in product(steps, repeat=clusters[0].shape[1]) if any(a)])
        self.axes = axes / np.linalg.norm(axes, axis=1, keepdims=True)
        self.low, self.high = (f(np.vstack(clusters), axis=0) for f in (np.min, np.max))
        self.middles = np.array([np.median(points, axis=0) for points in clusters])
        self.walls = np.array([np.quantile(c[:PROBES] @ self.axes.T, 0.99, 0) for c in clusters])

    def are_neighbours(self, first: int, second: int) -> bool:
        """Whether no other cluster is nearer to both than they are to each other."""
        gaps = np.linalg.norm(self.middles - self.middles[[first, second], None], axis=2)
        return bool(gaps.max(0).min() >= gaps[0, second] * 0.95)

    def bridge(self, first: int, second: int) -> Points:
        start, end = self.middles[[first, second]]
        across = np.zeros_like(start)
        across[:2] = (end - start)[1::-1] * [-1, 1]
        best, fewest = start + ALONG * (end - start), np.inf
        for bend in BENDS:
            path = start + ALONG * (end - start) + 2 * ALONG * (1 - ALONG) * bend * across
            if bend and ((path < self.low) | (path > self.high)).any():
                continue
            inside = ((path @ self.axes.T)[:, None] <= self.walls).all(2)
            leave, enter = inside[:, first].sum(), len(path) - 1 - inside[:, second].sum()
            middle = np.clip((leave + enter) // 2, LEAST_STEPS, len(path) - 1 - LEAST_STEPS)
            span = slice(min(leave, middle - LEAST_STEPS), max(enter, middle + LEAST_STEPS) + 1)
            if (crossed := np.delete(inside[span], [first, second], axis=1).sum()) < fewest:
                best, fewest = path[span], crossed
            if not fewest:
                break
        return best


def part_outlines(
    points: Points, clusters: NDArray[np.intp], parts: NDArray[np.integer]
) -> list[Points]:
    """Closed lines around each part of a cluster but the largest."""
    lines = []
    for rows in members_of(clusters).values():
        margin = np.ptp(points[rows], axis=0).max() * (0.8 / np.sqrt(len(rows)) + 0.025)
        for number in np.unique(parts[rows][parts[rows] > 0]):
            lines += _enclosure(points[rows[parts[rows] == number]], points, margin or 1e-6)
    return lines


def _enclosure(own: Points, all_dots: Points, margin: float) -> list[Points]:
    """Around where most of the nearest dots are the part's own, but not around a stray few."""
    low, high = own.min(0) - 1.5 * margin, own.max(0) + 1.5 * margin
    grid = np.stack(np.meshgrid(*np.linspace(low, high, GRID).T), -1)
    others = all_dots[((all_dots > low - margin) & (all_dots < high + margin)).all(1)]
    own, others = np.unique(own, axis=0), np.unique(others, axis=0)
    ranks, tree = np.arange(1, min(3, len(own)) + 1), KDTree(own)
    others = others[tree.query(others)[0] > 0]
    room = KDTree(others).query(grid, ranks)[0].mean(-1).clip(max=margin)
    depth = room - tree.query(grid, ranks)[0].mean(-1)
    lines: Any = contour_generator(grid[..., 0], grid[..., 1], depth).lines(0)
    longest = max(map(len, lines), default=0)
    return [line for line in lines if len(line) > longest / 4]
