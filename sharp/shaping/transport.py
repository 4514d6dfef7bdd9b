"""The entropic optimal-transport map that carries one cluster onto its shape.

    z = Σ_j softmax_j((g_j − |u − s_j|²) / ε) · s_j

The s_j are sites spread over the shape, and the potentials g come from Sinkhorn's iteration.
The map is applied several times, first with a wider ε. A single sharp one would leave clumps
intact, and would snap sparse stretches onto the sites.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from sharp.blocks import in_blocks
from sharp.layout.neighbours import class_means
from sharp.layout.strays import tamed
from sharp.shapes.draws import hull, whitening

BLURS = (0.08, 0.035, 0.035, 0.035)
"""ε for each pass, where the draws have unit covariance and so an area of about 12."""
LEAST_BLUR = 0.8
"""In squared spacings of the sites: any sharper, and points snap onto them."""
LEAST_SOLIDITY = 0.15
CONCAVE_SITES = 1.5
COLLAPSED = 1e-7
"""A cluster that is narrower than this is a point, and filling would only magnify rounding."""
ITERATIONS = 20
WARM_ITERATIONS = 4


@dataclass(frozen=True)
class TransportMap:
    """The map works on whitened points, so that a thin shape is filled as evenly as a round one."""

    source_centre: Tensor
    source_whitening: Tensor
    sites: Tensor
    potentials: Tensor
    blurs: Tensor
    target_centre: Tensor
    target_colouring: Tensor

    def __call__(self, points: Tensor) -> Tensor:
        white = (points - self.source_centre) @ self.source_whitening
        moved = in_blocks(self._carry, white, len(self.sites))
        return moved @ self.target_colouring + self.target_centre

    def _carry(self, points: Tensor) -> Tensor:
        for potential, blur in zip(self.potentials, self.blurs, strict=True):
            points = _weights(points, self.sites, potential, blur) @ self.sites
        return points


@dataclass(frozen=True)
class Target:
    """The half of a map that depends only on the shape."""

    sites: Tensor
    shares: Tensor
    blurs: Tensor
    centre: Tensor
    colouring: Tensor

    def fit(
        self, points: Tensor, earlier: TransportMap | None = None
    ) -> tuple[TransportMap, Tensor]:
        """The map from `points`, and where it takes them, in single precision.

        Starting from an `earlier` map, of points that have since moved a little, is much faster.
        """
        core = tamed(points)
        source_centre, source_whitening = core.mean(0), whitening(core, floor=0.05)
        if (core - source_centre).abs().max() < COLLAPSED:
            source_whitening = 0 * source_whitening
        if points.shape[1] > len(self.centre):
            source_whitening = source_whitening @ _widest_axes(core, len(self.centre))
        moving = ((points - source_centre) @ source_whitening).float()
        sites, shares, potentials = self.sites.float(), self.shares.float(), []
        for index, blur in enumerate(self.blurs.tolist()):
            potential = earlier.potentials[index].float() if earlier else blur * shares.log()
            # Absorbing the scaling halfway keeps it within float32's range.
            for count in [WARM_ITERATIONS] if earlier else [ITERATIONS // 2] * 2:
                kernel, scaling = _sinkhorn(moving, sites, shares, potential, blur, count)
                potential = potential + blur * scaling.log()
            potentials.append(potential)
            moving = ((scaling * sites.T) @ kernel.T / (kernel @ scaling)).T
        fitted = TransportMap(
            source_centre,
            source_whitening,
            self.sites,
            torch.stack(potentials).double(),
            self.blurs,
            self.centre,
            self.colouring,
        )
        return fitted, moving.double() @ self.colouring + self.centre


def target_of(draws: Tensor, count: int, solidity: float = 1.0) -> Target:
    """About `count` sites that stand for the `draws`.

    `solidity` is the share of their convex hull that the draws fill. A shape of thin strokes needs
    closer sites and less blur, or each stroke would collapse to its middle line.
    """
    solidity = max(solidity, LEAST_SOLIDITY)
    target_whitening = whitening(draws)
    # Rows keep about half a spacing from each edge, and a concave shape has more edge.
    closer = count / solidity * (1 if solidity == 1 else CONCAVE_SITES)
    sites, shares, spacing = _sites((draws - draws.mean(0)) @ target_whitening, closer)
    blurs = (solidity**2 * sites.new_tensor(BLURS)).clamp(min=LEAST_BLUR * spacing**2)
    return Target(sites, shares, blurs, draws.mean(0), target_whitening.inverse())


def fit_transport(points: Tensor, draws: Tensor, count: int, solidity: float = 1.0) -> TransportMap:
    return target_of(draws, count, solidity).fit(points)[0]


def _widest_axes(points: Tensor, count: int) -> Tensor:
    centred = points - points.mean(0)
    return torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -count:]


def _sites(draws: Tensor, count: float) -> tuple[Tensor, Tensor, float]:
    """The mean and share of the draws in each cell of a grid, and the grid's spacing.

    Single draws would lie far apart where the shape is sparse, and show there as a lattice.
    """
    spacing = (max(hull(draws)[1], 1.0) / count) ** (1 / draws.shape[1])
    cells = ((draws - draws.amin(0)) / spacing).round().long()
    keys = cells @ (cells.max() + 1) ** torch.arange(draws.shape[1])
    cell = keys.unique(return_inverse=True)[1]
    return class_means(draws, cell), cell.bincount() / len(draws), spacing


def _weights(points: Tensor, sites: Tensor, potential: Tensor, blur: float | Tensor) -> Tensor:
    # |u|² is the same for every site, so the softmax doesn't need it.
    offsets = (potential - sites.square().sum(1)) / blur
    return torch.addmm(offsets, points, sites.T * (2 / blur)).softmax(1)


def _sinkhorn(
    points: Tensor, sites: Tensor, shares: Tensor, potential: Tensor, blur: float, iterations: int
) -> tuple[Tensor, Tensor]:
    """The kernel, and the scaling of its columns with which every site receives its share."""
    # The floor keeps clear of denormal numbers, which are slow.
    kernel = _weights(points, sites, potential, blur).clamp_(min=1e-18)
    scaling = torch.ones_like(potential)
    for _ in range(iterations):
        scaling = (len(points) * shares / ((1 / (kernel @ scaling)) @ kernel)).clamp(1e-12, 1e12)
    return kernel, scaling
