"""The shape as a force: rows find their neighbours inside their shapes.

    J = a · Σ_edges w_ij · ½ log(1 + d_ij²)  +  the energy distance from the rows to the draws

Edges stay within a cluster, and each cluster is neutral, so clusters don't feel each other. Each is
scaled to one row in a unit of area, and they are packed side by side on one mesh.
"""

import math
import os
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from sharp.data.groups import members
from sharp.layout.annealing import MOMENTUM, Flow
from sharp.layout.attraction import Attraction, popularity
from sharp.layout.energy_distance import EnergyDistance
from sharp.shaping.region import Region


def E(n, v):
    return float(os.environ.get(n, v))


HOT_PULL = E("HP", 40.0)
COLD_PULL = E("CP", 11.0)
"""The attraction a. A stronger one keeps more neighbours, and leaves clumps; a weaker, a lattice."""
HOT_REACH = E("HR", 3.0)
"""The unit of d, in spacings, from which it shrinks to 1. A longer one untangles, but blurs."""
NOISE = E("NO", 0.6)
"""In spacings for each step, while it is hot. It shakes rows out of poor places."""
RATE = 0.33
COOL = 0.17
"""Up to this heat, the cost is the final one."""
DRAWS_PER_ROW = int(E("DR", 16))
"""Fewer are quicker, but their chance clumps then show among the rows."""
SMALL_CLUSTER = E("SC", 100)
"""Under this many rows the pull weakens, or it would draw a cluster away from its outline."""
PADDING = 2.0
"""In spacings, around each shape on the mesh. With less, shapes would feel each other."""


class Filling:
    """The flow of some clusters' rows. `neighbours` and `weights` are (rows, width)."""

    def __init__(
        self, regions: Mapping[int, Region], clusters: Tensor, neighbours: Tensor, weights: Tensor
    ) -> None:
        self._groups = members(clusters)
        self._regions = {cluster: regions[cluster] for cluster in self._groups}
        counts = {cluster: len(rows) for cluster, rows in self._groups.items()}
        self._draws = {
            c: region.draws(max(DRAWS_PER_ROW * counts[c], 1024))
            for c, region in self._regions.items()
        }
        axes = [_mesh_axes(region, counts[c]) for c, region in self._regions.items()]
        boxes = [
            region.corners @ own for region, own in zip(self._regions.values(), axes, strict=True)
        ]
        extents = torch.stack([box.amax(0) - box.amin(0) for box in boxes]) + 2 * PADDING
        starts = _packed(extents)
        shifts = starts + PADDING - torch.stack([box.amin(0) for box in boxes])
        draws = [
            it @ own + shift
            for it, own, shift in zip(self._draws.values(), axes, shifts, strict=True)
        ]
        charges = [torch.full((len(it),), counts[c] / len(it)) for c, it in self._draws.items()]
        self._distance = EnergyDistance(
            torch.cat(draws).T.float(), torch.cat(charges).float(), (starts + extents).amax(0)
        )

        _, slots, sizes = clusters.unique(return_inverse=True, return_counts=True)
        self._axes, self._inverses = torch.stack(axes)[slots], torch.stack(axes).inverse()[slots]
        self._shifts = shifts[slots]
        self._box = [it[slots].T.float().contiguous() for it in (starts, starts + extents)]
        weights = weights.T.float() * (sizes[slots] / SMALL_CLUSTER).clamp(max=1).float() ** E(
            "SP", 0.5
        )
        self._attraction = Attraction(neighbours, weights.contiguous())
        # A hub has so many edges that a full step would overshoot.
        self._degrees = (1 + popularity(neighbours, weights)).float() / 8

    def matched(self, layout: Tensor) -> Tensor:
        """Places in the shapes that keep the rows' order in the layout along each axis."""
        places = self._shifts.new_empty(self._shifts.shape)
        for cluster, rows in self._groups.items():
            draws, own = self._draws[cluster], layout[rows]
            draws = draws[torch.arange(len(rows)) % len(draws)]
            if own.shape[1] > draws.shape[1]:  # a solid layout, for a patch on the sphere
                own = (
                    own @ torch.linalg.svd(own - own.mean(0), False).Vh[:2].T
                    if len(own) > 2
                    else own[:, :2]
                )
            places[rows[_raster_order(own)]] = draws[_raster_order(draws)]
        return places

    def flow(self, places: Tensor) -> Flow:
        state = (places[:, :, None] * self._axes).sum(1) + self._shifts
        return Flow.still(state.T.float().contiguous().clamp(*self._box))

    def places(self, flow: Flow) -> Tensor:
        """Each row is inside its shape."""
        places = ((flow.state.T - self._shifts)[:, :, None] * self._inverses).sum(1)
        for cluster, rows in self._groups.items():
            places[rows] = self._regions[cluster].confined(places[rows])
        return places

    def stepped(
        self, flow: Flow, heat: float, left: float, shaker: torch.Generator | None = None
    ) -> Flow:
        """`heat` falls from 1 to 0 in a whole run, and `left` is the share of this run to come."""
        glow = max(heat - 0.3, 0) / 0.7
        pull = float(np.interp(heat, (COOL, 0.25), (COLD_PULL, HOT_PULL)))
        force = self._distance.force(flow.state)
        force.add_(self._attraction.force(flow.state / HOT_REACH**glow), alpha=pull)
        force /= 1 + HOT_PULL * self._degrees
        moved = flow.stepped(force, RATE * min(5 * left, 1), MOMENTUM)
        if shaker is not None and glow:
            noise = torch.rand(moved.state.shape, generator=shaker, dtype=torch.float32) - 0.5
            moved.state.add_(noise, alpha=12**0.5 * NOISE * glow)
        moved.state.clamp_(*self._box)
        return moved


def _mesh_axes(region: Region, count: int) -> Tensor:
    """The map to spacings, which also turns a slanted, thin shape to take less of the mesh."""
    offsets = region.corners - region.centre
    turns = [torch.eye(offsets.shape[1]).double(), torch.linalg.eigh(offsets.T @ offsets)[1]]
    boxes = [float(((offsets @ it).amax(0) - (offsets @ it).amin(0)).prod()) for it in turns]
    # A shape of hairlines gets a coarser mesh than its rows deserve, so that it fits in memory.
    spacing = (max(region.area, min(boxes) / 16) / count) ** (1 / offsets.shape[1])
    return turns[boxes[1] < 0.9 * boxes[0]] / spacing


def _packed(extents: Tensor) -> Tensor:
    """A corner for each box, on shelves that run along the first axis."""
    starts, dims = torch.zeros_like(extents), extents.shape[1]
    length = float(extents[:, :2].prod(1).sum()) ** 0.5 if dims > 1 else math.inf
    along = floor = ceiling = 0.0
    for box in extents[:, min(1, dims - 1)].argsort(descending=True).tolist():
        if along and along + extents[box, 0] > 1.2 * length:
            along, floor = 0.0, ceiling
        starts[box, :2] = starts.new_tensor([along, floor][:dims])
        along += float(extents[box, 0])
        ceiling = max(ceiling, floor + float(extents[box, :2][-1]))
    return starts


def _raster_order(points: Tensor) -> Tensor:
    """Cut into equal strips along each axis in turn. Two clouds of one size then correspond."""
    count, dims = points.shape
    order, strips = points[:, 0].argsort(stable=True), max(round(count ** (1 / dims)), 1)
    for axis in range(1, dims):
        along = points[order, axis].argsort(stable=True)
        order = order[along[(along * strips**axis // count).argsort(stable=True)]]
    return order
