"""Hexagonal clusters for ShaRP."""

import math

import sharp


class Hexagon(sharp.Polygonal):
    """A hexagon, filled evenly."""

    name = "hexagon"
    contract = 1

    def rings(self) -> list[list[tuple[float, float]]]:
        turns = [corner * math.tau / 6 for corner in range(6)]
        return [[(math.cos(turn), math.sin(turn)) for turn in turns]]


@sharp.hookimpl
def sharp_shapes() -> list[type[sharp.Shape]]:
    return [Hexagon]
