"""A fitted projection: an encoder into a layout, then the shaping of its clusters."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.inputs.preparation import Preparation
from sharp.inputs.rows import Rows, chunks
from sharp.progress import Progress
from sharp.randomness import seeded
from sharp.settings import Settings
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.parameters import ParameterSpace
from sharp.shaping.inverse import Anchors
from sharp.shaping.shaping import Shaping, fit_shaping
from sharp.shaping.sketch import Sketch


class Encoder(Protocol):
    @property
    def preparation(self) -> Preparation:
        """What turns rows into features."""

    def encode(self, rows: Rows) -> tuple[Tensor, Tensor]:
        """Each row's cluster and its position in the layout."""

    def logits(self, rows: Rows) -> Tensor:
        """Each row's score for each class. The largest is its cluster's."""

    def novelty(self, rows: Rows) -> Tensor:
        """How unlike the training data each row is: under 1 for 99% of the training rows."""

    def decode(self, codes: Tensor) -> NDArray[np.float64]:
        """Rows in the user's columns and units."""


@dataclass(frozen=True)
class Projection:
    """Without a `shaping`, the encoder's positions are final and are its own codes."""

    encoder: Encoder
    sketch: Sketch
    anchors: Anchors
    shaping: Shaping | None
    shapes: dict[int, ClusterShape]

    def project(self, rows: Rows, progress: Progress) -> Tensor:
        return self.drawn(*encode_all(self.encoder, rows, progress), progress)

    def drawn(self, clusters: Tensor, positions: Tensor, progress: Progress) -> Tensor:
        """Where points of the layout are in the plot."""
        if self.shaping is None:
            return positions
        parts = list(zip(chunks(clusters, 1), chunks(positions, 1), strict=True))
        return torch.cat([self.shaping(*part) for part in progress.track(parts, "Shaping rows")])

    def invert(self, points: Tensor) -> NDArray[np.float64]:
        return self.encoder.decode(points if self.shaping is None else self.anchors(points))

    def reshaped(self, spaces: list[ParameterSpace], settings: Settings, seed: int) -> Self:
        # Seeded afresh, so that reshaping a model gives what fitting that shape would have.
        with seeded(seed):
            shaping, shapes = fit_shaping(
                self.sketch, spaces, settings.shape_strength, settings.effort, settings.progress
            )
        return replace(self, anchors=self.anchors.shaped(shaping), shaping=shaping, shapes=shapes)


@dataclass(frozen=True)
class Fit:
    """What a method returns. `clusters` and `positions` are the encoding of every training row."""

    projection: Projection
    classes: NDArray[Any]
    clusters: Tensor
    positions: Tensor
    holdout_accuracy: float | None


def encode_all(encoder: Encoder, rows: Rows, progress: Progress) -> tuple[Tensor, Tensor]:
    parts = [encoder.encode(part) for part in progress.track(list(chunks(rows, 1)), "Placing rows")]
    return torch.cat([clusters for clusters, _ in parts]), torch.cat([at for _, at in parts])


def usual_novelty(encoder: Encoder, sample: Rows) -> float:
    """The novelty that 99% of the training rows stay under."""
    probes = sample[torch.randperm(sample.shape[0])[:1000].numpy()]
    return max(float(encoder.novelty(probes).quantile(0.99)), 1e-6)
