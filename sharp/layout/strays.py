"""Keeping a few stray points from deciding a cloud's size and direction."""

from torch import Tensor


def tamed(points: Tensor) -> Tensor:
    """The points, with the furthest 5% drawn in to the distance of the next ones."""
    centre = points.median(0).values
    lengths = (points - centre).norm(dim=1, keepdim=True).clamp(min=1e-30)
    return centre + (points - centre) * (lengths.quantile(0.95) / lengths).clamp(max=1)
