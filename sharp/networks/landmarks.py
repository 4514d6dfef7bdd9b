"""Points spread through the training data, from which a row's novelty is measured."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from sharp.inputs.sampling import stratified_sample
from sharp.layout.neighbours import nearest
from sharp.networks.locator import Locator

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


def landmarks_of(locators: dict[int, Locator], clusters: Tensor) -> Landmarks:
    """Some of each cluster's prototypes, which are in a random order."""
    chosen = stratified_sample(clusters, math.ceil(LANDMARKS * math.sqrt(len(clusters))))
    counts = clusters[chosen].bincount(minlength=max(locators) + 1)
    # The locator of a row or two is a constant, and knows no place in the data.
    placed = {c: own for c, own in locators.items() if own.origin.any() or own.centres.any()}
    centres = torch.cat(
        [own.origin + own.centres[: counts[c]] for c, own in (placed or locators).items()]
    )
    return Landmarks(centres.mean(0), centres - centres.mean(0))
