"""Ridge regression at many strengths at once, with exact leave-one-out predictions."""

from dataclasses import dataclass

import torch
from torch import Tensor

GRAM_BLOCK = 256


def gram_matrix(design: Tensor) -> Tensor:
    """designᵀ · design. torch doesn't know that it is symmetric, so only half is asked for."""
    width = design.shape[1]
    gram = design.new_empty(width, width)
    for start in range(0, width, GRAM_BLOCK):
        band = slice(start, start + GRAM_BLOCK)
        gram[band, start:] = design[:, band].T @ design[:, start:]
        gram[start:, band] = gram[band, start:].T.clone()
    return gram


class RidgePath:
    """The solutions for one design, whose `gram` may include a penalty, judged on some rows."""

    def __init__(self, design: Tensor, gram: Tensor, judged: Tensor) -> None:
        spectrum, self._axes = torch.linalg.eigh(gram)
        self._spectrum = spectrum.clamp(min=0)
        self._design = design
        self.judge(judged)

    def judge(self, judged: Tensor) -> None:
        """Choose the rows whose predictions `solve` reports."""
        self._judged = judged
        self._rotated = self._design[judged] @ self._axes

    def solve(self, targets: Tensor, ridges: tuple[float, ...]) -> list["Solution"]:
        moments = self._axes.T @ (self._design.T @ targets)
        gains = 1 / (self._spectrum[:, None] + self._spectrum.new_tensor(ridges))
        leverages = (self._rotated.square() @ gains).clamp(max=1 - 1e-9)
        wanted, solutions = targets[self._judged], []
        for ridge, gain, leverage in zip(ridges, gains.T, leverages.T, strict=True):
            coefficients = gain[:, None] * moments
            fitted = self._rotated @ coefficients
            left_out = wanted - (wanted - fitted) / (1 - leverage[:, None])
            solutions.append(Solution(ridge, self._axes @ coefficients, fitted, left_out))
        return solutions


@dataclass(frozen=True)
class Solution:
    """`fitted` and `left_out` are the judged rows' predictions, with and without that row."""

    ridge: float
    weights: Tensor
    fitted: Tensor
    left_out: Tensor
