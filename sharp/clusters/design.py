"""The design matrix of a regression, which needn't be held in memory."""

from collections.abc import Callable

from torch import Tensor

from sharp.blocks import in_blocks

HELD_CELLS = 2**23
"""On the CPU, filling fresh memory with more takes longer than computing some rows twice."""


class Design:
    """Row i is `function(inputs)[i]`."""

    def __init__(self, function: Callable[[Tensor], Tensor], inputs: Tensor) -> None:
        sample = function(inputs[:1])
        self.width, self.dtype, self.is_cpu = sample.shape[1], sample.dtype, sample.is_cpu
        self._function, self._inputs = function, inputs
        self._held: Tensor | None = None
        if not self.is_cpu or len(inputs) * self.width <= HELD_CELLS:
            self._held = self[:]

    def __len__(self) -> int:
        return len(self._inputs)

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        if self._held is not None:
            return self._held[rows]
        return in_blocks(self._function, self._inputs[rows], self.width)
