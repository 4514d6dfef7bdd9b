"""The transport method's fitted map from rows to the layout."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.hardware import CPU, DOUBLE, SINGLE, converted, single_precision_pays
from sharp.inputs.preparation import Preparation
from sharp.inputs.rows import Rows
from sharp.methods.exceptions import Exceptions
from sharp.methods.passes import Pass
from sharp.networks.landmarks import Landmarks
from sharp.networks.locator import Locator
from sharp.networks.radial import RadialNetwork
from sharp.progress import Progress
from sharp.shaping.sketch import members

GPU_ROWS = 4096
"""Fewer are placed sooner than the model is copied to a GPU."""


@dataclass(frozen=True)
class Rounding:
    """How much float32 may change a logit, and a position in the layout."""

    logit: float
    position: float


@dataclass(frozen=True)
class LayoutEncoder:
    """A classifier picks the cluster, and that cluster's own locator gives the position.

    One locator for all would put doubtful rows in the void between two clusters.
    """

    preparation: Preparation
    classifier: RadialNetwork
    exceptions: Exceptions
    locators: dict[int, Locator]
    landmarks: Landmarks
    usual_distance: float = 1.0
    rounding: Rounding | None = None
    """None if rows must be placed in float64."""

    def read(self, rows: Rows, like: Tensor = DOUBLE) -> "_Reading":
        working = converted(self, like)
        features, residuals = self.preparation.reduced(rows, like)
        logits = working.classifier(features).to(DOUBLE)
        if like.dtype == torch.float32 and self.rounding is not None:
            # Rounding must never choose the cluster, so close calls are made again.
            rivals = (logits >= logits.amax(1, keepdim=True) - self.rounding.logit).sum(1)
            if len(close := (rivals != 1).nonzero()[:, 0]):
                logits[close] = self.read(rows[close.numpy()]).logits
        clusters = self.exceptions(rows, logits.argmax(1))
        return _Reading(working, features, residuals, logits, clusters)

    def pass_over(self, rows: Rows, device: torch.device, progress: Progress) -> Pass:
        if device != CPU and rows.shape[0] >= GPU_ROWS:
            return Pass(DOUBLE.to(device), 1, progress)
        single = rows.dtype == np.float32 and self.rounding is not None and single_precision_pays()
        return Pass(SINGLE if single else DOUBLE, torch.get_num_threads(), progress)

    def locate(self, features: Tensor, clusters: Tensor) -> Tensor:
        groups = members(clusters)
        found = torch.cat([self.locators[c](features[rows]) for c, rows in groups.items()])
        return found[torch.cat(list(groups.values())).argsort()]

    def novelty(self, features: Tensor, residuals: Tensor) -> Tensor:
        within = self.landmarks(features)
        return (within.square() + residuals.square()).sqrt() / self.usual_distance

    def decode(self, codes: Tensor) -> NDArray[np.float64]:
        return self.preparation.restore(codes)


@dataclass(frozen=True)
class _Reading:
    """The properties are worked out only if they are asked for."""

    encoder: LayoutEncoder
    features: Tensor
    residuals: Tensor
    logits: Tensor
    clusters: Tensor

    @property
    def positions(self) -> Tensor:
        return self.encoder.locate(self.features, self.clusters).to(DOUBLE)

    @property
    def novelty(self) -> Tensor:
        return self.encoder.novelty(self.features, self.residuals).to(DOUBLE)
