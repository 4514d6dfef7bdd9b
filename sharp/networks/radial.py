"""A radial-basis network: bumps at prototypes, under a linear layer."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from sharp.layout.neighbours import nearest

BLOCK_CELLS = 2**18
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
        return torch.cat(list(self.blocks(rows)))

    def blocks(self, rows: Tensor) -> Iterator[Tensor]:
        """The activations, a few rows at a time, so that they stay in the processor's cache."""
        # With these extra columns, one matrix product gives the whole exponent.
        ones = torch.ones_like(self.widths)[:, None]
        lengths = self.centres.square().sum(1, keepdim=True)
        right = torch.cat([-2 * self.centres, ones, lengths], dim=1) / self.widths[:, None]
        rows = rows - self.origin
        left = torch.cat([rows, rows.square().sum(1, keepdim=True), rows[:, :1] * 0 + 1], dim=1)
        for block in left.split(max(BLOCK_CELLS // len(self), 1)):
            exponents = (block @ right.T).clamp_(min=0)
            exponents = exponents.add_(1e-4).sqrt_() if self.pointed else exponents
            # The cap keeps clear of denormal numbers, which are slow.
            yield exponents.clamp_(max=30).neg_().exp_()

    def distances(self, rows: Tensor) -> Tensor:
        """Each row's distance from the nearest centre."""
        return nearest(rows - self.origin, self.centres, 1)[0][:, 0].sqrt()


@dataclass(frozen=True)
class RadialNetwork:
    bumps: Bumps
    weights: Tensor
    bias: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        return torch.cat([block @ self.weights for block in self.bumps.blocks(rows)]) + self.bias


def place_bumps(rows: Tensor, seeds: Tensor, breadth: float, *, pointed: bool) -> Bumps:
    """A bump near each seed row, `breadth` times as wide (squared) as its neighbourhood.

    A centre is a random mixture of nearby rows, so that a model holds no training row.
    """
    origin = rows.mean(0)
    rows = rows - origin
    distances, near = nearest(rows[seeds], rows, WIDTH_NEIGHBOURS)
    near = near[:, :MIXED_ROWS]
    shares = 0.5 + torch.rand(near.shape, dtype=rows.dtype)
    centres = torch.einsum("sn,snf->sf", shares / shares.sum(1, keepdim=True), rows[near])

    gaps = (rows[seeds] - rows[torch.randint(len(rows), seeds.shape)]).square().sum(1)
    broad = gaps[gaps > 0].median() if gaps.any() else gaps.new_ones(())
    widths = (breadth * distances[:, -1]).clamp(1e-7 * broad, broad)
    # In few dimensions neighbourhoods are tiny, so some broad bumps carry the trend.
    widths[torch.randperm(len(seeds))[::BROAD_EVERY]] = broad
    return Bumps(origin, centres, widths, pointed)


def fit_regression(rows: Tensor, targets: Tensor, count: int) -> RadialNetwork:
    """A network of `count` bumps that follows the targets closely, by ridge regression."""
    if len(rows) < MIXED_ROWS:  # too few to hide among each other, so the network is a constant
        rows = torch.zeros_like(rows)
    bumps = place_bumps(rows, torch.randperm(len(rows))[:count], BREADTH, pointed=True)
    activations, bias = bumps(rows), targets.mean(0)
    gram = activations.T @ activations
    gram.diagonal().add_(RIDGE)
    weights = torch.cholesky_solve(activations.T @ (targets - bias), torch.linalg.cholesky(gram))
    return RadialNetwork(bumps, weights, bias)
