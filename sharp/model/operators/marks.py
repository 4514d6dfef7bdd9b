"""What a figure marks: rows that are unlike the training data, and the parts of a cluster."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sharp.data.groups import members
from sharp.neighbors.exact import nearest


@dataclass(frozen=True)
class Novelty:
    """A row's distance from the nearest landmark and from the components, over the `usual` one."""

    origin: Tensor
    landmarks: Tensor
    usual: float

    def __call__(self, features: Tensor, residuals: Tensor) -> Tensor:
        rows, landmarks = features - self.origin, self.landmarks.double()
        within = (rows - landmarks[nearest(rows, landmarks, 1)[:, 0]]).square().sum(1)
        return (within + residuals.square()).sqrt() / self.usual


@dataclass(frozen=True)
class Parts:
    """By cluster: points of its plain layout, and the part that each is in; 0 is the largest."""

    points: dict[int, Tensor]
    numbers: dict[int, Tensor]

    def __call__(self, clusters: Tensor, layout: Tensor) -> Tensor:
        found = torch.zeros_like(clusters)
        for cluster, rows in members(clusters).items():
            if cluster in self.points:
                near = nearest(layout[rows], self.points[cluster], 1)[:, 0]
                found[rows] = self.numbers[cluster][near]
        return found
