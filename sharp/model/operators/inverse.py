"""The way back from the plot to the user's columns."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.blocks import in_blocks
from sharp.data.features import Preparation


@dataclass(frozen=True)
class Anchors:
    """A smooth blend of the codes that are known to lie at some places of the plot.

    An anchor's weight is s² / (d² + s)³, where d is its distance and s its `squared_spacings`.
    """

    places: Tensor
    squared_spacings: Tensor
    codes: Tensor

    def __call__(self, points: Tensor) -> Tensor:
        codes, sizes = self.codes.double(), 2 * self.squared_spacings.log()

        def blend(block: Tensor) -> Tensor:
            spreads = torch.cdist(block, self.places).square_().add_(self.squared_spacings)
            return (sizes - 3 * spreads.log_()).softmax(1) @ codes

        return in_blocks(blend, points.clamp(-1e6, 1e6), len(self.places))


@dataclass(frozen=True)
class Restoration:
    preparation: Preparation

    def __call__(self, features: Tensor) -> NDArray[np.float64]:
        return self.preparation.restore(features)
