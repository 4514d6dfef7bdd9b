"""The variational method's fitted encoder, and what can be said of its clusters' shapes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.hardware import DOUBLE
from sharp.inputs.hashing import row_keys
from sharp.inputs.preparation import Preparation
from sharp.inputs.rows import Rows, chunks
from sharp.methods.passes import Pass
from sharp.networks.autoencoder import WIDTHS, Autoencoder
from sharp.networks.classifier import ABSENT
from sharp.progress import Progress
from sharp.shapes.contract import Shape
from sharp.shapes.draws import central, hull
from sharp.shapes.fitted import ClusterShape, in_any_support
from sharp.shapes.keyed import keyed_draws
from sharp.shapes.parameters import ParameterSpace, selected
from sharp.shaping.sketch import members

OUTLINED_SHARE = 0.95
MEMBERS_PER_ROUND = 64
MEMBER_ROUNDS = 32


@dataclass(frozen=True)
class UnitRange:
    """Features into [0, 1], as cross-entropy needs, by one factor so that distances hold."""

    preparation: Preparation
    low: Tensor
    span: float

    def __call__(self, features: Tensor) -> Tensor:
        return ((features - self.low) / self.span).clamp(-1, 2)

    def undo(self, inputs: Tensor) -> Tensor:
        return inputs * self.span + self.low


class _Reading(NamedTuple):
    hidden: Tensor
    positions: Tensor
    logits: Tensor
    clusters: Tensor
    novelty: Tensor


@dataclass(frozen=True)
class LatentEncoder:
    """A row's position is a draw from its own parameters, and its cluster is read off that draw."""

    inputs: UnitRange
    network: Autoencoder
    shapes: list[Shape]
    dims: int
    strength: float
    seed: int
    present: Tensor
    """Whether each class has rows, and so may be predicted."""
    usual_error: float

    @property
    def preparation(self) -> Preparation:
        return self.inputs.preparation

    def read(self, rows: Rows, like: Tensor = DOUBLE) -> _Reading:
        return _Reading(*map(torch.cat, zip(*self._readings(rows), strict=True)))

    def pass_over(self, rows: Rows, device: torch.device, progress: Progress) -> Pass:
        # A plugin's sampler may draw random numbers, and another device would draw others.
        return Pass(DOUBLE, 1, progress)

    def decode(self, codes: Tensor) -> NDArray[np.float64]:
        inputs = self.network.decode(codes.clamp(-1e6, 1e6))[0].sigmoid()
        return self.preparation.restore(self.inputs.undo(inputs))

    def cluster_shapes(self, rows: Rows) -> dict[int, ClusterShape]:
        hidden, points, _, clusters, _ = self.read(rows)
        shapes = {}
        for cluster, own in members(clusters).items():
            route = int(self.network.routes[cluster])
            params = self._params(route, hidden[own])
            shapes[cluster] = _described(self.shapes[route], params, points[own])
        return shapes

    def _params(self, route: int, hidden: Tensor) -> dict[str, Tensor]:
        raw = self.network.heads[route](hidden).float()
        return ParameterSpace(self.shapes[route], self.dims).values(raw)

    def _readings(self, rows: Rows) -> Iterator[_Reading]:
        own_classes = self.network.routes == torch.arange(len(self.shapes))[:, None]
        barred = torch.where(own_classes & self.present, 0.0, ABSENT)
        for chunk in chunks(rows, max(len(self.inputs.low), WIDTHS[0])):
            features, residuals = self.preparation.reduced(chunk)
            hidden = self.network.hidden(self.inputs(features))
            routes = (self.network.router(hidden) + barred.amax(1)).argmax(1)
            keys, points = row_keys(chunk, self.seed), features.new_empty(len(features), self.dims)
            for route, own in members(routes).items():
                shape, params = self.shapes[route], self._params(route, hidden[own])
                draws = keyed_draws(shape, params, keys[own.numpy()], self.dims, self.strength)
                points[own] = draws.double()
            reconstruction, logits = self.network.decode(points)
            logits = logits + barred[routes]
            errors = (self.inputs.undo(reconstruction.sigmoid()) - features).norm(dim=1)
            novelty = torch.hypot(errors, residuals) / self.usual_error
            yield _Reading(hidden, points, logits, logits.argmax(1), novelty)


def _described(shape: Shape, params: dict[str, Tensor], points: Tensor) -> ClusterShape:
    """Enough of the rows' own parameters are kept that their supports hold all the rows."""
    kept: list[Tensor] = []
    outside = torch.randperm(len(points))
    while len(outside) and len(kept) < MEMBER_ROUNDS:
        kept.append(outside[:MEMBERS_PER_ROUND])
        outside = outside[MEMBERS_PER_ROUND:]
        covered = in_any_support(shape, selected(params, kept[-1]), points[outside].float())
        outside = outside[~covered]
    corners, area = hull(central(points, OUTLINED_SHARE))
    return ClusterShape(
        shape,
        {name: np.median(values.numpy(), axis=0) for name, values in params.items()},
        1.0,
        points.mean(0).numpy(),
        area,
        corners.numpy(),
        selected(params, torch.cat(kept)),
    )
