"""A fitted projection: an encoder into a layout, then the shaping of its clusters."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.clusters.joins import Parts
from sharp.errors import ShapeError
from sharp.inputs.distributed import Distributed
from sharp.inputs.preparation import Preparation
from sharp.inputs.rows import Rows, chunks
from sharp.methods.noise import fit_noise_map
from sharp.networks.holdout import Holdout
from sharp.progress import Progress
from sharp.randomness import seeded
from sharp.settings import Settings
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.parameters import ParameterSpace
from sharp.shaping.inverse import Anchors
from sharp.shaping.shaping import Shaping, fit_shaping
from sharp.shaping.sketch import Sketch, members


class Reading(Protocol):
    """What an encoder makes of some rows."""

    @property
    def clusters(self) -> Tensor: ...

    @property
    def positions(self) -> Tensor:
        """In the layout."""

    @property
    def logits(self) -> Tensor:
        """Each row's score for each class."""

    @property
    def novelty(self) -> Tensor:
        """How unlike the training data each row is: under 1 for 99% of the training rows."""


class Encoder(Protocol):
    @property
    def preparation(self) -> Preparation:
        """What turns rows into features."""

    def read(self, rows: Rows) -> Reading: ...

    def decode(self, codes: Tensor) -> NDArray[np.float64]:
        """Rows in the user's columns and units."""


@dataclass(frozen=True)
class Projection:
    """Without a `shaping`, the encoder's positions are final and are its own codes.

    The `noise` cluster has no shape, and so isn't in the sketch.
    """

    encoder: Encoder
    sketch: Sketch
    anchors: Anchors
    shaping: Shaping | None
    shapes: dict[int, ClusterShape]
    noise: int | None = None
    parts: dict[int, Parts] = field(default_factory=dict)

    def project(self, rows: Rows, progress: Progress) -> Tensor:
        return self.drawn(*encode_all(self.encoder, rows, progress), progress)

    def drawn(self, clusters: Tensor, positions: Tensor, progress: Progress) -> Tensor:
        """Where points of the layout are in the plot."""
        if self.shaping is None:
            return positions
        parts = list(zip(chunks(clusters, 1), chunks(positions, 1), strict=True))
        return torch.cat([self.shaping(*part) for part in progress.track(parts, "Shaping rows")])

    def part_numbers(self, clusters: Tensor, positions: Tensor) -> Tensor:
        numbers = torch.zeros_like(clusters)
        for cluster, rows in members(clusters).items():
            if cluster in self.parts:
                numbers[rows] = self.parts[cluster](positions[rows])
        return numbers

    def invert(self, points: Tensor) -> NDArray[np.float64]:
        return self.encoder.decode(points if self.shaping is None else self.anchors(points))

    def reshaped(
        self, spaces: list[ParameterSpace], settings: Settings, seed: int, *kept: Any
    ) -> Self:
        """`kept` are the earlier shapes that a refit keeps, and their growth."""
        if self.noise is not None and spaces[0].shape.on_sphere:
            raise ShapeError("On a sphere, noise rows can't be kept out of the shapes.")
        # Seeded afresh, so that reshaping a model gives what fitting that shape would have.
        with seeded(seed):
            shaping, shapes = fit_shaping(
                self.sketch,
                spaces,
                settings.shape_strength,
                settings.effort,
                settings.progress,
                *kept,
            )
        if self.noise is not None:
            noise_map = fit_noise_map(self.sketch, shapes.values())
            shaping = replace(shaping, maps=shaping.maps | {self.noise: noise_map})
        return self.under(shaping, shapes)

    def under(self, shaping: Shaping, shapes: dict[int, ClusterShape]) -> Self:
        return replace(self, anchors=self.anchors.shaped(shaping), shaping=shaping, shapes=shapes)


@dataclass(frozen=True)
class Fit:
    """What a method returns. `clusters` and `positions` are the encoding of every training row."""

    projection: Projection
    classes: NDArray[Any]
    clusters: Tensor
    positions: Tensor
    holdout: Holdout | None
    connectivity: Tensor


def readings(encoder: Encoder, rows: Rows, progress: Progress) -> Iterator[Reading]:
    return map(encoder.read, progress.track(list(chunks(rows, 1)), "Placing rows"))


def encode_all(encoder: Encoder, rows: Rows, progress: Progress) -> tuple[Tensor, Tensor]:
    if isinstance(rows, Distributed):
        parts = rows.map(partial(encode_all, encoder, progress=Progress()))
    else:
        parts = [(each.clusters, each.positions) for each in readings(encoder, rows, progress)]
    return torch.cat([clusters for clusters, _ in parts]), torch.cat([at for _, at in parts])


def usual_novelty(encoder: Encoder, sample: Rows) -> float:
    """The novelty that 99% of the training rows stay under."""
    probes = sample[torch.randperm(sample.shape[0])[:1000].numpy()]
    return max(float(encoder.read(probes).novelty.quantile(0.99)), 1e-6)
