"""What the triangle and the tetrahedron share: Dirichlet weights on their corners."""

import numpy as np
import torch
from scipy.special import betaincinv
from torch import Tensor
from torch.distributions import Dirichlet, constraints, kl_divergence

from sharp import Param


def concentration(corners: int) -> Param:
    return Param(
        "concentration",
        corners,
        constraint=constraints.positive,
        initial=1.0,
        # Bounded, because samples and gradients are silently wrong under about 0.05.
        link=lambda raw: (2.5 * (raw / 2.5).tanh()).exp(),
        penalty=0.5,
        penalize_value=True,
    )


def sample(alpha: Tensor) -> Tensor:
    return Dirichlet(alpha, validate_args=False).rsample()


def from_cube(alpha: Tensor, cube: Tensor) -> Tensor:
    """Each corner in turn takes a Beta share of the weight that is left."""
    alphas = alpha.detach().cpu().double().movedim(-1, 0).numpy()
    weights, left = [], 1.0
    for corner, uniform in enumerate(cube.cpu().double().movedim(-1, 0).numpy()):
        share = betaincinv(alphas[corner], alphas[corner + 1 :].sum(0), uniform)
        weights.append(left * share)
        left = left * (1 - share)
    return torch.from_numpy(np.stack([*weights, left], axis=-1)).to(cube)


def unevenness(alpha: Tensor) -> Tensor:
    """The KL divergence from the weights that fill the shape evenly."""
    own, even = (Dirichlet(a, validate_args=False) for a in (alpha, torch.ones_like(alpha)))
    return kl_divergence(own, even)
