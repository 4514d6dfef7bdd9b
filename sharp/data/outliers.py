"""Keeping a few outliers from deciding a cloud's size and direction."""

from torch import Tensor


def winsorized(points: Tensor) -> Tensor:
    """The points, with the furthest 5% drawn in to the distance of the next ones."""
    centre = _middle(points)
    lengths = (points - centre).norm(dim=1, keepdim=True).clamp(min=1e-30)
    return centre + (points - centre) * (lengths.quantile(0.95) / lengths).clamp(max=1)


def _middle(points: Tensor) -> Tensor:
    """Of only some of the points, since a median is slow."""
    return points[:: len(points) // 200 + 1].median(0).values
