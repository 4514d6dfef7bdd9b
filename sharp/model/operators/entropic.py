"""The two operators with which a model of format 1 places rows. No fit makes them any more."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import embedding

from sharp.blocks import in_blocks
from sharp.model.operators.interpolation import rims
from sharp.neighbors.distances import as_queries, as_references, least


@dataclass(frozen=True)
class WaveInterpolation:
    """A robust mean of the nearest prototypes' places, plus short waves across the features."""

    origin: Tensor
    prototypes: Tensor
    k: int
    rounds: int
    places: Tensor
    reach: Tensor
    waves: Tensor
    amplitudes: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        references = as_references(self.prototypes)

        def locate(block: Tensor) -> Tensor:
            queries = as_queries(block)
            squares = queries @ references
            near = least(squares, self.k)
            squares = squares.gather(1, near)
            weights = (1 - squares / rims(squares, queries)).clamp_(1e-3, 1) ** 3
            found, weights = embedding(near, self.places), weights[..., None]
            mean = (weights * found).sum(1) / weights.sum(1)
            for _ in range(self.rounds):
                damped = weights / ((found - mean[:, None]).square().sum(2, True) + self.reach)
                mean = (damped * found).sum(1) / damped.sum(1)
            return mean + (block @ self.waves).sin() @ self.amplitudes

        return in_blocks(locate, rows - self.origin, len(self.prototypes) // 2)


@dataclass(frozen=True)
class EntropicMap:
    """z = Σ_j softmax_j((g_j − |u − s_j|²) / ε) · s_j, once for each potential g and blur ε.

    The sites s_j lie in the whitened shape, and u starts in the whitened cluster.
    """

    source_centre: Tensor
    source_whitening: Tensor
    sites: Tensor
    potentials: list[Tensor]
    blurs: Tensor
    target_centre: Tensor
    target_colouring: Tensor

    def __call__(self, points: Tensor) -> Tensor:
        white = (points - self.source_centre) @ self.source_whitening
        moved = in_blocks(self._carry, white, len(self.sites))
        return moved @ self.target_colouring + self.target_centre

    def _carry(self, points: Tensor) -> Tensor:
        lengths = self.sites.square().sum(1)
        for number, potential in enumerate(self.potentials):
            scores = torch.addmm(potential - lengths, points, 2 * self.sites.T)
            scores = (scores - scores.amax(1, keepdim=True)) / (math.log(2) * self.blurs[number])
            kernel = scores.clamp_(min=-60).exp2_()
            points = kernel @ self.sites / kernel.sum(1, keepdim=True)
        return points
