"""Rows past `max_rows`. They are placed among the sampled rows as a model places new ones.

That is too slow for every step, so in between each follows one sampled row, a fixed step away.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from sharp.blocks import product
from sharp.methods.nodes import Partition
from sharp.methods.prototypes import mean_among, mixing_matrix, node_search
from sharp.model.passes import CHUNK_ROWS


class Attachment(NamedTuple):
    """Each row's guide, by its number in the sample, and its step from that."""

    guides: Tensor | slice = slice(None)
    steps: Tensor | float = 0.0

    def placed(self, sampled: Tensor) -> Tensor:
        """Every row's place, from those of the sample."""
        return sampled[self.guides] + self.steps

    def at(self, places: Tensor, sampled: Tensor) -> Attachment:
        """With the rows staying at these places. `sampled` are those of the sample."""
        return (
            self
            if isinstance(self.guides, slice)
            else Attachment(self.guides, places - sampled[self.guides])
        )


class Following:
    """`clusters` are those of all rows."""

    def __init__(self, partition: Partition, clusters: Tensor) -> None:
        nodes = partition.nodes
        self._sampled, self._clusters = nodes.sampled, clusters
        self._firsts, self._leading = nodes.firsts, partition.clusters
        others = torch.ones_like(clusters, dtype=torch.bool).index_fill_(0, nodes.sampled, False)
        self._rows = others.nonzero()[:, 0]
        if not len(self._rows):
            return
        search = node_search(partition, product(mixing_matrix(partition), nodes.features))

        def neighbourhoods(rows: Tensor) -> tuple[Tensor, Tensor]:
            features = nodes.preparation.features(nodes.task.rows[rows.numpy()])
            near, weights = search(clusters[rows], features)
            # A copy of a sampled row is at that row's place.
            weights[(nodes.features[near[:, 0]].float() == features.float()).all(1), 1:] = 0
            return near, weights.float()

        found = map(neighbourhoods, self._rows.split(CHUNK_ROWS[1]))
        self._near, self._weights = map(torch.cat, zip(*found, strict=True))

    def attached(self, sampled: Tensor) -> Attachment:
        """For a layout in which the sample has these places."""
        if not len(rows := self._rows):
            return Attachment()
        places, near = sampled[self._firsts], self._near
        found = mean_among(places, self._leading)(self._clusters[rows], near, self._weights)
        closest = (places[near] - found[:, None]).square().sum(2).argmin(1, keepdim=True)
        guides = torch.empty_like(self._clusters)
        guides[self._sampled] = torch.arange(len(sampled))
        guides[rows] = self._firsts[near.gather(1, closest)[:, 0]]
        steps = sampled.new_zeros(len(guides), sampled.shape[1])
        return Attachment(guides, steps.index_copy_(0, rows, found - sampled[guides[rows]]))
