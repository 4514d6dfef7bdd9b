"""Rows that are images."""

import math
from collections.abc import Sequence


def image_shape_for(width: int, given: Sequence[int]) -> tuple[int, ...]:
    """(height, width) or (height, width, 3), if rows of `width` features can have that shape."""
    shape = tuple(map(int, given))
    shape = shape[:2] if shape[2:] == (1,) else shape
    if len(shape) < 2 or shape[2:] not in {(), (3,)} or min(shape) < 1 or math.prod(shape) != width:
        raise ValueError(
            f"{width} features aren't an image of shape {tuple(given)}. Give the image shape: "
            "(height, width) or (height, width, 3)."
        )
    return shape
