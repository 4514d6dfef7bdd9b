"""Arranging any picture of shapes, from plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sharp.arranging import axes, corners
from sharp.arranging.archetypes import archetype_mixtures
from sharp.arranging.matching import Indices, transport
from sharp.arranging.outline import Outline, Points
from sharp.arranging.sites import even_sites, grid_sites, nearest_cells
from sharp.arranging.swapping import swapped
from sharp.shapes.fitted import ClusterShape
from sharp.threads import side_by_side


@dataclass(frozen=True)
class Order:
    """What orders the rows, with one entry for each row.

    Attributes:
        across, up, outward: Numbers, dates, or a categorical Series, whose levels fill bands in
            their order. Missing values go last. The Series' name is the axis's title.
        corners: A column for each corner, clockwise from the top.
        archetypes: Whether the corners are each cluster's own archetypes instead.
        grid: Whether the places are cells of one square grid.
    """

    across: pd.Series | None = None
    up: pd.Series | None = None
    outward: pd.Series | None = None
    corners: pd.DataFrame | None = None
    archetypes: bool = False
    grid: bool = False

    def __post_init__(self) -> None:
        mixed = self.corners is not None or self.archetypes
        if mixed + (self.outward is not None) + bool(self.axes.keys() - {"outward"}) > 1:
            raise ValueError(
                "A shape can be ordered in one way: by across and up, by outward, or by corners."
            )

    def __bool__(self) -> bool:
        return any(value is not None and value is not False for value in vars(self).values())

    @property
    def axes(self) -> dict[str, pd.Series]:
        given = {"across": self.across, "up": self.up, "outward": self.outward}
        return {name: values for name, values in given.items() if values is not None}


@dataclass(frozen=True)
class Arrangement:
    """
    Attributes:
        points: Each row's new place.
        members, outlines: The rows and the edge of each shape that has rows.
        cell: The side of a cell, for a grid.
        corners, mixtures: Each shape's corners, and its rows' shares of those, for such an order.
    """

    points: Points
    order: Order
    members: dict[Any, Indices]
    outlines: dict[Any, Outline] = field(default_factory=dict)
    cell: float | None = None
    corners: dict[Any, Points] = field(default_factory=dict)
    mixtures: dict[Any, NDArray[np.float64]] = field(default_factory=dict)


def is_banded(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.CategoricalDtype)


def arrange_points(
    points: NDArray[np.floating],
    clusters: NDArray[Any],
    outlines: Mapping[Any, ClusterShape | NDArray[np.floating]],
    order: Order,
    features: NDArray[np.floating] | None = None,
) -> Arrangement:
    """`clusters` holds each row's key of `outlines`, which are shapes or just their vertices.

    A row whose cluster has none stays where it is. Archetypes are found in the rows' dense
    `features`, and with those a grid keeps more neighbours.
    """
    groups = pd.Series(np.arange(len(points))).groupby(clusters, sort=False).indices
    members = {cluster: groups[cluster] for cluster in outlines if cluster in groups}
    places = np.array(points, dtype=np.float64)
    if order and places.shape[1] != 2:
        raise ValueError("Rows can be arranged only in a plot with n_components=2.")
    if not order or not members:
        return Arrangement(places, order, members)
    shapes = {cluster: Outline.of(outlines[cluster]) for cluster in members}
    tips, mixtures = _mixtures(places, members, shapes, order, features)

    counts, cell = {cluster: len(rows) for cluster, rows in members.items()}, None
    if order.grid:
        sites, cell = grid_sites(shapes, counts)
        loose = np.setdiff1d(np.arange(len(places)), np.concatenate([*members.values()]))
        places[loose] = nearest_cells(places[loose], cell, np.vstack([*sites.values()]))
    else:
        upright = _leading_axis(order) == "up"
        sites = {key: even_sites(shapes[key], count, upright) for key, count in counts.items()}

    codes = {name: axes.level_codes(values) for name, values in order.axes.items()}

    def choose_sites(cluster: Any) -> Indices:
        """The number of each of its rows' sites."""
        rows, own = members[cluster], sites[cluster]
        if cluster in mixtures:
            return corners.by_mixture(own, tips[cluster], mixtures[cluster])
        if codes or not cell:
            values = {name: each[rows] for name, each in codes.items()}
            return _by_values(places[rows], own, values, shapes[cluster], order)
        chosen = transport(places[rows], own)
        return chosen if features is None else swapped(chosen, own, features[rows], cell)

    for cluster, chosen in zip(members, side_by_side(choose_sites, [*members]), strict=True):
        places[members[cluster]] = sites[cluster][chosen]
    return Arrangement(places, order, members, shapes, cell, tips, mixtures)


def _leading_axis(order: Order) -> str:
    """The one whose order is strict: a category before numbers, and otherwise the first."""
    return max(order.axes, key=lambda name: is_banded(order.axes[name]), default="")


def _by_values(
    points: Points, sites: Points, codes: dict[str, Indices], shape: Outline, order: Order
) -> Indices:
    first = _leading_axis(order)
    banded, axis = is_banded(order.axes[first]), int(first == "up")
    if first == "outward":
        return axes.from_middle(points, sites, codes[first], shape, banded)
    if len(codes) == 1:
        return axes.along_axis(points, sites, codes[first], axis, banded)
    if not banded:
        return axes.along_both(points, sites, codes["across"], codes["up"])
    (second,) = codes.keys() - {first}
    return axes.in_bands(
        points, sites, codes[first], codes[second], axis, is_banded(order.axes[second])
    )


def _mixtures(
    points: Points,
    members: dict[Any, Indices],
    shapes: Mapping[Any, Outline],
    order: Order,
    features: NDArray[np.floating] | None,
) -> tuple[dict[Any, Points], dict[Any, NDArray[np.float64]]]:
    if order.corners is None and not order.archetypes:
        return {}, {}
    tips, mixtures = {key: corners.corners_of(shapes[key]) for key in members}, {}
    as_shares = order.corners is not None and corners.are_shares(order.corners)
    for cluster, rows in members.items():
        count = len(tips[cluster])
        if order.archetypes:
            assert features is not None
            found = archetype_mixtures(features[rows].astype(np.float64), count)
            mixtures[cluster] = corners.around(found, points[rows], tips[cluster])
        elif order.corners is not None:
            if count != order.corners.shape[1]:
                raise ValueError(
                    f"corners names {order.corners.shape[1]} columns, but the shape of "
                    f"cluster {cluster!r} has {count} corners. Give one for each."
                )
            mixtures[cluster] = corners.column_mixtures(order.corners.iloc[rows], as_shares)
    return tips, mixtures
