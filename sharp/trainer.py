"""The gradient loop that both methods learn with."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.optim.adam import adam


class Trainer:
    """Adam over a list of tensors. It keeps its state, so training can stop and go on.

    It calls torch's functional Adam because the optimizer class imports torch's compiler, which
    takes about as long as a whole fit.
    """

    def __init__(
        self, weights: list[Tensor], rate: Callable[[int], float], momentum: float = 0.9
    ) -> None:
        self.weights = weights
        self.rate = rate
        self.momentum = momentum
        self.steps = 0
        self._means = [torch.zeros_like(weight) for weight in weights]
        self._squares = [torch.zeros_like(weight) for weight in weights]
        self._counts = [weight.new_zeros(()) for weight in weights]

    def run[Batch](self, loss: Callable[[Batch], Tensor], batches: Iterable[Batch]) -> None:
        """Take one step down `loss` for each batch."""
        total = self.weights[0].new_zeros(())
        for batch in batches:
            with self._recording():
                value = loss(batch)
                total += value.detach()
                if total.is_cpu:  # a GPU is asked only at the end, since that waits for it
                    _check_finite(total)
                gradients = torch.autograd.grad(value, self.weights, materialize_grads=True)
            self._step([gradient.contiguous() for gradient in gradients])
        _check_finite(total)

    @contextmanager
    def _recording(self) -> Iterator[None]:
        for weight in self.weights:
            weight.requires_grad_(True)
        try:
            with torch.enable_grad():
                yield
        finally:
            for weight in self.weights:
                weight.requires_grad_(False)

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
            beta1=self.momentum,
            beta2=0.999,
            lr=self.rate(self.steps),
            weight_decay=0.0,
            eps=1e-7,
            maximize=False,
        )
        self.steps += 1


def _check_finite(loss: Tensor) -> None:
    if not math.isfinite(loss):
        raise ValueError(
            "Training diverged: the loss isn't finite. "
            "Check the shape's options and the regularizer weights."
        )
