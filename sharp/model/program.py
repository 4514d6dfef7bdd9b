"""A program is a list of steps. Each applies one operator to named values, and names its results.

| Name | What it holds for each row |
|---|---|
| `rows` | The user's values |
| `features`, `residuals` | The row after scaling and PCA, and the length of what that drops |
| `logits`, `clusters` | Its score for each class, and the cluster that it is drawn in |
| `near`, `weights` | The nodes that it is placed among, and how much each counts |
| `layout`, `shaped`, `points` | Its place in the plain layout, in its shape, and in the plot |
| `novelty`, `parts` | As in `Placement` |

The inverse is a program from `points` back to `rows`.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from sharp.data.groups import members


@dataclass(frozen=True)
class Step:
    operator: Callable[..., Any]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    @classmethod
    def of(cls, operator: Callable[..., Any], inputs: str, outputs: str) -> Step:
        """With the names separated by spaces."""
        return cls(operator, tuple(inputs.split()), tuple(outputs.split()))


def needed(steps: Sequence[Step], given: Collection[str], wanted: Iterable[str]) -> list[Step]:
    """The steps that lead from the given values to the wanted ones."""
    missing, found = set(wanted) - set(given), []
    for step in reversed(steps):
        if missing & set(step.outputs):
            missing = (missing - set(step.outputs)) | (set(step.inputs) - set(given))
            found.append(step)
    return found[::-1]


def run(steps: Sequence[Step], wanted: Sequence[str], **given: Any) -> list[Any]:
    """A value that is given stands in for the step that would compute it."""
    values = dict(given)
    for step in needed(steps, given, wanted):
        results = as_tuple(step.operator(*(values[name] for name in step.inputs)))
        values |= dict(zip(step.outputs, results, strict=True)) | given
    return [values[name] for name in wanted]


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


@dataclass(frozen=True)
class ByCluster:
    """Each cluster's rows go through its own operator. Those of any other keep their values."""

    operators: dict[int, Any]

    def __call__(self, clusters: Tensor, values: Tensor) -> tuple[Tensor, ...]:
        groups = members(clusters)
        parts = [
            as_tuple(self.operators.get(cluster, torch.clone)(values[rows]))
            for cluster, rows in groups.items()
        ]
        order = torch.cat(list(groups.values())).argsort()
        return tuple(torch.cat(each)[order] for each in zip(*parts, strict=True))
