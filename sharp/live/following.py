"""Rows past `max_rows`. They are placed among the sampled rows as a model places new ones.

That is too slow for every step, so in between each follows one sampled row, a fixed step away.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from sharp.blocks import product
from sharp.data.groups import members
from sharp.methods.nodes import Partition
from sharp.methods.prototypes import SHARPNESS, mixing_matrix, reach_in
from sharp.methods.transport.compiling import searches_of
from sharp.model.operators.interpolation import modal_mean


class Attachment(NamedTuple):
    """Each row's guide, by its number in the sample, and its step from that."""

    guides: Tensor | slice = slice(None)
    steps: Tensor | float = 0.0

    def placed(self, sampled: Tensor) -> Tensor:
        """Every row's place, from those of the sample."""
        return sampled[self.guides] + self.steps

    def at(self, places: Tensor, sampled: Tensor) -> "Attachment":
        """With the rows staying at these places. `sampled` are those of the sample."""
        return (
            self
            if isinstance(self.guides, slice)
            else Attachment(self.guides, places - sampled[self.guides])
        )


class _Followers(NamedTuple):
    """Those of one cluster. `near` counts among its `leaders`."""

    rows: Tensor
    leaders: Tensor
    near: Tensor
    weights: Tensor


class Following:
    """`clusters` are those of all rows."""

    def __init__(self, partition: Partition, clusters: Tensor) -> None:
        nodes = partition.nodes
        self._sampled, self._count, self._groups = nodes.sampled, len(clusters), []
        if not nodes.is_sample:
            return
        prototypes = product(mixing_matrix(partition), partition.nodes.features)
        searches, leaders = searches_of(partition, prototypes), members(partition.clusters)
        others = torch.ones_like(clusters, dtype=torch.bool).index_fill_(0, nodes.sampled, False)
        others = others.nonzero()[:, 0]
        for cluster, own in members(clusters[others]).items():
            rows, led = others[own], leaders[cluster]
            features = nodes.preparation.features(nodes.task.rows[rows.numpy()])
            near, weights = searches[cluster].neighbourhoods(features)
            # A copy of a sampled row is at that row's place.
            twins = (nodes.features[led[near[:, 0]]].float() == features.float()).all(1)
            weights[twins, 1:] = 0
            self._groups.append(_Followers(rows, nodes.firsts[led], near.int(), weights.float()))

    def attached(self, sampled: Tensor) -> Attachment:
        """For a layout in which the sample has these places."""
        if not self._groups:
            return Attachment()
        guides = torch.empty(self._count, dtype=torch.long)
        guides[self._sampled], steps = (
            torch.arange(len(sampled)),
            sampled.new_zeros(self._count, sampled.shape[1]),
        )
        for rows, leaders, near, weights in self._groups:
            places = sampled[leaders]
            found = modal_mean(places, near, weights.double(), reach_in(places), SHARPNESS)
            closest = (places[near] - found[:, None]).square().sum(2).argmin(1, keepdim=True)
            guides[rows] = leaders[near.gather(1, closest)[:, 0]]
            steps[rows] = found - sampled[guides[rows]]
        return Attachment(guides, steps)
