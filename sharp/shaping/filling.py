"""The shape as a force: rows find their neighbours inside their shapes.

    J = a · Σ_edges w_ij · ½ log(1 + d_ij²)  +  the energy distance from the rows to the draws

Edges stay within a cluster, and each cluster is neutral, so clusters don't feel each other. Each is
scaled to one row in a unit of area, and they are packed side by side on one mesh.
"""

import copy
import math
from collections.abc import Mapping
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sharp.layout.annealing import MOMENTUM, Flow
from sharp.layout.attraction import Attraction, popularity
from sharp.layout.energy_distance import EnergyDistance
from sharp.model.model import Skeleton
from sharp.shapes.draws import whitening
from sharp.shaping.region import Region

HOT_PULL = 55.0
COLD_PULL = 16.0
"""The attraction a. More keeps more neighbours, and leaves clumps; less leaves a lattice."""
HOT_REACH = 2.5
"""The unit of d, in spacings, from which it shrinks to 1. A longer one untangles, but blurs."""
REST = 0.22
"""An edge's length at rest, in spacings. It keeps dots from hiding each other, and costs detail."""
NOISE = 0.6
"""In spacings for each step, while it is hot. It shakes rows out of poor places."""
RATE = 0.65
"""A higher one needs fewer steps, until rows with many edges overshoot."""
WARM = 0.3
"""From this heat down, the noise is over, and the cost turns into the final one."""
TIE = 6.0
"""The stiffness that holds rows to a warm start. With more, they wouldn't make room for others."""
DRAWS_PER_ROW = 16
"""Fewer are quicker, but their chance clumps then show among the rows."""
CORNER_ROWS = 10
"""The outermost draws count twice, for about this many rows. With more, corners would be dark."""
PADDING = 1.3
"""In spacings, around each shape on the mesh. With less, shapes would feel each other."""


class _Tile(NamedTuple):
    """One cluster.

    Attributes:
        seats: A place for each row, in raster order.
        middle, spread: Those of the draws' charges.
        axes: Takes its points to spacings.
    """

    region: Region
    rows: slice
    seats: Tensor
    draws: Tensor
    charges: Tensor
    middle: Tensor
    spread: float
    axes: Tensor

    @classmethod
    def of(cls, region: Region, rows: slice) -> _Tile:
        count = rows.stop - rows.start
        draws = region.draws(max(DRAWS_PER_ROW * count, 1024))
        # The attraction would round corners off, so those get more of the charge.
        some = draws[:2048]
        reach = (whitening(some) @ (draws - some.mean(0)).T).square_().sum(0)
        cornered = math.ceil(len(draws) * min(max(CORNER_ROWS / count, 0.005), 0.05))
        shares = torch.ones_like(reach).index_fill_(
            0, reach.topk(cornered, sorted=False).indices, 2
        )
        middle = (shares := shares / shares.sum()) @ draws
        radius = float((shares @ (draws - middle).square_()).sum()) ** 0.5
        each = max(4, 512 // count)  # draws, of which the middle one is a seat
        some = draws[torch.arange(each * count) % len(draws)]
        seats = some[_raster_order(some, count)[each // 2 :: each]]
        return cls(region, rows, seats, draws, count * shares, middle, radius, _axes(region, count))


class Filling:
    """The flow of some of a skeleton's `nodes`, which are whole clusters, one after another."""

    def __init__(self, skeleton: Skeleton, regions: Mapping[int, Region], nodes: Tensor) -> None:
        clusters, slots, sizes = skeleton.clusters[nodes].unique_consecutive(True, True)
        spans = starmap(slice, pairwise([0, *sizes.cumsum(0).tolist()]))
        self._nodes, self._slots = nodes, slots
        pairs = zip(clusters.tolist(), spans, strict=True)
        self._tiles = tiles = [_Tile.of(regions[cluster], rows) for cluster, rows in pairs]
        boxes = [torch.stack((it.region.corners @ it.axes).aminmax(dim=0)) for it in tiles]
        low, high = torch.stack(boxes).unbind(1)
        starts = _packed(extents := high - low + 2 * PADDING)
        shifts, axes = starts + PADDING - low, torch.stack([tile.axes for tile in tiles])
        draws = torch.cat([it.draws @ it.axes + by for it, by in zip(tiles, shifts, strict=True)])
        charges = torch.cat([tile.charges for tile in tiles])
        self._distance = EnergyDistance(
            draws.T.float(), charges.float(), (starts + extents).amax(0)
        )

        self._inverses, self._shifts = axes.inverse(), shifts
        self._box = [it[slots].T.float().contiguous() for it in (starts, starts + extents)]
        self._attach(skeleton)

    def rewired(self, skeleton: Skeleton) -> Filling:
        """For other edges among the same nodes, in the same clusters."""
        filling = copy.copy(self)
        filling._attach(skeleton)
        return filling

    def _attach(self, skeleton: Skeleton) -> None:
        nodes = self._nodes
        neighbours, weights = (each[nodes] for each in skeleton.edges)
        numbers = torch.full_like(skeleton.clusters, -1).index_copy_(
            0, nodes, torch.arange(len(nodes))
        )
        weights = (weights.T * _pull_shares(self._tiles, skeleton)[self._slots]).contiguous()
        self._attraction = Attraction(numbers[neighbours], weights)
        # A hub has so many edges that a full step would overshoot.
        self._degrees = (1 + popularity(numbers[neighbours], weights)) / 8

    def matched(self, layout: Tensor) -> Tensor:
        """Places in the shapes that keep the rows' order in the layout along each axis."""
        places = self._shifts.new_empty(len(layout), self._shifts.shape[1])
        for tile in self._tiles:
            own = layout[tile.rows]
            if own.shape[1] > places.shape[1]:  # a solid layout, for a patch on the sphere
                own = own - own.mean(0)
                own = own @ torch.linalg.eigh(own.T @ own).eigenvectors[:, 1:]
            places[tile.rows][_raster_order(own, len(own))] = tile.seats
        return places

    def flow(self, places: Tensor) -> Flow:
        parts = zip(self._tiles, self._shifts, strict=True)
        state = torch.cat([places[tile.rows] @ tile.axes + shift for tile, shift in parts])
        return Flow.still(state.T.float().contiguous().clamp(*self._box))

    def places(self, flow: Flow) -> Tensor:
        """Inside the shapes. The attraction shrinks a cluster, so it is scaled to its draws."""
        state, parts = flow.state.double(), []
        for tile, inverse in zip(self._tiles, self._inverses, strict=True):
            own = inverse.T @ (state[:, tile.rows] - state[:, tile.rows].mean(1, keepdim=True))
            radius = float(torch.linalg.vector_norm(own)) / own.shape[1] ** 0.5
            growth = min(tile.spread / max(radius, 1e-300), 2)
            parts.append(tile.region.confined(torch.add(tile.middle, own.T, alpha=growth)))
        return torch.cat(parts)

    def stepped(
        self,
        flow: Flow,
        start: Flow,
        heat: float,
        left: float,
        shaker: torch.Generator | None = None,
    ) -> Flow:
        """A step of a run that began at `start` with this `heat`, and of which a share is `left`.

        A fresh run has a heat of 1. One that is hardly warm keeps the rows near their start.
        """
        now, tie = heat * left, TIE * max(1 - heat / WARM, 0)
        glow = max(now - WARM, 0) / (1 - WARM)
        pull = float(np.interp(now, (2 / 3 * WARM, WARM), (COLD_PULL, HOT_PULL)))
        pulls = self._attraction.force(flow.state / HOT_REACH**glow, 0 if glow else REST)
        force = self._distance.force(flow.state).add_(pulls, alpha=pull)
        if tie:
            force.add_(start.state - flow.state, alpha=tie)
        moved = flow.stepped(
            force.div_(3 + pull * self._degrees + tie), RATE * min(5 * left, 1), MOMENTUM
        )
        if shaker is not None and glow:
            noise = torch.rand(moved.state.shape, generator=shaker, dtype=torch.float32) - 0.5
            moved.state.add_(noise, alpha=12**0.5 * NOISE * glow)
        moved.state.clamp_(*self._box)
        return moved


def _pull_shares(tiles: list[_Tile], skeleton: Skeleton) -> Tensor:
    """Each cluster's share of the usual pull.

    Clumps show most among few rows, where many rows crowd on each node, in tails and strands,
    and where neighbours come from a flat layout. And a false neighbour within a cluster is the
    more false, the more of the data that cluster holds.
    """
    total = len(skeleton.clusters)
    sizes = torch.tensor([tile.rows.stop - tile.rows.start for tile in tiles])
    few = (sizes / 300).clamp(max=1) ** 1.5
    crowded = min(2 * total / float(skeleton.counts.sum()), 1)
    thin = torch.tensor([0.56 if tile.region.has_thin_parts else 1 for tile in tiles])
    flat = 0.3 if skeleton.given == "layout" else 1
    spared = (few * crowded * thin * flat) ** 0.5
    return (spared * (10 * sizes / total).clamp(min=0.1) ** 0.3).clamp(max=1.25).float()


def _axes(region: Region, count: int) -> Tensor:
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


def _raster_order(points: Tensor, count: int) -> Tensor:
    """Cut into strips along each axis in turn, at the same quantiles as `count` points would be."""
    values, dims = points.numpy(), points.shape[1]  # numpy sorts several times quicker
    order = values[:, 0].argsort()
    strips, each = max(round(count ** (1 / dims)), 1), len(points) // count
    for axis in range(1, dims):
        along = values[order, axis].argsort()
        strip = (along // each * strips**axis // count).astype(np.uint16)
        order = order[along[strip.argsort(kind="stable")]]
    return torch.from_numpy(order)
