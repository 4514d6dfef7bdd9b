"""A radial-basis network: bumps at prototypes, under a linear layer."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from sharp.blocks import in_blocks
from sharp.layout.neighbours import nearest
from sharp.networks.ridge import gram_matrix

MIXED_ROWS = 3
WIDTH_NEIGHBOURS = 20
BROAD_EVERY = 8
BREADTH = 2.0
RIDGE = 1e-4


@dataclass(frozen=True)
class Bumps:
    """φ_j(x) = exp(−q), or exp(−√q) if `pointed`, where q = |x − origin − c_j|² / w_j.

    Round bumps suit smooth class boundaries; pointed ones can follow the tears in a layout.
    """

    origin: Tensor
    centres: Tensor
    widths: Tensor
    pointed: bool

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
        # The floors keep clear of denormal numbers, which are slow.
        exponents = extended @ self._extended_centres
        if self.pointed:
            return exponents.neg_().clamp_(1e-4, 900).sqrt_().neg_().exp_()
        return exponents.clamp_(min=-30).exp_()


@dataclass(frozen=True)
class RadialNetwork:
    bumps: Bumps
    weights: Tensor
    bias: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        return self.bumps.weighted(rows, self.weights) + self.bias


def place_bumps(rows: Tensor, seeds: Tensor, breadth: float, *, pointed: bool) -> Bumps:
    """A bump near each seed row, `breadth` times as wide (squared) as its neighbourhood.

    A centre is a random mixture of nearby rows, so that a model holds no training row.
    """
    origin = rows.mean(0)
    rows = rows - origin
    near = nearest(rows[seeds], rows, WIDTH_NEIGHBOURS)
    reach = (rows[seeds] - rows[near[:, -1]]).square().sum(1)
    near = near[:, :MIXED_ROWS]
    shares = 0.5 + torch.rand(near.shape, dtype=rows.dtype)
    centres = torch.einsum("sn,snf->sf", shares / shares.sum(1, keepdim=True), rows[near])

    gaps = (rows[seeds] - rows[torch.randint(len(rows), seeds.shape)]).square().sum(1)
    broad = gaps[gaps > 0].median() if gaps.any() else gaps.new_ones(())
    widths = (breadth * reach).clamp(1e-7 * broad, broad)
    # In few dimensions neighbourhoods are tiny, so some broad bumps carry the trend.
    widths[torch.randperm(len(seeds))[::BROAD_EVERY]] = broad
    # A bump must reach its seed, however isolated that row is.
    widths = widths.maximum((rows[seeds] - centres).square().sum(1))
    return Bumps(origin, centres, widths, pointed)


def fit_regression(rows: Tensor, targets: Tensor, count: int) -> RadialNetwork:
    """A network of `count` bumps that follows the targets closely, by ridge regression."""
    if len(rows) < MIXED_ROWS:  # too few to hide among each other, so the network is a constant
        rows = torch.zeros_like(rows)
    bumps = place_bumps(rows, torch.randperm(len(rows))[:count], BREADTH, pointed=True)
    activations, bias = bumps(rows), targets.mean(0)
    gram = gram_matrix(activations)
    gram.diagonal().add_(RIDGE)
    weights = torch.cholesky_solve(activations.T @ (targets - bias), torch.linalg.cholesky(gram))
    return RadialNetwork(bumps, weights, bias)
