"""Rows that are grouped by a number, such as their cluster's."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from sharp.randomness import permutation
from sharp.threads import in_streams, one_thread

THREAD_ROWS = 1000
"""Threads that work on smaller groups would mostly wait for the interpreter's lock."""


def members(groups: Tensor) -> dict[int, Tensor]:
    """The rows of each group that has any, in their order."""
    if len(groups) == 1:  # as when a service places one row at a time
        return {int(groups): torch.zeros_like(groups)}
    present, counts = groups.unique(return_counts=True)
    return dict(
        zip(present.tolist(), groups.argsort(stable=True).split(counts.tolist()), strict=True)
    )


def for_groups[Result](
    function: Callable[[Tensor], Result], groups: Sequence[Tensor]
) -> list[Result]:
    """The result for each group's rows. Large groups are worked on side by side."""
    with one_thread(None if sum(map(len, groups)) >= THREAD_ROWS * len(groups) else 1):
        return list(in_streams(function, groups))


def group_means(values: Tensor, groups: Tensor) -> Tensor:
    """The mean of each group's rows: (groups, width)."""
    sizes = groups.bincount().clamp(min=1)
    sums = values.new_zeros(len(sizes), values.shape[1]).index_add_(0, groups, values)
    return sums / sizes[:, None]


def first_rows(groups: Tensor) -> Tensor:
    """The first row of each group. Every number up to the largest must have one."""
    first = torch.full((int(groups.max()) + 1,), len(groups))
    return first.scatter_reduce_(0, groups, torch.arange(len(groups)), "amin")


def ranks_within(groups: Tensor, order: Tensor | None = None) -> Tensor:
    """Each row's place among its group's rows: in this order of all rows, or in a random one."""
    order = permutation(len(groups)) if order is None else order
    order = order[groups[order].argsort(stable=True)]
    counts = groups[order].unique_consecutive(return_counts=True)[1]
    ranks = torch.empty_like(order)
    ranks[order] = torch.arange(len(groups)) - (counts.cumsum(0) - counts).repeat_interleave(counts)
    return ranks


def size_ranks(groups: Tensor) -> Tensor:
    """Each group's place by its number of rows; 0 is the largest."""
    return groups.bincount().argsort(descending=True, stable=True).argsort()
