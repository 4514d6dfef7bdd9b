"""SVG path data as rings of corners."""

import re

import numpy as np
from svg.path import Close, Line, Move, parse_path

from sharp_shape_outline.regions import MAX_GIVEN, Ring

CURVE_STEPS = 24
MAX_CHARACTERS = 25 * MAX_GIVEN
EXPECTED = "`path` to be the d attribute of an SVG <path>, such as 'M0 0 H4 V3 Z'"


def subpaths(path: str) -> list[Ring]:
    """Each subpath's corners, with y turned to run upward."""
    if len(path) > MAX_CHARACTERS:
        raise ValueError(f"a `path` of at most {MAX_CHARACTERS:,} characters")
    # The parser would skip what it doesn't know.
    if not re.fullmatch(r"(?i)\s*m[mzlhvcsqtae\d\s,.+-]*", path):
        raise ValueError(EXPECTED)
    try:
        segments = parse_path(path)
    except (ValueError, ArithmeticError) as error:
        raise ValueError(f"{EXPECTED} ({error})") from None
    rings: list[list[complex]] = []
    for segment in segments:
        if isinstance(segment, Move):
            rings.append([])
        steps = 1 if isinstance(segment, Move | Line | Close) else CURVE_STEPS
        rings[-1] += [*(segment.point(step / steps) for step in range(1, steps)), segment.end]
        if isinstance(segment, Close):
            rings.append([segment.end])  # a path may go on from here without a move
    corners = [np.stack([np.real(ring), -np.imag(ring)], axis=1) for ring in rings]
    if not all(np.isfinite(ring).all() for ring in corners):
        raise ValueError("finite numbers in `path`")
    return corners
