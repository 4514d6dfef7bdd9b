"""A multilayer perceptron held as plain tensors."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor

from sharp.blocks import product
from sharp.randomness import generator


@dataclass(frozen=True)
class Perceptron:
    """Affine layers with a ReLU between them. It computes in the precision of its input.

    Float64 is for placing rows, and has no gradients. In float32, which is for training, large
    layers use bfloat16 if the processor has it.
    """

    weights: list[Tensor]
    biases: list[Tensor]

    @classmethod
    def glorot(cls, *widths: int) -> Self:
        weights = [torch.empty(size, dtype=torch.float32) for size in pairwise(widths)]
        for weight in weights:
            torch.nn.init.xavier_uniform_(weight, generator=generator())
        return cls(weights, [weight.new_zeros(weight.shape[1]) for weight in weights])

    def __call__(self, rows: Tensor) -> Tensor:
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            rows = rows.relu() if layer else rows
            if rows.dtype == torch.float64:
                rows = product(rows, weight.to(rows)).add_(bias.to(rows))
            elif weight.numel() >= 2**16 and _halves_pay(rows):
                rows = (rows.bfloat16() @ weight.bfloat16()).float() + bias
            else:
                rows = torch.addmm(bias.to(rows), rows, weight.to(rows))
        return rows

    def tensors(self) -> list[Tensor]:
        return [*self.weights, *self.biases]

    def move(self, device: torch.device) -> None:
        for tensors in (self.weights, self.biases):
            tensors[:] = [tensor.to(device) for tensor in tensors]


def _halves_pay(rows: Tensor) -> bool:
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return native and rows.is_cpu and rows.dtype == torch.float32
