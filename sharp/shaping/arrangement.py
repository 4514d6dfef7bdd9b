"""Where the shapes stand: by least stress against the distances between the clusters' means.

So near shapes are alike, and a wide gap is a large difference. Lengths here are such that all
shapes together have an area of 1.
"""

import math

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor

from sharp.shaping.overlap import MARGIN

CONTRAST = 1.5
"""Distances in many dimensions are much alike, and would give a ring. This power spreads them."""
SPACING = 1.1
WIDEST = 2.4
"""The mean distance between two rows' shapes, and the largest. More leaves the shapes smaller."""
JOIN_WEIGHT = 0.5
"""How hard joined clusters hold together, against all that one cluster's distances ask."""
STEPS = 100
PACKING = 0.55
"""The share of the unit disc that the shapes cover at most."""
AREA_FLOOR = 0.15
"""The least area, relative to the mean, so that a rare class stays visible."""


def area_shares(counts: Tensor) -> Tensor:
    shares = (counts / counts.sum()).clamp(min=AREA_FLOOR / len(counts))
    return shares / shares.sum()


def largest_area(dims: int) -> float:
    return PACKING * math.pi ** (dims / 2) / math.gamma(dims / 2 + 1)


def arrange(means: Tensor, counts: Tensor, joins: Tensor, start: Tensor) -> tuple[Tensor, float]:
    """Each shape's site in the plot, and the area of them all.

    `joins` is the connectivity of the clusters that must stay adjacent, and 0 for the others.
    The result is turned to match `start`.
    """
    shares, dims = area_shares(counts).numpy(), start.shape[1]
    radii, others = 0.6 * shares ** (1 / dims), 1 - np.eye(len(shares))
    touching = others * (radii[:, None] + radii + MARGIN * len(shares) ** (-1 / dims))
    wanted = cdist(means, means) ** CONTRAST
    wanted = WIDEST * np.tanh(SPACING * wanted / max(shares @ wanted @ shares, 1e-300) / WIDEST)
    wanted = np.where(joins.numpy() > 0, touching, np.maximum(wanted, touching))
    weights = others * np.outer(shares, shares) * len(shares) + JOIN_WEIGHT * joins.numpy()

    first = start.numpy() - shares @ start.numpy()
    # Clusters that start on one spot, or in one line, need a way off it.
    sites = first / max(np.abs(first).max(), 1e-300) + 1e-3 * torch.randn(start.shape).numpy()
    velocity = np.zeros_like(sites)
    for done in np.arange(STEPS) / STEPS:
        distances = cdist(sites, sites) + 1e-9
        # The penalty on overlap rises, so that shapes can pass each other early on.
        crowding = 10 * done**3 * (distances < touching)
        pushes = (weights * (wanted - distances) + crowding * (touching - distances)) / distances
        force = pushes.sum(1, keepdims=True) * sites - pushes @ sites
        velocity = 0.6 * velocity + 0.7 * force / ((weights + crowding).sum(1)[:, None] + 1e-9)
        sites = sites + velocity

    left, _, right = np.linalg.svd((shares[:, None] * (sites - shares @ sites)).T @ first)
    sites = sites @ left @ right
    sites -= ((sites + radii[:, None]).max(0) + (sites - radii[:, None]).min(0)) / 2
    reach = float((np.linalg.norm(sites, axis=1) + radii).max())
    scale = min(1.3 / reach, largest_area(dims) ** (1 / dims))  # about the plain layout's size
    return torch.from_numpy(scale * sites), scale**dims
