"""Moving the shapes, each as a whole, so that they and their names fill a page."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from sharp.plotting.packing import GAP, in_families, in_lines
from sharp.plotting.scene import Scene
from sharp.plotting.structure import Points


def spread(
    scene: Scene,
    page: Points,
    names: Mapping[int, Points],
    headings: Mapping[int, Points],
    margin: Points,
    rulers: Points,
) -> tuple[Scene, Points] | None:
    """The moved scene and the corners of its view, or None if the names alone would fill the page.

    `names` and `headings` are the boxes of the clusters' and the families' names. Each shape needs
    `margin` around it, and `rulers` to its left and below. These are in points, as `page` is.
    """
    codes = [code for code in scene.outlines if code in scene.members]
    middles = np.array(
        [(scene.outlines[it].min(0) + scene.outlines[it].max(0)) / 2 for it in codes]
    )
    extents = np.array([np.ptp(scene.outlines[it], axis=0) + (scene.cell or 0) for it in codes])
    tags = np.array([names.get(it, np.zeros(2)) for it in codes])
    # Stretched to the page, though not a line of shapes whose heights hardly differ.
    starts = (
        (middles - middles.min(0)) / np.maximum(np.ptp(middles, axis=0), extents.mean(0)) * page
    )
    # A few shapes can afford wider gaps.
    margin = margin + rulers + np.clip(0.085 * (page.prod() / len(codes)) ** 0.5 - 8, 0, 10)

    def boxes(scale: float) -> Points:
        """Each shape with its name on top, and then the headings."""
        own = scale * extents + margin
        own = np.column_stack([np.maximum(own[:, 0], tags[:, 0]), own[:, 1] + tags[:, 1]])
        return np.vstack([own, *headings.values()]) + GAP

    if scene.families:
        families = np.array([scene.families[it] for it in codes])
        starts = np.vstack([starts, *(starts[families == it].mean(0) for it in headings)])
        found = in_families(starts, boxes, page, np.array([*families, *headings]))
    else:
        found = in_lines(starts, boxes, page)
    if found is None:
        return None
    scale, places = found
    shifts = (places[: len(codes)] - tags * [0, 0.5] + rulers / 2) / scale - middles
    if scene.cell is not None:
        shifts = np.round(shifts / scene.cell) * scene.cell
    moved = _moved(scene, dict(zip(codes, shifts, strict=True)), page / scale)
    return moved, np.array([np.zeros(2), page / scale])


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
