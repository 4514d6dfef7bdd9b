"""Placing the classifier's radial basis functions."""

import torch
from torch import Tensor

from sharp.model.operators.classification import RadialBasis
from sharp.neighbors.graph import Graph
from sharp.randomness import generator, permutation

BREADTH = 3.1
"""A function's squared width over its neighbourhood's. Wider ones blur the classes' borders."""
BROAD_EVERY = 8
"""In few dimensions neighbourhoods are tiny, so one function in this many carries the trend."""


def place_basis(rows: Tensor, graph: Graph, seeds: Tensor) -> RadialBasis:
    """A function near each seed row, at a mixture of three rows so that a model holds none."""
    origin = rows.mean(0)
    mixed = torch.cat([seeds[:, None], graph.neighbours[seeds, :2]], dim=1)
    shares = (
        (0.5 + torch.rand(mixed.shape, dtype=rows.dtype, generator=generator()))
        .sort(descending=True)
        .values
    )
    centres = torch.einsum("sn,snf->sf", shares / shares.sum(1, keepdim=True), rows[mixed])

    gaps = (
        (rows[seeds] - rows[torch.randint(len(rows), seeds.shape, generator=generator())])
        .square()
        .sum(1)
    )
    broad = gaps[gaps > 0].median() if gaps.any() else gaps.new_ones(())
    widths = (BREADTH * graph.lengths[seeds, -1]).clamp(1e-7 * broad, broad)
    widths[permutation(len(seeds))[::BROAD_EVERY]] = broad
    # A function must reach its seed, however isolated that row is.
    widths = widths.maximum((rows[seeds] - centres).square().sum(1))
    return RadialBasis(origin, centres - origin, widths)
