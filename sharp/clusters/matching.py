"""Giving clusters that were found the names that they had before."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from sharp.clusters.pseudo_labels import NOISE
from sharp.data.groups import group_means
from sharp.data.labels import Labels

NOVEL_SHARE = 0.1
"""A found cluster that matches no old one is new if this share of its rows is novel."""


def inherited(found: Labels, before: NDArray[Any]) -> Labels:
    """Each cluster takes the number of the one that it overlaps most, or else a free number.

    `before` is each row's old number. A negative one is a clusterer's word for noise, and stays.
    """
    real = (before >= 0) & (found.classes[found.codes] >= 0)
    heirs, taken = _matches(found.codes.numpy()[real], before[real])
    numbers, ours = found.classes.copy(), np.flatnonzero(found.classes >= 0)
    rest = np.setdiff1d(ours, heirs)
    numbers[heirs], numbers[rest] = taken, np.setdiff1d(np.arange(len(ours)), taken)[: len(rest)]
    classes, codes = np.unique(numbers, return_inverse=True)
    return Labels(classes, torch.from_numpy(codes)[found.codes]).with_noise(NOISE)


def extended(found: Labels, before: Labels, novel: Tensor) -> Labels:
    """The old clusters as they were predicted `before`, and the found ones that are really new."""
    limits = torch.full((len(found.classes),), NOVEL_SHARE)
    limits[_matches(found.codes.numpy(), before.codes.numpy())[0]] = 0.5
    new = group_means(novel.double()[:, None], found.codes)[:, 0] > limits
    if found.noise is not None:
        new[found.noise] = False
    numbers = len(before.classes) - 1 + new.cumsum(0)
    codes = torch.where(new[found.codes], numbers[found.codes], before.codes)
    classes, noise = _with_more(before.classes, int(new.sum())), before.noise
    if found.noise is not None:
        if noise is None:
            signed = classes.dtype.kind in "if" and NOISE not in classes
            name = np.array([NOISE]) if signed else np.array(["noise"], dtype=object)
            noise, classes = len(classes), np.concatenate([classes, name])
        codes[found.codes == found.noise] = noise
    present, codes = codes.unique(return_inverse=True)
    labels = Labels(classes[present.numpy()], codes)
    return labels if noise is None else labels.with_noise(classes.tolist()[noise])


def _matches(new: NDArray[Any], old: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The pairs of a new and an old cluster that together share the most rows."""
    shared = pd.crosstab(new, old)
    rows, columns = linear_sum_assignment(shared.to_numpy(), maximize=True)
    return shared.index.to_numpy(int)[rows], shared.columns.to_numpy(int)[columns]


def _with_more(classes: NDArray[Any], count: int) -> NDArray[Any]:
    """The labels, and `count` more of their kind."""
    if classes.dtype.kind in "iuf":
        return np.concatenate([classes, classes.max() + np.arange(1, count + 1)])
    names = [f"new {number}" for number in range(1, len(classes) + count + 1)]
    free = [name for name in names if name not in classes.tolist()][:count]
    return np.array([*classes.tolist(), *free], dtype=object)
