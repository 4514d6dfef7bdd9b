"""From features to a score for each class, and from those to a cluster."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.blocks import in_blocks, product
from sharp.data.hashing import row_keys
from sharp.data.rows import Rows
from sharp.neighbors.distances import as_queries, as_references

ABSENT = -1e4
"""The score of a class that must never be predicted."""


@dataclass(frozen=True)
class RadialBasis:
    """φ_j(x) = exp(−|x − origin − c_j|² / w_j)."""

    origin: Tensor
    centres: Tensor
    widths: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        exponents = product(as_queries(rows - self.origin), self._exponents)
        # The floor keeps clear of denormal numbers, which are slow.
        return exponents.clamp_(-40, 0).exp2_()

    @cached_property
    def _exponents(self) -> Tensor:
        """Of 2, whose powers are the quickest to take."""
        return as_references(self.centres) / (-math.log(2) * self.widths)


@dataclass(frozen=True)
class RadialNetwork:
    """A linear layer over radial basis functions."""

    basis: RadialBasis
    weights: Tensor
    bias: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        def sums(block: Tensor) -> Tensor:
            return product(self.basis(block), self.weights)

        return in_blocks(sums, rows, len(self.weights)) + self.bias

    def plus(self, other: RadialNetwork) -> RadialNetwork:
        first, second = self.basis, other.basis
        centres = torch.cat([first.centres, second.centres + (second.origin - first.origin)])
        basis = RadialBasis(first.origin, centres, torch.cat([first.widths, second.widths]))
        return RadialNetwork(
            basis, torch.cat([self.weights, other.weights]), self.bias + other.bias
        )

    def restricted(self, classes: Tensor) -> RadialNetwork:
        """The network that never predicts anything but these classes."""
        bias = torch.full_like(self.bias, ABSENT)
        bias[classes] = self.bias[classes]
        return RadialNetwork(self.basis, self.weights, bias)


@dataclass(frozen=True)
class Assignment:
    """The class with the highest score, but for the rows that have an override.

    Those are known again by a hash of their values. `keys` is sorted.
    """

    keys: NDArray[np.uint64]
    clusters: Tensor

    @classmethod
    def overriding(cls, keys: NDArray[np.uint64], clusters: Tensor) -> Assignment:
        """For the `override_keys` of some rows. Of equal rows, the first decides."""
        keys, first = np.unique(keys, return_index=True)
        return cls(keys, clusters.repeat(2)[first])

    def __call__(self, rows: Rows | Tensor, logits: Tensor) -> Tensor:
        predicted = logits.argmax(1)
        if not len(self.keys) or isinstance(rows, Tensor):  # ONNX export can't hash
            return predicted
        keys = row_keys(rows, 0)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        known = torch.from_numpy(self.keys[places] == keys).to(predicted.device)
        return torch.where(known, self.clusters[torch.from_numpy(places)], predicted)

    def restricted(self, classes: Tensor) -> Assignment:
        kept = torch.isin(self.clusters, classes)
        return Assignment(self.keys[kept.numpy()], self.clusters[kept])


def override_keys(rows: Rows) -> NDArray[np.uint64]:
    """Each row's hash as it is, and once it has passed through float32: (2, rows)."""
    if not rows.shape[0]:
        return np.empty((2, 0), np.uint64)
    with np.errstate(over="ignore"):
        return np.stack([row_keys(each, 0) for each in (rows, rows.astype(np.float32))])


NO_OVERRIDES = Assignment(np.empty(0, dtype=np.uint64), torch.empty(0, dtype=torch.long))


def confidence_in(clusters: Tensor, logits: Tensor) -> Tensor:
    """Each row's probability of the cluster that it is drawn in."""
    return logits.softmax(1).gather(1, clusters[:, None])[:, 0]
