"""The variational method's trained networks."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sharp.blocks import in_blocks
from sharp.data.groups import members
from sharp.data.hashing import row_keys
from sharp.data.rows import Rows
from sharp.model.operators.classification import ABSENT
from sharp.model.operators.perceptron import Perceptron
from sharp.shapes.contract import Shape
from sharp.shapes.keyed import keyed_draws
from sharp.shapes.parameters import ParameterSpace


@dataclass(frozen=True)
class VariationalDecoder:
    """From points to features. The network gives them in [0, 1], and then the classes' logits."""

    network: Perceptron
    low: Tensor
    span: float

    def __call__(self, points: Tensor) -> Tensor:
        return self.decoded(points.clamp(-1e6, 1e6))[0]

    def decoded(self, points: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.network(points)
        rows, logits = outputs[:, : len(self.low)], outputs[:, len(self.low) :]
        return rows.sigmoid() * self.span + self.low, logits


@dataclass(frozen=True)
class VariationalEncoder:
    """A row's point is a draw from its own parameters, and its logits are read off that draw.

    Attributes:
        heads: For each of `shapes`, the linear map to its raw parameters.
        router: Picks a row's shape.
        routes: The shape of each class.
        present: Whether each class has rows, and so may be predicted.
        usual_error: The unit of the third output, which models of format 1 take as the novelty.
    """

    trunk: Perceptron
    heads: list[Perceptron]
    router: Perceptron
    decoder: VariationalDecoder
    routes: Tensor
    shapes: list[Shape]
    dims: int
    strength: float
    seed: int
    present: Tensor
    usual_error: float

    def __call__(self, rows: Rows, features: Tensor, residuals: Tensor) -> tuple[Tensor, ...]:
        """Each row's point, logits and reconstruction error."""
        own_classes = self.routes == torch.arange(len(self.shapes))[:, None]
        barred = torch.where(own_classes & self.present, 0.0, ABSENT)
        hidden, keys = self.hidden(features), row_keys(rows, self.seed)
        routes = (self.router(hidden) + barred.amax(1)).argmax(1)
        points = features.new_empty(len(features), self.dims)
        for route, own in members(routes).items():
            shape, params = self.shapes[route], self.params(route, hidden[own])
            draws = keyed_draws(shape, params, keys[own.numpy()], self.dims, self.strength)
            points[own] = draws.double()

        def logits_and_error(own: Tensor) -> Tensor:
            restored, logits = self.decoder.decoded(points[own])
            return torch.cat([logits, (restored - features[own]).norm(dim=1, keepdim=True)], 1)

        decoded = in_blocks(logits_and_error, torch.arange(len(points)), self._width)
        errors = torch.hypot(decoded[:, -1], residuals)
        return points, decoded[:, :-1] + barred[routes], errors / self.usual_error

    def hidden(self, features: Tensor) -> Tensor:
        def encoded(block: Tensor) -> Tensor:
            return self.trunk(in_unit_range(block, self.decoder.low, self.decoder.span)).relu()

        return in_blocks(encoded, features, self._width)

    @property
    def _width(self) -> int:
        """It sizes the blocks. Each converts all the weights, so wide rows get no smaller ones."""
        return len(self.trunk.biases[0])

    def params(self, route: int, hidden: Tensor) -> dict[str, Tensor]:
        raw = self.heads[route](hidden).float()
        return ParameterSpace(self.shapes[route], self.dims).values(raw)


def in_unit_range(features: Tensor, low: Tensor, span: float) -> Tensor:
    """About [0, 1], as cross-entropy needs, by one factor so that distances hold."""
    return ((features - low) / span).clamp(-1, 2)
