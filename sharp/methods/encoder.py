"""The transport method's fitted map from rows to the layout."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.hardware import CPU, DOUBLE, SINGLE, converted, single_precision_pays
from sharp.inputs.preparation import Preparation
from sharp.inputs.rows import Rows
from sharp.methods.exceptions import Exceptions
from sharp.methods.passes import Pass
from sharp.networks.locator import Locator
from sharp.networks.radial import RadialNetwork
from sharp.progress import Progress
from sharp.shaping.sketch import members
from sharp.shaping.transport import COLLAPSED

POSITION_ERROR = 1e-4
"""As a share of the cluster's radius."""
LOGIT_ERROR = 0.01
SAFETY = 30
GPU_ROWS = 4096
"""Fewer are placed sooner than the model is copied to a GPU."""


@dataclass(frozen=True)
class LayoutEncoder:
    """A classifier picks the cluster, and that cluster's own locator gives the position.

    One locator for all would put doubtful rows in the void between two clusters.
    """

    preparation: Preparation
    classifier: RadialNetwork
    exceptions: Exceptions
    locators: dict[int, Locator]
    usual_distance: float = 1.0
    rounding: float | None = None
    """A bound on what float32 changes in a logit. None if the rows need float64 throughout."""

    def read(self, rows: Rows, like: Tensor = DOUBLE) -> "_Reading":
        working = converted(self, like)
        features, residuals = self.preparation.reduced(rows, like)
        logits = working.classifier(features).to(DOUBLE)
        if like.dtype == torch.float32 and self.rounding is not None:
            # Rounding must never choose the cluster, so close calls are made again.
            rivals = (logits >= logits.amax(1, keepdim=True) - self.rounding).sum(1)
            if len(close := (rivals != 1).nonzero()[:, 0]):
                logits[close] = self.read(rows[close.numpy()]).logits
        clusters = self.exceptions(rows, logits.argmax(1))
        return _Reading(working, features, residuals, logits, clusters)

    def pass_over(self, rows: Rows, device: torch.device, progress: Progress) -> Pass:
        if device != CPU and rows.shape[0] >= GPU_ROWS:
            return Pass(DOUBLE.to(device), 1, progress)
        single = rows.dtype == np.float32 and self.rounding is not None and single_precision_pays()
        return Pass(SINGLE if single else DOUBLE, torch.get_num_threads(), progress)

    def tried_in_single(self, probes: Rows) -> Self:
        """The encoder with its `rounding`, if float32 places these rows as float64 does."""
        exact, rough = self.read(probes), self.read(probes, SINGLE)
        error = float((exact.logits - rough.logits)[:, [*self.locators]].abs().max())
        wanted, found = exact.positions, rough.positions
        for rows in members(exact.clusters).values():
            points = wanted[rows]
            radius = (points - points.mean(0)).norm(dim=1).median()
            strayed = (points - found[rows]).abs().max()
            if radius > COLLAPSED and not strayed < POSITION_ERROR * radius:
                return self
        return replace(self, rounding=SAFETY * error) if error < LOGIT_ERROR else self

    def locate(self, features: Tensor, clusters: Tensor) -> Tensor:
        groups = members(clusters)
        found = torch.cat([self.locators[c](features[rows]) for c, rows in groups.items()])
        return found[torch.cat(list(groups.values())).argsort()]

    def novelty(self, features: Tensor, residuals: Tensor) -> Tensor:
        within = self.classifier.bumps.distances(features)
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
