"""A radial-basis network: bumps at prototypes, under a linear layer."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from sharp.blocks import in_blocks
from sharp.layout.neighbours import nearest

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

    def __call__(self, rows: Tensor) -> Tensor:
        return in_blocks(self._activations, self._extended(rows), len(self))

    def weighted(self, rows: Tensor, weights: Tensor) -> Tensor:
        return in_blocks(
            lambda block: self._activations(block) @ weights, self._extended(rows), len(self)
        )

    def distances(self, rows: Tensor) -> Tensor:
        """Each row's distance from the nearest centre."""
        rows = rows - self.origin
        return (rows - self.centres[nearest(rows, self.centres, 1)[:, 0]]).norm(dim=1)

    def _extended(self, rows: Tensor) -> Tensor:
        """With two more columns, one matrix product gives −q whole."""
        rows = rows - self.origin
        lengths = rows.square().sum(1, keepdim=True)
        return torch.cat([rows, lengths, torch.ones_like(lengths)], dim=1)

    @cached_property
    def _extended_centres(self) -> Tensor:
        lengths = self.centres.square().sum(1, keepdim=True)
        columns = [2 * self.centres, -torch.ones_like(lengths), -lengths]
        return (torch.cat(columns, dim=1) / self.widths[:, None]).T.contiguous()

    def _activations(self, extended: Tensor) -> Tensor:
        # The floor keeps clear of denormal numbers, which are slow.
        return (extended @ self._extended_centres).clamp_(min=-30).exp_()


@dataclass(frozen=True)
class RadialNetwork:
    bumps: Bumps
    weights: Tensor
    bias: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        return self.bumps.weighted(rows, self.weights) + self.bias


def place_bumps(rows: Tensor, seeds: Tensor) -> Bumps:
    """A bump near each seed row, `BREADTH` times as wide (squared) as its neighbourhood."""
    origin = rows.mean(0)
    rows = rows - origin
    near = nearest(rows[seeds], rows, WIDTH_NEIGHBOURS)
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
