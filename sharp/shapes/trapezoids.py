"""A region of the plane, cut into trapezoids by a vertical line through each corner.

An evenly spread set of points in the unit square stays even when it is dealt out first along x and
then along y. Triangles would lose that in the slivers that a curved outline gives.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from sharp.blocks import in_blocks


@dataclass(frozen=True, eq=False)
class Trapezoids:
    """A slab lies between two `cuts`, and holds a stack of trapezoids.

    `edges` is (slabs, stack, lower and upper, left and right), and holds y values. Short stacks are
    padded with trapezoids of no height.
    """

    cuts: Tensor
    edges: Tensor

    @classmethod
    def inside(cls, rings: Sequence[Tensor]) -> Self:
        """What lies inside an odd number of the closed rings, which mustn't cross."""
        start, end = torch.cat(list(rings)), torch.cat([ring.roll(-1, 0) for ring in rings])
        # Cuts that float32 can't tell apart would leave a slab of no width.
        (x0, y0), (x1, y1) = start.float().double().T, end.float().double().T
        cuts = x0.unique()
        sides = torch.stack([cuts[:-1], cuts[1:]], dim=1)
        spans = (x0.minimum(x1) <= sides[:, :1]) & (x0.maximum(x1) >= sides[:, 1:])
        counts = spans.sum(1, keepdim=True)
        slopes = ((y1 - y0) / (x1 - x0)).nan_to_num(0, 0, 0)
        middles = y0 + slopes * (sides.mean(1, keepdim=True) - x0)
        upward = middles.where(spans, torch.inf).topk(int(counts.max()), largest=False).indices
        stack = upward.gather(1, torch.arange(upward.shape[1]).minimum(counts - 1).clamp(min=0))
        edges = y0[stack, None] + slopes[stack, None] * (sides[:, None] - x0[stack, None])
        # A slab between two separate parts is empty, and NaN compares as outside.
        edges[counts[:, 0] == 0] = torch.nan
        return cls(cuts, edges.unflatten(1, (-1, 2)))

    def area(self) -> float:
        return float(self._areas().sum())

    def fill(self, square: Tensor) -> Tensor:
        """Carry the unit square, (*batch, 2), evenly onto the region."""
        return self._in_blocks(self._fill, square).view(square.shape)

    def contains(self, points: Tensor, slack: Tensor) -> Tensor:
        """Whether each point, (*batch, 2), is in the region, to within `slack` along each axis."""
        rows = torch.cat([points, slack.expand(points.shape[:-1])[..., None]], dim=-1)
        return self._in_blocks(self._contains, rows).view(points.shape[:-1])

    def _in_blocks(self, function: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
        return in_blocks(function, rows.reshape(-1, rows.shape[-1]), self.edges.shape[1])

    def _fill(self, square: Tensor) -> Tensor:
        across, up = square.double().clamp(1e-9, 1 - 1e-9).unbind(-1)
        areas = self._areas().to(across)
        ends = areas.cumsum(0)
        slab = torch.searchsorted(ends, across * ends[-1])
        share = (1 - (ends[slab] - across * ends[-1]) / areas[slab]).clamp(1e-12, 1)
        # The height runs linearly from a to b, so the area up to t is a·t + (b − a)·t²/2.
        a, b = self._heights().to(across)[slab].unbind(-1)
        t = share * (a + b) / (a + (a**2 + share * (b**2 - a**2)).sqrt())
        cuts = self.cuts.to(across)
        low, high = _at(self.edges.to(across)[slab], t).unbind(-1)
        tops = (high - low).cumsum(-1)
        wanted = up[..., None] * tops[..., -1:]
        level = (tops < wanted).sum(-1, keepdim=True).clamp(max=tops.shape[-1] - 1)
        y = (high - tops + wanted).gather(-1, level)[..., 0]
        return torch.stack([cuts[slab].lerp(cuts[slab + 1], t), y], dim=-1).to(square)

    def _contains(self, rows: Tensor) -> Tensor:
        cuts, edges = self.cuts.to(rows), self.edges.to(rows)
        x, y, slack = rows.unbind(-1)
        inside = torch.zeros_like(x, dtype=torch.bool)
        for probe in (x - slack, x, x + slack):
            slab = torch.searchsorted(cuts[1:-1], probe.contiguous())
            start, width, own = cuts[slab], cuts[slab + 1] - cuts[slab], edges[slab]
            left, right = (_at(own, ((x + s - start) / width).clamp(0, 1)) for s in (-slack, slack))
            above = left[..., 0].minimum(right[..., 0]) <= (y + slack)[..., None]
            below = left[..., 1].maximum(right[..., 1]) >= (y - slack)[..., None]
            inside |= (above & below).any(-1)
        return inside & (x >= cuts[0] - slack) & (x <= cuts[-1] + slack)

    def _heights(self) -> Tensor:
        """How much of each slab's left and right side is in the region: (slabs, 2)."""
        return (self.edges[:, :, 1] - self.edges[:, :, 0]).sum(1).nan_to_num().clamp(min=0)

    def _areas(self) -> Tensor:
        return self._heights().mean(1) * self.cuts.diff()


def _at(edges: Tensor, t: Tensor) -> Tensor:
    return edges[..., 0].lerp(edges[..., 1], t[..., None, None])
