"""What separate, evenly filled shapes would hide: joins between clusters, and gaps within them."""

from collections import Counter
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.spatial import KDTree

Points = NDArray[np.floating]

MAX_LINKS_EACH = 2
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


def add_links(
    ax: Axes, links: Mapping[tuple[Any, Any], float], clusters: Mapping[Any, Points]
) -> list[Points]:
    """A bridge across each gap, bent around any cluster that is in the way. Returns the bridges."""
    if not links:
        return []
    bodies, index = _Bodies(list(clusters.values())), {key: i for i, key in enumerate(clusters)}
    widest = np.clip(16 / np.sqrt(len(clusters)), 2, 6)
    bridges = []
    for (first, second), strength in links.items():
        bridges.append(bodies.bridge(index[first], index[second]))
        style: dict[str, Any] = {"lw": widest * strength, "solid_capstyle": "butt", "gid": "link"}
        ax.plot(*bridges[-1].T, color="0.35", alpha=0.4, **style)
    return bridges


class _Bodies:
    """Each cluster as a convex body: how far its dots reach from its middle in some directions."""

    def __init__(self, clusters: list[Points]) -> None:
        steps = range(-2, 3) if clusters[0].shape[1] == 2 else range(-1, 2)
        axes = np.array([a for a in product(steps, repeat=clusters[0].shape[1]) if any(a)])
        self.axes = axes / np.linalg.norm(axes, axis=1, keepdims=True)
        self.middles = np.array([np.median(points, axis=0) for points in clusters])
        self.walls = np.array([np.quantile(c[:PROBES] @ self.axes.T, 0.99, 0) for c in clusters])

    def bridge(self, first: int, second: int) -> Points:
        start, end = self.middles[[first, second]]
        across = np.zeros_like(start)
        across[:2] = (end - start)[1::-1] * [-1, 1]
        best, fewest = start + ALONG * (end - start), np.inf
        for bend in BENDS:
            path = start + ALONG * (end - start) + 2 * ALONG * (1 - ALONG) * bend * across
            inside = ((path @ self.axes.T)[:, None] <= self.walls).all(2)
            leave, enter = inside[:, first].sum(), len(path) - 1 - inside[:, second].sum()
            middle = np.clip((leave + enter) // 2, LEAST_STEPS, len(path) - 1 - LEAST_STEPS)
            span = slice(min(leave, middle - LEAST_STEPS), max(enter, middle + LEAST_STEPS) + 1)
            if (crossed := np.delete(inside[span], [first, second], axis=1).sum()) < fewest:
                best, fewest = path[span], crossed
            if not fewest:
                break
        return best


def add_parts(ax: Axes, points: Points, parts: NDArray[np.integer], all_dots: Points) -> int:
    """Marks all parts of one cluster but the largest, and returns how many it marked."""
    numbers = [number for number in np.unique(parts) if number]
    for number in numbers:
        own = points[parts == number]
        if ax.name == "3d":  # no line can enclose a volume
            style: dict[str, Any] = {"s": 6, "c": "black", "marker": "x", "lw": 0.4, "gid": "part"}
            ax.scatter(*own[:PROBES].T, **style)
        else:
            _enclose(ax, own, all_dots, np.ptp(points, axis=0).max() / np.sqrt(len(points)))
    return len(numbers)


def _enclose(ax: Axes, own: Points, all_dots: Points, spacing: float) -> None:
    """A dashed line around where most of the nearest dots are the part's own."""
    margin = 1.2 * spacing + 0.008 * np.ptp(ax.get_xlim())
    low, high = own.min(0) - 1.5 * margin, own.max(0) + 1.5 * margin
    grid = np.stack(np.meshgrid(*np.linspace(low, high, GRID).T), -1)
    ranks, tree = np.arange(1, min(3, len(own)) + 1), KDTree(own)
    others = all_dots[((all_dots > low - margin) & (all_dots < high + margin)).all(1)]
    others = others[tree.query(others)[0] > 0]
    room = KDTree(others).query(grid, ranks)[0].mean(-1).clip(max=margin)
    depth = room - tree.query(grid, ranks)[0].mean(-1)
    style: dict[str, Any] = {"colors": "black", "linewidths": 0.9, "linestyles": "dashed"}
    ax.contour(grid[..., 0], grid[..., 1], depth, [0], **style).set_gid("part")
