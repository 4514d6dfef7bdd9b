"""The entropic optimal-transport map that carries one cluster onto its shape.

    z = Σ_j softmax_j((g_j − |u − s_j|²) / ε) · s_j

The s_j are sites spread over the shape, and the potentials g come from Sinkhorn's iteration.
The map is applied several times, first with a wider ε. A single sharp one would leave clumps
intact, and would snap sparse stretches onto the sites.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import pad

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

    @cached_property
    def _passes(self) -> Tensor:
        return _exponents(self.sites, self.potentials, self.blurs)

    def _carry(self, points: Tensor) -> Tensor:
        moving, sites = _lifted(points), _lifted(self.sites)
        for exponents in self._passes:
            moving = _averaged(sites, _kernel(exponents, moving))
        return moving[:-1].T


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
        moving = _lifted((points - source_centre) @ source_whitening).float()
        sites, shares, potentials = self.sites.float(), self.shares.float(), []
        for index, blur in enumerate(self.blurs.float()):
            potential = earlier.potentials[index].float() if earlier else blur * shares.log()
            # Absorbing the scaling halfway keeps it within float32's range.
            for count in [WARM_ITERATIONS] if earlier else [ITERATIONS // 2] * 2:
                kernel = _kernel(_exponents(sites, potential, blur), moving)
                scaling = _sinkhorn(kernel, shares, count)
                potential = potential + blur * scaling.log()
            potentials.append(potential)
            moving = _averaged(scaling * _lifted(sites), kernel)
        fitted = TransportMap(
            source_centre,
            source_whitening,
            self.sites,
            torch.stack(potentials).double(),
            self.blurs,
            self.centre,
            self.colouring,
        )
        return fitted, moving[:-1].T.double() @ self.colouring + self.centre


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


def _lifted(points: Tensor) -> Tensor:
    """(dims + 1, points), the last all ones: it adds offsets, and it totals weights."""
    return pad(points.T, (0, 0, 0, 1), value=1.0)


def _exponents(sites: Tensor, potentials: Tensor, blurs: Tensor) -> Tensor:
    """What takes lifted points to (g_j − |u − s_j|²)/ε in base 2, but for a term that all share."""
    offsets = (potentials - sites.square().sum(1))[..., None]
    slopes = 2 * sites.expand(*potentials.shape, -1)
    return torch.cat([slopes, offsets], dim=-1) / (math.log(2) * blurs[..., None, None])


def _kernel(exponents: Tensor, points: Tensor) -> Tensor:
    """Each site's weight for each point, the largest being 1: (sites, points)."""
    scores = exponents @ points
    # The floor keeps clear of denormal numbers, which are slow.
    return scores.sub_(scores.amax(0)).clamp_(min=-60).exp2_()


def _averaged(sites: Tensor, kernel: Tensor) -> Tensor:
    sums = sites @ kernel
    return sums / sums[-1]


def _sinkhorn(kernel: Tensor, shares: Tensor, iterations: int) -> Tensor:
    """The scaling of each site's weights with which every site receives its share."""
    wanted, scaling = kernel.shape[1] * shares, torch.ones_like(shares)
    for _ in range(iterations):
        scaling = (wanted / (kernel @ (scaling @ kernel).reciprocal_())).clamp_(1e-12, 1e12)
    return scaling
