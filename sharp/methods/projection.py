"""A fitted projection: an encoder into a layout, then the shaping of its clusters."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.clusters.joins import Parts
from sharp.errors import ShapeError
from sharp.hardware import CPU, DOUBLE, converted
from sharp.inputs.distributed import Distributed
from sharp.inputs.preparation import Preparation
from sharp.inputs.rows import Rows
from sharp.methods.encoder import LayoutEncoder
from sharp.methods.noise import fit_noise_map
from sharp.methods.passes import Pass
from sharp.methods.precision import tried_under
from sharp.networks.holdout import Holdout
from sharp.progress import Progress
from sharp.randomness import seeded
from sharp.settings import Settings
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.parameters import ParameterSpace
from sharp.shaping.inverse import Anchors
from sharp.shaping.keeping import Kept
from sharp.shaping.moulds import Mould, fit_moulds
from sharp.shaping.shaping import Shaping, fill
from sharp.shaping.sketch import Sketch, members

PROBES = 1000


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

    def read(self, rows: Rows, like: Tensor = DOUBLE) -> Reading:
        """Worked out in the precision and on the device of `like`."""

    def pass_over(self, rows: Rows, device: torch.device, progress: Progress) -> Pass:
        """The quickest safe way to read these rows."""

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

    def project(self, rows: Rows, run: Pass) -> Tensor:
        def points(chunk: Rows) -> list[Tensor]:
            reading = self.encoder.read(chunk, run.like)
            return [self.drawn(reading.clusters, reading.positions, run.like)]

        return run(points, rows)[0]

    def drawn(self, clusters: Tensor, positions: Tensor, like: Tensor) -> Tensor:
        """Where points of the layout are in the plot."""
        if self.shaping is None:
            return positions
        return converted(self.shaping, like)(clusters, positions.to(like)).to(DOUBLE)

    def part_numbers(self, clusters: Tensor, positions: Tensor) -> Tensor:
        numbers = torch.zeros_like(clusters)
        for cluster, rows in members(clusters).items():
            if cluster in self.parts:
                numbers[rows] = self.parts[cluster](positions[rows])
        return numbers

    def invert(self, points: Tensor) -> NDArray[np.float64]:
        return self.encoder.decode(points if self.shaping is None else self.anchors(points))

    def reshaped(
        self, spaces: list[ParameterSpace], settings: Settings, seed: int, kept: Kept | None = None
    ) -> Self:
        if self.noise is not None and spaces[0].shape.on_sphere:
            raise ShapeError("On a sphere, noise rows can't be kept out of the shapes.")
        # Seeded afresh, so that reshaping a model gives what fitting that shape would have.
        with seeded(seed):
            moulds = fit_moulds(self.sketch, spaces, settings.effort, settings.progress, kept)
            return self.filling(moulds, settings.shape_strength, settings.progress)

    def filling(self, moulds: dict[int, Mould], strength: float, progress: Progress) -> Self:
        shaping = fill(self.sketch, moulds, strength, progress)
        shapes = {cluster: mould.shape for cluster, mould in moulds.items()}
        if self.noise is not None:
            noise_map = fit_noise_map(self.sketch, shapes.values())
            shaping = replace(shaping, maps=shaping.maps | {self.noise: noise_map})
        return self.under(shaping, shapes)

    def under(self, shaping: Shaping, shapes: dict[int, ClusterShape]) -> Self:
        encoder, anchors = self.encoder, self.anchors.shaped(shaping)
        if isinstance(encoder, LayoutEncoder):
            encoder = tried_under(encoder, shaping, anchors)
        return replace(self, encoder=encoder, anchors=anchors, shaping=shaping, shapes=shapes)


@dataclass(frozen=True)
class Fit:
    """What a method returns. `clusters` and `positions` are the encoding of every training row."""

    projection: Projection
    classes: NDArray[Any]
    clusters: Tensor
    positions: Tensor
    holdout: Holdout | None
    connectivity: Tensor


def encode_all(
    encoder: Encoder, rows: Rows, device: torch.device, progress: Progress
) -> list[Tensor]:
    """Each row's cluster, and its position in the layout."""
    if isinstance(rows, Distributed):
        parts = rows.map(partial(encode_all, encoder, device=CPU, progress=Progress()))
        return [torch.cat(each) for each in zip(*parts, strict=True)]
    run = encoder.pass_over(rows, device, progress)

    def encoded(chunk: Rows) -> list[Tensor]:
        reading = encoder.read(chunk, run.like)
        return [reading.clusters, reading.positions]

    return run(encoded, rows)


def usual_novelty(encoder: Encoder, sample: Rows) -> float:
    """The novelty that 99% of the training rows stay under."""
    probes = sample[torch.randperm(sample.shape[0])[:PROBES].numpy()]
    return max(float(encoder.read(probes).novelty.quantile(0.99)), 1e-6)
