"""The Cholesky factor of a matrix, found and applied in bands of rows.

That turns nearly all the work into matrix products, which take a half to a third of the time of
torch's own routines. scipy's are as quick, but let no other thread run.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.linalg import cholesky_ex, solve_triangular

from sharp.blocks import product

BAND = 128
"""Wider bands leave more to the slow routines, and narrower ones make the products slower."""


class _Band(NamedTuple):
    """Some rows of the factor: their part before the diagonal, and the inverse of the rest."""

    rows: slice
    before: Tensor
    inverse: Tensor


@dataclass(frozen=True)
class Cholesky:
    """`lower` · `lower`ᵀ is the matrix. The `bands` may be in a lower precision."""

    lower: Tensor
    bands: list[_Band]

    @classmethod
    def of(cls, matrix: Tensor, shift: float, dtype: torch.dtype) -> Self | None:
        """With `shift` added to the diagonal. It is None unless that is positive definite."""
        lower, bands = torch.zeros_like(matrix), []
        step = BAND if matrix.is_cpu else len(matrix)
        for start in range(0, len(matrix), step):
            rows, below = slice(start, start + step), slice(start + step, None)
            before = lower[rows, :start]
            panel = matrix[start:, rows] - product(lower[start:, :start], before.T)
            panel.diagonal().add_(shift)
            corner, failed = cholesky_ex(panel[:step])
            if failed:
                return None
            inverse = solve_triangular(corner, torch.ones_like(corner[0]).diag(), upper=False)
            lower[rows, rows], lower[below, rows] = corner, product(panel[step:], inverse.T)
            bands.append(_Band(rows, before.to(dtype), inverse.to(dtype)))
        return cls(lower, bands)

    def solve(self, targets: Tensor) -> Tensor:
        """matrix⁻¹ · targets."""
        whitened = solve_triangular(self.lower, targets, upper=False)
        return solve_triangular(self.lower.T, whitened, upper=True)

    def whiten_(self, vectors: Tensor) -> Tensor:
        """lower⁻¹ · v for each row v, in place."""
        for rows, before, inverse in self.bands:
            rest = vectors[:, rows] - product(vectors[:, : rows.start], before.T)
            vectors[:, rows] = product(rest, inverse.T)
        return vectors
