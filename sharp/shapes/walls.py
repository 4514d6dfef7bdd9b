"""How deep points lie in a convex hull. Both are given as offsets from a point inside it."""

import torch
from scipy.spatial import ConvexHull
from torch import Tensor

from sharp.blocks import in_blocks, product


def hull_walls(corners: Tensor) -> Tensor:
    """The hull ends where walls · offset = 1."""
    if corners.shape[1] == 1:
        return 1 / corners
    planes = torch.from_numpy(ConvexHull(corners.numpy()).equations)
    return planes[:, :-1] / -planes[:, -1:]


def hull_depths(walls: Tensor, offsets: Tensor) -> Tensor:
    """0 at the inner point, and 1 on the hull."""
    return in_blocks(lambda block: product(walls, block.T).amax(0), offsets, 4 * len(walls))
