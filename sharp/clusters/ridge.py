"""Ridge regression at many strengths at once, with exact leave-one-out predictions."""

from dataclasses import dataclass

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


class RidgePath:
    """The solutions for one design, whose `gram` may include a penalty, judged on some rows.

    The design may be in float32 and on a GPU. Targets and solutions are in float64 on the CPU.
    """

    def __init__(self, design: Tensor, gram: Tensor, judged: Tensor) -> None:
        spectrum, self._axes = torch.linalg.eigh(gram)
        # Where rounding has left a negative value, it counts as a ridge that all must exceed.
        self._spectrum = spectrum - 2 * spectrum[0].clamp(max=0)
        self._design = design
        self.judge(judged)

    def judge(self, judged: Tensor) -> None:
        """Choose the rows whose predictions `solve` reports."""
        self._judged = judged
        self._rotated = self._design[judged] @ self._axes.to(self._design)

    def solve(self, targets: Tensor, ridges: tuple[float, ...]) -> list["Solution"]:
        axes, rotated = self._axes, self._rotated
        pairs = zip(targets.to(axes).split(ROW_BLOCK), self._design.split(ROW_BLOCK), strict=True)
        moments = sum(wanted.T @ rows.double() for wanted, rows in pairs) @ axes
        gains = 1 / (self._spectrum + self._spectrum.new_tensor(ridges)[:, None])
        leverages = (gains.to(rotated) @ rotated.square().T).clamp(max=1 - 1e-6).cpu()
        wanted, solutions = targets[self._judged], []
        for ridge, gain, leverage in zip(ridges, gains, leverages, strict=True):
            coefficients = gain * moments
            fitted = (coefficients.to(rotated) @ rotated.T).T.to(wanted)
            left_out = wanted - (wanted - fitted) / (1 - leverage[:, None])
            solutions.append(Solution(ridge, (coefficients @ axes.T).T.cpu(), fitted, left_out))
        return solutions

    def solve_centred(self, targets: Tensor, ridges: tuple[float, ...]) -> list["Solution"]:
        """For targets that sum to zero over the rows.

        Without one row the others sum to its opposite, and so predict that even from pure noise.
        This bias is taken out, by what they predict of a constant.
        """
        bias = targets[self._judged] / max(len(targets) - 1, 1)
        return [
            Solution(
                it.ridge,
                it.weights[:, :-1],
                it.fitted[:, :-1],
                it.left_out[:, :-1] + it.left_out[:, -1:] * bias,
            )
            for it in self.solve(torch.nn.functional.pad(targets, (0, 1), value=1.0), ridges)
        ]


@dataclass(frozen=True)
class Solution:
    """`fitted` and `left_out` are the judged rows' predictions, with and without that row."""

    ridge: float
    weights: Tensor
    fitted: Tensor
    left_out: Tensor
