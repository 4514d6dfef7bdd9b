"""Samples of rows that keep every class."""

from dataclasses import replace

import torch
from torch import Tensor

from sharp.inputs.distributed import Distributed
from sharp.inputs.labels import UNKNOWN, Labels
from sharp.inputs.rows import Rows

CLASS_FLOOR = 50


def fitting_sample(
    rows: Rows, labels: Labels | None, size: int
) -> tuple[Rows, Labels | None, Tensor]:
    """At most `size` rows to learn from, with their labels and their numbers.

    Labelled rows get half of the places, if they need it.
    """
    if rows.shape[0] <= size:
        return (
            rows[:] if isinstance(rows, Distributed) else rows,
            labels,
            torch.arange(rows.shape[0]),
        )
    codes = torch.full((rows.shape[0],), UNKNOWN) if labels is None else labels.codes
    known, unknown = (codes != UNKNOWN).nonzero()[:, 0], (codes == UNKNOWN).nonzero()[:, 0]
    places = max(size // 2, size * len(known) // len(codes), 2 * int(codes.max() + 1))
    known = known[stratified_sample(codes[known], places)]
    unknown = unknown[torch.randperm(len(unknown))[: max(size - len(known), 0)]]
    chosen = torch.cat([known, unknown]).sort().values
    return rows[chosen.numpy()], labels and replace(labels, codes=codes[chosen]), chosen


def stratified_sample(codes: Tensor, size: int) -> Tensor:
    """The indices of `size` rows, in order. Classes keep their shares, but for a floor."""
    if len(codes) <= size:
        return torch.arange(len(codes))
    _, classes, counts = codes.unique(return_inverse=True, return_counts=True)
    ranks, floor = ranks_within(codes), min(max(size // (2 * len(counts)), 1), CLASS_FLOOR)
    priority = torch.where(ranks < floor, -1, (ranks + torch.rand(len(codes))) / counts[classes])
    return priority.topk(size, largest=False).indices.sort().values


def ranks_within(groups: Tensor) -> Tensor:
    """Each row's place among its group's rows, in a random order."""
    shuffled = torch.randperm(len(groups))
    order = shuffled[groups[shuffled].argsort(stable=True)]
    counts = groups[order].unique_consecutive(return_counts=True)[1]
    ranks = torch.empty_like(order)
    ranks[order] = torch.arange(len(groups)) - (counts.cumsum(0) - counts).repeat_interleave(counts)
    return ranks
