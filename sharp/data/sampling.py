"""Samples of rows that keep every class."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from sharp.data.groups import ranks_within
from sharp.data.hashing import mixed
from sharp.data.labels import UNKNOWN, Labels
from sharp.randomness import generator

CLASS_FLOOR = 50
"""The rows that a rare class keeps. More would raise its predicted probability further."""


def fitting_sample(ids: pd.Index, labels: Labels | None, size: int, seed: int) -> Tensor:
    """The numbers of at most `size` rows to learn from, in order.

    A hash of their ids picks them, so the sample stays the same when rows are reordered or added.
    Labelled rows get half of the places, if they need it.
    """
    if len(ids) <= size:
        return torch.arange(len(ids))
    hashes = pd.util.hash_pandas_object(ids.map(str) if ids.dtype == object else ids).to_numpy()
    order = torch.from_numpy(mixed(hashes + np.uint64(seed)).argsort())
    if labels is None:
        return order[:size].sort().values
    labelled = labels.codes[order] != UNKNOWN
    known, unknown = order[labelled], order[~labelled]
    places = max(size // 2, size * len(known) // len(ids), 2 * len(labels.classes))
    reserved = ranks_within(labels.codes[known], torch.arange(len(known))) < _floor(
        places, len(labels.classes)
    )
    known = torch.cat([known[reserved], known[~reserved]])[:places]
    return torch.cat([known, unknown[: max(size - len(known), 0)]]).sort().values


def stratified_sample(codes: Tensor, size: int) -> Tensor:
    """The indices of `size` random rows, in order. Classes keep their shares, but for a floor."""
    if len(codes) <= size:
        return torch.arange(len(codes))
    _, classes, counts = codes.unique(return_inverse=True, return_counts=True)
    ranks, floor = ranks_within(codes), _floor(size, len(counts))
    priority = torch.where(
        ranks < floor, -1, (ranks + torch.rand(len(codes), generator=generator())) / counts[classes]
    )
    return priority.topk(size, largest=False).indices.sort().values


def _floor(size: int, n_classes: int) -> int:
    return min(max(size // (2 * n_classes), 1), CLASS_FLOOR)
