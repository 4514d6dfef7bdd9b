"""A radial-basis network: bumps at prototypes, under a linear layer."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from sharp.blocks import in_blocks
from sharp.layout.distances import as_queries, as_references
from sharp.layout.neighbours import nearest_among

MIXED_ROWS = 3
WIDTH_NEIGHBOURS = 20
BROAD_EVERY = 8
BREADTH = 3.0


@dataclass(frozen=True)
class Bumps:
    """φ_j(x) = exp(−q), where q = |x − origin − c_j|² / w_j."""

    origin: Tensor
    centres: Tensor
    widths: Tensor

    def __len__(self) -> int:
        return len(self.centres)

    def __call__(self, rows: Tensor, dtype: torch.dtype) -> Tensor:
        """Worked out in the precision of the rows, and kept as `dtype`."""

        def activations(block: Tensor) -> Tensor:
            return _raised(as_queries(block - self.origin) @ self._exponents.T).to(dtype)

        return in_blocks(activations, rows, len(self))

    def weighted(self, rows: Tensor, weights: Tensor) -> Tensor:
        def sums(block: Tensor) -> Tensor:
            # Transposed, since a product with few rows is quicker than one with few columns.
            return (weights.T @ _raised(self._exponents @ as_queries(block - self.origin).T)).T

        return in_blocks(sums, rows, len(self))

    @cached_property
    def _exponents(self) -> Tensor:
        """Of 2, whose powers are the quickest to take."""
        return (as_references(self.centres) / (-math.log(2) * self.widths)).T.contiguous()


def _raised(exponents: Tensor) -> Tensor:
    # The floor keeps clear of denormal numbers, which are slow.
    return exponents.clamp_(-40, 0).exp2_()


@dataclass(frozen=True)
class RadialNetwork:
    bumps: Bumps
    weights: Tensor
    bias: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        return self.bumps.weighted(rows, self.weights) + self.bias


def place_bumps(rows: Tensor, seeds: Tensor, device: torch.device) -> Bumps:
    """A bump near each seed row, `BREADTH` times as wide (squared) as its neighbourhood."""
    origin = rows.mean(0)
    rows = rows - origin
    near = nearest_among(rows, seeds, WIDTH_NEIGHBOURS, device)
    reach = (rows[seeds] - rows[near[:, -1]]).square().sum(1)
    centres = mixtures(rows, near[:, :MIXED_ROWS])

    gaps = (rows[seeds] - rows[torch.randint(len(rows), seeds.shape)]).square().sum(1)
    broad = gaps[gaps > 0].median() if gaps.any() else gaps.new_ones(())
    widths = (BREADTH * reach).clamp(1e-7 * broad, broad)
    # In few dimensions neighbourhoods are tiny, so some broad bumps carry the trend.
    widths[torch.randperm(len(seeds))[::BROAD_EVERY]] = broad
    # A bump must reach its seed, however isolated that row is.
    widths = widths.maximum((rows[seeds] - centres).square().sum(1))
    return Bumps(origin, centres, widths)


def mixtures(rows: Tensor, near: Tensor) -> Tensor:
    """A random mixture of each set of nearby rows, so that a model holds no training row."""
    shares = (0.5 + torch.rand(near.shape, dtype=rows.dtype)).sort(descending=True).values
    return torch.einsum("sn,snf->sf", shares / shares.sum(1, keepdim=True), rows[near])
