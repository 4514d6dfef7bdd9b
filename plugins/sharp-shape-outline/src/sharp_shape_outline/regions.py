"""From rings as people draw them, which may cross and overlap, to a region's clean edges."""

from typing import Literal

import numpy as np
import shapely
from numpy.typing import NDArray

Ring = NDArray[np.float64]
FillRule = Literal["auto", "nonzero", "evenodd"]

MAX_GIVEN = 20_000
MAX_CORNERS = 2000
DETAIL = 5e-4
"""The smallest feature that is kept, relative to the outline's size."""


def filled(rings: list[Ring], rule: FillRule) -> shapely.Geometry:
    """What SVG would paint."""
    _check_count(sum(map(len, rings)), MAX_GIVEN)
    lines = [shapely.LinearRing(ring) for ring in rings if len(np.unique(ring, axis=0)) >= 3]
    if rule == "auto":
        # A ring inside another is only ever drawn to make a hole, whichever way it runs.
        rule = "evenodd" if shapely.MultiLineString(lines).is_simple else "nonzero"
    _check_count(_crossings(lines), MAX_GIVEN)
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all(lines)]))
    _check_count(len(faces), MAX_CORNERS)
    probes = shapely.get_coordinates(shapely.point_on_surface(faces))
    windings = sum((_winding(line, probes) for line in lines), np.zeros(len(faces), dtype=int))
    return shapely.union_all(faces[(windings % 2 if rule == "evenodd" else windings) != 0])


def with_holes(outer: Ring, holes: list[Ring], rule: FillRule) -> shapely.Geometry:
    _check_count(len(outer) + sum(map(len, holes)), MAX_GIVEN)
    region, cuts = filled([outer], rule), [filled([hole], rule) for hole in holes]
    if not all(region.intersects(cut) for cut in cuts):
        raise ValueError("each of the `holes` to have an area within the `vertices`")
    return region.difference(shapely.union_all(cuts))


def edges(region: shapely.Geometry) -> list[Ring]:
    if not region.area > 0:
        raise ValueError("an outline that encloses an area")
    left, bottom, right, top = region.bounds
    parts = shapely.get_parts(region.simplify(DETAIL * max(right - left, top - bottom)))
    rings = [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(parts)]
    _check_count(sum(map(len, rings)), MAX_CORNERS)
    return rings


def _crossings(lines: list[shapely.LinearRing]) -> int:
    """Counted only as far as the limit, since a scribble has millions."""
    corners = [shapely.get_coordinates(line) for line in lines]
    sides = [
        side for ring in corners for side in shapely.linestrings(np.stack([ring[:-1], ring[1:]], 1))
    ]
    tree, count = shapely.STRtree(sides), 0
    for side in sides:
        count += len(tree.query(side, predicate="crosses"))
        if count > 2 * MAX_GIVEN + 1:
            break
    return count // 2


def _winding(line: shapely.LinearRing, probes: Ring) -> NDArray[np.int_]:
    """How many times the ring goes anticlockwise around each probe."""
    corners = shapely.get_coordinates(line) @ [1, 1j]
    turns = [np.angle((corners[1:] - at) / (corners[:-1] - at)).sum() for at in probes @ [1, 1j]]
    return np.rint(np.array(turns) / (2 * np.pi)).astype(int)


def _check_count(count: int, limit: int) -> None:
    if count > limit:
        raise ValueError(f"a simpler outline: it has over {limit:,} corners or crossings")
