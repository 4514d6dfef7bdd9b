"""Ridge regression with exact leave-one-out predictions."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

from sharp.blocks import product
from sharp.clusters.cholesky import Cholesky
from sharp.clusters.design import Design
from sharp.threads import side_by_side

ROW_BLOCK = 2560
"""Smaller blocks lose fewer digits in float32, and larger ones are quicker."""
WHITENED_ROWS = 768
"""Fewer at a time give more cores work, and make each product less efficient."""


def normal_equations(design: Design, targets: Tensor) -> tuple[Tensor, Tensor]:
    """designᵀ · design and designᵀ · targets in float64, with one more target that is constant."""
    # Centred and in blocks, the products lose few digits in float32.
    middle = design[:: len(design) // 256 + 1].mean(0)
    targets = pad(targets.to(middle), (0, 1), value=1.0)
    step = math.ceil(len(design) / math.ceil(len(design) / ROW_BLOCK))

    def products(start: int) -> tuple[Tensor, Tensor]:
        rows = design[start : start + step] - middle
        return product(rows.T, rows), product(rows.T, targets[start : start + step])

    gram = middle.new_zeros(design.width, design.width, dtype=torch.float64)
    moments = middle.double().outer(targets.sum(0, dtype=torch.float64))
    starts = range(0, len(design), step)
    for squares, crossed in (side_by_side if design.is_cpu else map)(products, starts):
        gram += squares
        moments += crossed
    totals = moments[:, -1] - len(design) / 2 * middle.double()
    pair = torch.stack([totals, middle.double()])
    return gram.addmm_(pair.T, pair.flip(0)), moments


class Ridge:
    """One solution. The design may be in float32 and on a GPU. Results are on the CPU."""

    def __init__(self, design: Design, gram: Tensor, moments: Tensor, ridge: float) -> None:
        # A weaker ridge than the Gram matrix's rounding would fit that rounding.
        rounding = torch.finfo(design.dtype).eps / 2 * float(gram.trace()) / len(gram) ** 0.5
        self.ridge = ridge + rounding
        while (factor := Cholesky.of(gram, self.ridge, design.dtype)) is None:
            self.ridge *= 10
            if not math.isfinite(self.ridge):
                raise FloatingPointError("The classifier's Gram matrix isn't finite.")
        self._design, self._factor, self._weights = design, factor, factor.solve(moments)
        self.weights = self._weights[:, :-1].cpu()
        self._leverages = torch.full((len(design),), math.nan, dtype=torch.float64)

    def residual_freedom(self) -> float:
        """The number of rows, less the effective number of weights."""
        inverse = torch.cholesky_inverse(self._factor.lower)
        return len(self._design) - len(inverse) + self.ridge * float(inverse.trace())

    def predictions(self, rows: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        """Those for some of the rows, whose targets are `wanted`: with and without that row.

        Targets must sum to zero over all rows. Without one, the others then sum to its opposite,
        and would predict that even from pure noise. This bias is taken out, by what they predict
        of a constant.
        """
        blocks = rows.split(WHITENED_ROWS) if self._design.is_cpu else [rows]
        fitted = torch.cat(list(side_by_side(self._fitted, blocks))).to(wanted)
        kept = (1 - self._leverages[rows, None]).clamp(min=1e-6).to(wanted)
        fitted, constant = fitted[:, :-1], 1 - (1 - fitted[:, -1:]) / kept
        unbiased = 1 + constant / max(len(self._design) - 1, 1)
        return fitted, (fitted - wanted).div_(kept).addcmul_(unbiased, wanted)

    def _fitted(self, rows: Tensor) -> Tensor:
        """It also fills in the leverages of these rows. Those are costly, and so are kept."""
        design, new = self._design[rows], self._leverages[rows].isnan()
        leverages = self._factor.whiten_(design[new]).square_().sum(1)
        self._leverages[rows[new]] = leverages.to(self._leverages)
        return product(design, self._weights.to(design))
