"""Parts of a model as torch modules that can be traced. They call the operators' own code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from sharp.hardware import mapped
from sharp.model.program import Step, as_tuple


@dataclass(frozen=True)
class Reading:
    """What is done to a table's numbers before the model gets them. NaN pads `codes`."""

    codes: Tensor | None
    fill: Tensor | None
    depth: Tensor | None

    def __call__(self, X: Tensor) -> Tensor:
        rows = X.double()
        if self.codes is not None:
            coded = (rows.float()[:, None] == self.codes.float()).any(1)
            rows = torch.where(coded, self.fill, rows)  # type: ignore[arg-type]
        if self.fill is not None:
            rows = torch.where(rows.isnan(), self.fill, rows)
        if self.depth is not None:
            totals = rows.sum(1, keepdim=True)
            rows = (rows * self.depth / torch.where(totals > 0, totals, self.depth)).log1p()
        return rows


@dataclass(frozen=True)
class Stretch:
    """Steps that treat all rows alike, as one operator."""

    steps: list[Step]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    def __call__(self, *values: Tensor) -> tuple[Tensor, ...]:
        given = dict(zip(self.inputs, values, strict=True))
        for step in self.steps:
            results = as_tuple(step.operator(*(given[name] for name in step.inputs)))
            given |= dict(zip(step.outputs, results, strict=True))
        return tuple(given[name] for name in self.outputs)


class Traceable(nn.Module):
    """An operator whose tensors are inputs too, so that one trace serves all of its kind."""

    def __init__(self, example: Any) -> None:
        super().__init__()
        self.example = example

    def forward(self, values: Sequence[Tensor], tensors: list[Tensor]) -> tuple[Tensor, ...]:
        given = iter(tensors)
        return as_tuple(_mapped(self.example, lambda _: next(given))(*values))


def tensors_of(operator: Any) -> list[Tensor]:
    found: list[Tensor] = []
    _mapped(operator, found.append)
    return found


def kind_of(operator: Any) -> str:
    """Operators of one kind run the same operations, on tensors that differ at most in size."""
    return repr(_mapped(operator, lambda tensor: [size == 1 for size in tensor.shape]))


def _mapped(value: Any, function: Callable[[Tensor], Any]) -> Any:
    """`mapped`, for the values that operators cache too."""

    def with_cached(record: Any, copy: Any) -> None:
        # Traced afresh, a cached value would keep the sizes of the example.
        for name, member in vars(type(record)).items():
            if isinstance(member, cached_property):
                vars(copy)[name] = mapped(getattr(record, name), function)

    return mapped(value, function, with_cached)
