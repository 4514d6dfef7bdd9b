"""The entropic optimal-transport map that carries one cluster onto its shape.

    z = Σ_j softmax_j((g_j − |u − s_j|²) / ε) · s_j

The s_j are evenly spread draws of the shape, and the potentials g come from Sinkhorn's iteration.
The map is applied several times with a shrinking ε. A single sharp one would leave clumps intact,
and would snap sparse stretches onto the draws.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from sharp.shapes.draws import whitening

BLURS = (0.3, 0.08, 0.035)
"""ε for each pass, where the draws have unit covariance and so an area of about 12."""
ITERATIONS = 20
BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class TransportMap:
    """The map works on whitened points, so that a thin shape is filled as evenly as a round one."""

    source_centre: Tensor
    source_whitening: Tensor
    draws: Tensor
    potentials: Tensor
    blurs: Tensor
    target_centre: Tensor
    target_colouring: Tensor

    def __call__(self, points: Tensor) -> Tensor:
        points = (points - self.source_centre) @ self.source_whitening
        moved = []
        for block in points.split(BLOCK_CELLS // len(self.draws)):
            for potential, blur in zip(self.potentials, self.blurs.tolist(), strict=True):
                block = _weights(block, self.draws, potential, blur) @ self.draws
            moved.append(block)
        return torch.cat(moved) @ self.target_colouring + self.target_centre


def fit_transport(points: Tensor, draws: Tensor) -> TransportMap:
    centre = points.median(0).values
    lengths = (points - centre).norm(dim=1, keepdim=True).clamp(min=1e-30)
    tamed = (points - centre) * (lengths.quantile(0.95) / lengths).clamp(max=1)
    source_centre, source_whitening = centre + tamed.mean(0), whitening(tamed, floor=0.05)
    target_whitening = whitening(draws)
    white = (draws - draws.mean(0)) @ target_whitening
    # With fewer draws or more dimensions, the draws lie further apart.
    blurs = white.new_tensor(BLURS).clamp(min=_squared_spacing(white))

    moving, targets = ((points - source_centre) @ source_whitening).float(), white.float()
    potentials = []
    for blur in blurs.tolist():
        potentials.append(_sinkhorn(moving, targets, blur))
        moving = _weights(moving, targets, potentials[-1], blur) @ targets
    return TransportMap(
        source_centre,
        source_whitening,
        white,
        torch.stack(potentials).double(),
        blurs,
        draws.mean(0),
        target_whitening.inverse(),
    )


def _weights(points: Tensor, draws: Tensor, potential: Tensor, blur: float) -> Tensor:
    # |u|² is the same for every draw, so the softmax doesn't need it.
    logits = torch.addmm(potential - draws.square().sum(1), points, draws.T, alpha=2).div_(blur)
    # The floor keeps clear of denormal numbers, which are slow.
    weights = logits.sub_(logits.amax(1, keepdim=True)).clamp_(min=-40).exp_()
    return weights.div_(weights.sum(1, keepdim=True))


def _sinkhorn(points: Tensor, draws: Tensor, blur: float) -> Tensor:
    """The potentials with which every draw receives an equal share of the points."""
    potential = draws.new_zeros(len(draws))
    for _ in range(2):  # absorbing the scaling halfway keeps it within float32's range
        kernel = _weights(points, draws, potential, blur)
        scaling = torch.ones_like(potential)
        for _ in range(ITERATIONS // 2):
            received = scaling * ((1 / (kernel @ scaling)) @ kernel) * (len(draws) / len(points))
            scaling = (scaling / received).clamp(1e-12, 1e12)
        potential = potential + blur * scaling.log()
    return potential


def _squared_spacing(draws: Tensor) -> float:
    return float(torch.cdist(draws, draws).fill_diagonal_(torch.inf).amin(1).quantile(0.7)) ** 2
