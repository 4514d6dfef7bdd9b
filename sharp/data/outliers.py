"""Keeping a few outliers from deciding a cloud's size and direction."""

from torch import Tensor


def winsorized(points: Tensor) -> Tensor:
    """The points, with the furthest 5% drawn in to the distance of the next ones."""
    centre = _middle(points)
    lengths = (points - centre).norm(dim=1, keepdim=True).clamp(min=1e-30)
    return centre + (points - centre) * (lengths.quantile(0.95) / lengths).clamp(max=1)


def is_extreme(points: Tensor) -> Tensor:
    """Which points are over three times as far out as nine in ten stay under."""
    lengths = (points - _middle(points)).norm(dim=1)
    return lengths > 3 * lengths.quantile(0.9, interpolation="lower")


def _middle(points: Tensor) -> Tensor:
    """Of only some of the points, since a median is slow."""
    return points[:: len(points) // 200 + 1].median(0).values
