"""Training rows that must be drawn in another cluster than the one predicted for them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.inputs.hashing import row_keys
from sharp.inputs.labels import UNKNOWN, Labels
from sharp.inputs.rows import Rows


@dataclass(frozen=True)
class Exceptions:
    """Rows are known again by a hash of their values. `keys` is sorted."""

    keys: NDArray[np.uint64]
    clusters: Tensor

    def __call__(self, rows: Rows, predicted: Tensor) -> Tensor:
        if not len(self.keys):
            return predicted
        keys = row_keys(rows, 0)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        known = torch.from_numpy(self.keys[places] == keys)
        return torch.where(known, self.clusters[places], predicted)

    def within(self, clusters: Tensor) -> Self:
        kept = torch.isin(self.clusters, clusters)
        return type(self)(self.keys[kept.numpy()], self.clusters[kept])


NO_EXCEPTIONS = Exceptions(np.empty(0, dtype=np.uint64), torch.empty(0, dtype=torch.long))


def differing(
    rows: Rows, logits: Iterable[Tensor], labels: Labels, *, all_given: bool
) -> Exceptions:
    """Whether a labelled row is noise is always as given; its class too, if `all_given`."""
    best_two = torch.cat([part.topk(min(2, part.shape[1])).indices for part in logits])
    wanted, predicted = labels.codes, best_two[:, 0]
    if not all_given and labels.noise is not None:
        topic = torch.where(predicted == labels.noise, best_two[:, -1], predicted)
        wanted = torch.where((wanted == labels.noise) | (wanted == UNKNOWN), wanted, topic)
    changed = ((wanted != UNKNOWN) & (wanted != predicted)).numpy()
    keys, first = np.unique(row_keys(rows, 0)[changed], return_index=True)
    return Exceptions(keys, wanted[changed][first])
