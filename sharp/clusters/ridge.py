"""Ridge regression with exact leave-one-out predictions."""

import torch
from torch import Tensor

GRAM_BLOCK = 192
ROW_BLOCK = 1024
"""Smaller blocks lose fewer digits and skip more of the other half; larger ones are quicker."""


def gram_matrix(design: Tensor) -> Tensor:
    """designᵀ · design. torch doesn't know that it is symmetric, so only half is asked for."""
    width = design.shape[1]
    gram = design.new_zeros(width, width, dtype=torch.float64)
    # Centred and in blocks, the products lose few digits in float32.
    middle, totals = design[:: len(design) // ROW_BLOCK + 1].mean(0), gram.new_zeros(width)
    for rows in (each - middle for each in design.split(ROW_BLOCK)):
        totals += rows.sum(0, dtype=torch.float64)
        for start in range(0, width, GRAM_BLOCK):
            band = slice(start, start + GRAM_BLOCK)
            gram[band, start:] += rows[:, band].T @ rows[:, start:]
    shift = (totals + len(design) / 2 * middle.double()).outer(middle.double())
    return gram.triu() + gram.triu(1).T + shift + shift.T


def moments(design: Tensor, targets: Tensor) -> Tensor:
    """designᵀ · targets, with one more target that is constant."""
    targets = torch.nn.functional.pad(targets, (0, 1), value=1.0).to(design.device)
    pairs = zip(design.split(ROW_BLOCK), targets.split(ROW_BLOCK), strict=True)
    return sum(((wanted.T @ rows.double()).T for rows, wanted in pairs), torch.zeros(()))


class Ridge:
    """One solution. The design may be in float32 and on a GPU; results are float64, on the CPU."""

    def __init__(self, design: Tensor, gram: Tensor, moments: Tensor, ridge: float) -> None:
        # A weaker ridge than the Gram matrix's rounding would fit that rounding.
        rounding = torch.finfo(design.dtype).eps / 2 * float(gram.trace()) / len(gram) ** 0.5
        ridge, failed = ridge + rounding, torch.ones(())
        while failed:
            shifted = gram.clone()
            shifted.diagonal().add_(ridge)
            (root, failed), ridge = torch.linalg.cholesky_ex(shifted), 10 * ridge
        self.ridge, self._design, self._root = ridge / 10, design, root.to(design.dtype)
        self._weights = torch.cholesky_solve(moments, root)
        self.weights = self._weights[:, :-1].cpu()

    def residual_freedom(self) -> float:
        """The number of rows, less the effective number of weights."""
        inverse = torch.cholesky_inverse(self._root.double())
        return len(self._design) - len(inverse) + self.ridge * float(inverse.trace())

    def predictions(self, rows: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        """Those for some of the rows, whose targets are `wanted`: with and without that row.

        Targets must sum to zero over all rows. Without one, the others then sum to its opposite,
        and would predict that even from pure noise. This bias is taken out, by what they predict
        of a constant.
        """
        design = self._design[rows]
        fitted = (design @ self._weights.to(design)).to(wanted)
        whitened = torch.linalg.solve_triangular(self._root.T, design, upper=True, left=False)
        kept = 1 - whitened.square_().sum(1, keepdim=True).clamp(max=1 - 1e-6).to(wanted)
        left_out, constant = (
            wanted - (wanted - fitted[:, :-1]) / kept,
            1 - (1 - fitted[:, -1:]) / kept,
        )
        return fitted[:, :-1], left_out + constant * wanted / max(len(self._design) - 1, 1)
