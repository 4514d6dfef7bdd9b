"""The way back from the plot: a smooth blend of what is known to lie at some anchor points."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from scipy.spatial import KDTree
from torch import Tensor

from sharp.blocks import in_blocks
from sharp.inputs.sampling import stratified_sample
from sharp.layout.neighbours import nearest
from sharp.shaping.shaping import Shaping

MAX_ANCHORS = 2048
AVERAGED_ROWS = 10
FALL_OFF = 3


@dataclass(frozen=True)
class Anchors:
    """Points of the layout, each with the mean code of the rows around it: never a row's own.

    A code is whatever the encoder can turn back into a row. `places` are the points as drawn.
    """

    clusters: Tensor
    positions: Tensor
    places: Tensor
    codes: Tensor

    def __call__(self, points: Tensor) -> Tensor:
        return in_blocks(self._blend, points.clamp(-1e6, 1e6), len(self.places))

    def _blend(self, points: Tensor) -> Tensor:
        spread = torch.cdist(points, self.places).square_().add_(self._squared_spacing)
        return (-FALL_OFF * spread.log_()).softmax(1) @ self.codes

    @cached_property
    def _squared_spacing(self) -> Tensor:
        next_places = self.places[nearest(self.places, self.places, 2)[:, -1]]
        return (self.places - next_places).square().sum(1).median().clamp(min=1e-12)

    def shaped(self, shaping: Shaping) -> Self:
        return replace(self, places=shaping(self.clusters, self.positions))


def fit_anchors(clusters: Tensor, positions: Tensor, codes: Tensor) -> Anchors:
    chosen = stratified_sample(clusters, min((len(clusters) + 1) // 2, MAX_ANCHORS))
    count = min(max(len(clusters) // 40, 2), AVERAGED_ROWS)
    # Clusters may overlap in the layout but not as drawn, so an extra coordinate keeps them apart.
    apart = torch.cat([positions, 100 * clusters[:, None]], dim=1)
    around = KDTree(apart).query(apart[chosen], range(1, min(count, len(apart)) + 1))[1]
    return Anchors(clusters[chosen], positions[chosen], positions[chosen], codes[around].mean(1))
