"""Moving the shapes, each as a whole, so that they and their names fill a page of any proportions.

Each shape is a box, with its name on top. The boxes start where the plot has them, stretched to the
page, and push each other apart. Lengths are in points.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.spatial import KDTree

from sharp.arranging.matching import transport
from sharp.plotting.scene import Scene
from sharp.plotting.structure import Points

FULLNESS = (0.78, 0.72, 0.66, 0.6, 0.54, 0.48, 0.42, 0.35, 0.28, 0.2)
"""The shares of the page that the boxes are tried at. The first that leaves no overlap is kept."""
STEPS = 400
HUDDLE = 4.0
"""How much a box goes by its family's place, beside its own. With less, families fall apart."""
GAP = 4.0
GUTTER = 9.0
"""The further gap between two families."""


def spread(
    scene: Scene,
    page: Points,
    names: Mapping[int, Points],
    headings: Mapping[int, Points],
    margin: Points,
) -> tuple[Scene, Points] | None:
    """The moved scene and the corners of its view, or None if the names alone would fill the page.

    `names` and `headings` are the boxes of the clusters' and the families' names, and `margin` is
    what each shape needs around it.
    """
    codes = [code for code in scene.outlines if code in scene.members]
    low, high = (
        np.array([f(scene.outlines[it], axis=0) for it in codes]) for f in (np.min, np.max)
    )
    middles, tags = (low + high) / 2, np.array([names.get(it, np.zeros(2)) for it in codes])
    groups = np.array([*(scene.families.get(it, 0) for it in codes), *headings])
    everything = np.vstack(
        [middles, *(middles[groups[: len(codes)] == it].mean(0) for it in headings)]
    )
    starts = (everything - middles.min(0) + 1e-9) / (np.ptp(middles, axis=0) + 2e-9) * page

    # Few shapes can afford wide gaps.
    margin = margin + max(0.085 * (page.prod() / len(codes)) ** 0.5 - 8, 0)

    def boxes(scale: float) -> Points:
        own = scale * (high - low + (scene.cell or 0)) + margin
        own = np.column_stack([np.maximum(own[:, 0], tags[:, 0]), own[:, 1] + tags[:, 1]])
        return np.vstack([own, *headings.values()]) + GAP

    largest = float(
        ((page - margin - GAP - tags * [0, 1]) / (high - low + (scene.cell or 0))).min()
    )
    for share in FULLNESS:

        def excess(scale: float, share: float = share) -> float:
            return boxes(scale).prod(1).sum() - share * page.prod()

        if largest <= 0 or excess(0) >= 0:
            return None
        scale = largest if excess(largest) < 0 else brentq(excess, 0, largest)
        sizes = boxes(scale)
        homes = _homes(starts, groups, page, page / sizes.mean(0))
        tries = (_parted(it, sizes, groups, page) for it in homes)
        if (places := next((it for it in tries if it is not None), None)) is not None:
            shifts = (places[: len(codes)] - tags * [0, 0.5]) / scale - middles
            if scene.cell is not None:
                shifts = np.round(shifts / scene.cell) * scene.cell
            moved = _moved(scene, dict(zip(codes, shifts, strict=True)), page / scale)
            return moved, np.array([np.zeros(2), page / scale])
    return None


def _parted(homes: Points, boxes: Points, groups: NDArray[np.intp], page: Points) -> Points | None:
    """The middles of the boxes, which grow from nothing so that neighbours stay neighbours."""
    low, high = boxes / 2, page - boxes / 2
    homes = homes.clip(low, high)
    places = homes + np.random.default_rng(0).normal(0, 0.01, homes.shape)
    for step in range(STEPS):
        if step % 10 == 0:
            near = KDTree(places / (boxes.max(0) + GUTTER)).query_pairs(
                1.5, np.inf, output_type="ndarray"
            )
            first, second = near.T
            needed = (boxes[first] + boxes[second]) / 2 + GUTTER * (
                groups[first] != groups[second]
            )[:, None]
        grown, apart = min(0.5 + 1.5 * step / STEPS, 1), places[first] - places[second]
        overlaps = (grown * needed - np.abs(apart)).clip(min=0)
        if grown == 1 and overlaps.min(1).max(initial=0) < GAP / 2:
            return places
        pushes = 0.55 * np.sign(apart) * overlaps * (overlaps == overlaps.min(1, keepdims=True))
        # A little along the line between them, or boxes in a row could never slip out of it.
        pushes += 0.15 * overlaps.min(1, keepdims=True) * apart / needed
        np.add.at(places, first, pushes)
        np.add.at(places, second, -pushes)
        places = (places + 0.1 * (1 - grown) * (homes - places)).clip(low, high)
    return None


def _homes(
    starts: Points, groups: NDArray[np.intp], page: Points, cells: Points
) -> Iterator[Points]:
    """Even spreads in lines, near the `starts`. Pushing alone wouldn't reach the page's corners.

    About this many boxes fit across and down: `cells`.
    """
    count, usual = len(starts), max(round((len(starts) * cells[1] / cells[0]) ** 0.5), 1)
    shares = (groups[:, None] == groups) / np.bincount(groups)[groups]
    for lines in [usual] if groups.any() else [usual, usual + 1, max(usual - 1, 1)]:
        line = np.arange(count) * lines // count
        along = (np.arange(count) - line.searchsorted(line) + 0.5) / np.bincount(line)[line]
        even, homes = page * np.column_stack([along, (line + 0.5) / lines]), starts
        for _ in range(4 if groups.any() else 1):
            homes = even[transport(starts + HUDDLE * shares @ homes, even)]
        yield homes


def _moved(scene: Scene, shifts: dict[int, Points], page: Points) -> Scene:
    """Noise has no shape, so it goes with the nearest, as far as the page allows."""
    points = scene.points.astype(float)
    if (loose := ~np.isin(scene.clusters, [*shifts])).any():
        nearest = scene.clusters[~loose][KDTree(points[~loose]).query(points[loose])[1]]
        points[loose] = (points[loose] + [shifts[code] for code in nearest]).clip(0, page)
    for code, shift in shifts.items():
        points[scene.members[code]] += shift
    guides = [
        it._replace(
            points=it.points + shifts[it.cluster] * ([[1], [0]] if it.kind == "band" else 1)
        )
        for it in scene.guides
    ]
    outlines = {code: scene.outlines[code] + shift for code, shift in shifts.items()}
    return replace(scene, points=points, outlines=outlines, guides=guides)
