"""The gradient loop that both methods learn with."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import torch
from torch import Tensor
from torch.optim.adam import adam

Batch = TypeVar("Batch")


class Trainer:
    """Adam over a list of tensors. It keeps its state, so training can stop and go on.

    It calls torch's functional Adam because the optimizer class imports torch's compiler, which
    takes about as long as a whole fit.
    """

    def __init__(self, weights: list[Tensor], rate: Callable[[int], float]) -> None:
        self.weights = weights
        self.rate = rate
        self.steps = 0
        self._means = [torch.zeros_like(weight) for weight in weights]
        self._squares = [torch.zeros_like(weight) for weight in weights]
        self._counts = [weight.new_zeros(()) for weight in weights]

    def run(self, loss: Callable[[Batch], Tensor], batches: Iterable[Batch]) -> None:
        """Take one step down `loss` for each batch."""
        for batch in batches:
            self._step(self._gradients(loss, batch))

    def _gradients(self, loss: Callable[[Batch], Tensor], batch: Batch) -> list[Tensor]:
        for weight in self.weights:
            weight.requires_grad_(True)
        with torch.enable_grad():
            value = loss(batch)
        if not value.isfinite():
            raise ValueError(
                "Training diverged: the loss isn't finite. "
                "Check the shape's options and the regularizer weights."
            )
        gradients = torch.autograd.grad(value, self.weights, materialize_grads=True)
        for weight in self.weights:
            weight.requires_grad_(False)
        return [gradient.contiguous() for gradient in gradients]

    def _step(self, gradients: list[Tensor]) -> None:
        adam(
            self.weights,
            gradients,
            self._means,
            self._squares,
            [],
            self._counts,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.rate(self.steps),
            weight_decay=0.0,
            eps=1e-7,
            maximize=False,
        )
        self.steps += 1
