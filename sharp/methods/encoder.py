"""The transport method's fitted map from rows to the layout."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.inputs.preparation import Preparation
from sharp.inputs.rows import Rows
from sharp.methods.exceptions import Exceptions
from sharp.networks.locator import Locator
from sharp.networks.radial import RadialNetwork
from sharp.shaping.sketch import members


@dataclass(frozen=True)
class LayoutEncoder:
    """A classifier picks the cluster, and that cluster's own locator gives the position.

    One locator for all would put doubtful rows in the void between two clusters.
    """

    preparation: Preparation
    classifier: RadialNetwork
    exceptions: Exceptions
    locators: dict[int, Locator]
    usual_distance: float

    def read(self, rows: Rows) -> "_Reading":
        return _Reading(self, rows, *self.preparation.reduced(rows))

    def locate(self, features: Tensor, clusters: Tensor) -> Tensor:
        groups = members(clusters)
        found = torch.cat([self.locators[c](features[rows]) for c, rows in groups.items()])
        return found[torch.cat(list(groups.values())).argsort()]

    def novelty(self, features: Tensor, residuals: Tensor) -> Tensor:
        within = self.classifier.bumps.distances(features)
        return (within.square() + residuals.square()).sqrt() / self.usual_distance

    def decode(self, codes: Tensor) -> NDArray[np.float64]:
        return self.preparation.restore(codes)


@dataclass
class _Reading:
    """Each answer is worked out when it is first asked for."""

    encoder: LayoutEncoder
    rows: Rows
    features: Tensor
    residuals: Tensor

    @cached_property
    def logits(self) -> Tensor:
        return self.encoder.classifier(self.features)

    @cached_property
    def clusters(self) -> Tensor:
        return self.encoder.exceptions(self.rows, self.logits.argmax(1))

    @cached_property
    def positions(self) -> Tensor:
        return self.encoder.locate(self.features, self.clusters)

    @property
    def novelty(self) -> Tensor:
        return self.encoder.novelty(self.features, self.residuals)
