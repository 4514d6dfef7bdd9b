"""Keeping shapes apart. Two convex sets are apart when some direction shows a gap between them."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize

from sharp.shapes.draws import cube_lattice

MARGIN = 0.32
"""The least gap between shapes, in sides of an average one. A wider one leaves them smaller."""


def margin_of(areas: Tensor, dims: int) -> float:
    return MARGIN * float(areas.mean()) ** (1 / dims)


def directions(dims: int, count: int) -> Tensor:
    """Unit vectors spread over half the sphere, the axes among them: (directions, dims)."""
    if dims == 1:
        return torch.ones(1, 1, dtype=torch.float32)
    if dims == 2:
        angles = torch.arange(count, dtype=torch.float32) * math.pi / count
        return torch.stack([angles.cos(), angles.sin()], dim=1)
    height, turn = cube_lattice(2 * count, 2).T
    ring = (1 - height.square()).sqrt()
    spiral = [ring * (math.tau * turn).cos(), ring * (math.tau * turn).sin(), height]
    return torch.cat([torch.eye(3, dtype=torch.float32), torch.stack(spiral, dim=1)])


def near_pairs(low: Tensor, high: Tensor, movable: Tensor) -> Tensor:
    """The pairs, (2, pairs), that are likeliest to overlap and of which at least one can move.

    `low` and `high` are each shape's extent along each direction.
    """
    middles, radii = (low + high) / 2, (high - low).norm(dim=1) / 2
    clearance = torch.cdist(middles, middles) - radii - radii[:, None]
    near = torch.zeros_like(clearance, dtype=torch.bool)
    near.scatter_(1, clearance.topk(min(10, len(low)), largest=False).indices, True)
    return ((near | near.T) & (movable | movable[:, None])).triu(1).nonzero().T


def gaps(low: Tensor, high: Tensor, pairs: Tensor) -> tuple[Tensor, Tensor]:
    """Each pair's widest gap, negative if they overlap, and which signed direction shows it."""
    first, second = pairs
    return torch.cat([low[second] - high[first], low[first] - high[second]], dim=1).max(1)


def overlapping_pairs(outlines: list[Tensor]) -> list[list[int]]:
    """Those between which no gap shows."""
    low, high = _extents(outlines, directions(outlines[0].shape[1], 24).double())
    pairs = near_pairs(low, high, torch.ones(len(outlines), dtype=torch.bool))
    return pairs[:, gaps(low, high, pairs)[0] < 0].T.tolist()


def _extents(outlines: list[Tensor], axes: Tensor) -> tuple[Tensor, ...]:
    return torch.stack([torch.stack((it @ axes.T).aminmax(dim=0)) for it in outlines]).unbind(1)


def separating_shifts(outlines: list[Tensor], movable: Tensor, margin: float) -> Tensor:
    """Small moves, (shapes, dims), after which outlines are about `margin` apart or more.

    A small shape also keeps its distance from a large one, so as not to look like a part of it:
    each point of a shape ends up nearer to its own centre than to another's.
    """
    axes = directions(outlines[0].shape[1], 24).double()
    low, high = _extents(outlines, axes)
    centres = torch.stack([outline.mean(0) for outline in outlines])
    signed = torch.cat([axes, -axes])
    ahead = torch.cat([high, -low], dim=1) - centres @ signed.T
    behind = ahead.roll(len(axes), dims=1)
    shifts, clear = torch.zeros_like(centres), False
    for attempt in range(2000):
        extents = low + shifts @ axes.T, high + shifts @ axes.T
        # The search is slow among many shapes, and their neighbours change slowly.
        if searched := clear or attempt % (len(outlines) // 50 + 1) == 0:
            pairs = near_pairs(*extents, movable)
        gap, direction = gaps(*extents, pairs)
        between = (centres + shifts)[pairs[1]] - (centres + shifts)[pairs[0]]
        facing = (between @ signed.T).argmax(1)
        needed = 2 * torch.maximum(ahead[pairs[0], facing], behind[pairs[1], facing])
        crowding = (needed - between.norm(dim=1)) * movable[pairs].all(0)
        clear = bool((gap > 0.7 * margin).all() and (crowding < 0.3 * margin).all())
        if clear and searched:
            break
        push = 0.35 * (margin - gap).clamp(min=0)[:, None] * signed[direction]
        push += 0.35 * crowding.clamp(min=0)[:, None] * signed[facing]
        if attempt > 100:
            # Jammed. A shape caught between fixed ones walks out, and a crowd makes room.
            free, places = movable[pairs].all(0), centres + shifts
            caught = pairs[:, ~free & (gap < margin)].flatten()
            shifts[caught] += margin * normalize(places[caught])
            shifts += 0.002 * places * (free & push.any(1)).any()
            push *= free[:, None]
        shifts.index_add_(0, pairs[1], push).index_add_(0, pairs[0], -push)
        shifts *= movable[:, None]
    return shifts
