"""Placing the classifier's radial basis functions."""

import torch
from torch import Tensor

from sharp.data.groups import group_means
from sharp.model.operators.classification import RadialBasis
from sharp.neighbors.exact import nearest
from sharp.neighbors.graph import Graph
from sharp.randomness import generator, permutation

BREADTH = 3.1
"""A function's squared width over its neighbourhood's. Wider ones blur the classes' borders."""
OVERLAP = 6
MAX_STRETCH = 16.0
"""A neighbourhood's squared radius grows, by this factor at most, until it holds so many other
centres. With fewer, rows of few dimensions fall between the functions; with more, borders blur."""
BROAD_EVERY = 8
"""In few dimensions neighbourhoods are tiny, so one function in this many carries the trend."""
ROWS_PER_CENTRE = 6
"""In the step of k-means that spreads the centres out. More spread them better, and take longer."""


def place_basis(rows: Tensor, graph: Graph, seeds: Tensor, device: torch.device) -> RadialBasis:
    """A function near each seed row. No label is read, or it would leak into leave-one-out."""
    origin = rows.mean(0)
    centres = _mixtures(rows, graph, seeds) - origin
    # After a step of k-means, three functions predict about as well as four did.
    some = rows[permutation(len(rows))[: ROWS_PER_CENTRE * len(seeds)]] - origin
    cells = torch.cat([torch.arange(len(seeds)), nearest(some, centres, 1, device)[:, 0]])
    centres = group_means(torch.cat([centres, some]), cells)

    others = rows[torch.randint(len(rows), seeds.shape, generator=generator())]
    gaps = (rows[seeds] - others).square().sum(1)
    broad = gaps[gaps > 0].median() if gaps.any() else gaps.new_ones(())
    rims = centres[nearest(centres, centres, OVERLAP + 1, device)[:, -1]]
    local = graph.lengths[seeds, -1]
    radii = (centres - rims).square().sum(1).clamp(local, MAX_STRETCH * local)
    widths = (BREADTH * radii).clamp(1e-7 * broad, broad)
    widths[permutation(len(seeds))[::BROAD_EVERY]] = broad
    # A function must reach its seed, however isolated that row is.
    widths = widths.maximum((rows[seeds] - origin - centres).square().sum(1))
    return RadialBasis(origin, centres, widths)


def _mixtures(rows: Tensor, graph: Graph, seeds: Tensor) -> Tensor:
    """Of each seed and its two nearest rows, so that a model holds none of the rows."""
    mixed = torch.cat([seeds[:, None], graph.neighbours[seeds, :2]], dim=1)
    shares = 0.5 + torch.rand(mixed.shape, dtype=rows.dtype, generator=generator())
    shares = shares.sort(descending=True).values / shares.sum(1, keepdim=True)
    return torch.einsum("sn,snf->sf", shares, rows[mixed])
