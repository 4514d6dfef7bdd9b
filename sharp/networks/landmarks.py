"""Points spread through the training data, from which a row's novelty is measured."""

import math
from dataclasses import dataclass

from torch import Tensor

from sharp.inputs.sampling import stratified_sample
from sharp.layout.neighbours import nearest, nearest_among
from sharp.networks.radial import MIXED_ROWS, mixtures

LANDMARKS = 16
"""Times the square root of the row count. With one for every row, only unseen rows would be far."""


@dataclass(frozen=True)
class Landmarks:
    origin: Tensor
    centres: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        """Each row's distance from the nearest."""
        rows = rows - self.origin
        return (rows - self.centres[nearest(rows, self.centres, 1)[:, 0]]).norm(dim=1)


def fit_landmarks(rows: Tensor, clusters: Tensor) -> Landmarks:
    seeds = stratified_sample(clusters, math.ceil(LANDMARKS * math.sqrt(len(rows))))
    origin = rows.mean(0)
    return Landmarks(origin, mixtures(rows - origin, nearest_among(rows, seeds, MIXED_ROWS)))
