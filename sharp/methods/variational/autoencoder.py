"""The published network: an autoencoder whose bottleneck is a draw from a shape."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from sharp.data.labels import UNKNOWN
from sharp.model.operators.perceptron import Perceptron
from sharp.randomness import Redirected
from sharp.shapes.parameters import ParameterSpace

WIDTHS = (512, 128, 32)


@dataclass(frozen=True)
class Autoencoder:
    """`heads` holds one linear map to raw parameters for each distinct shape.

    With a shape per class, a row's shape must be known before its draw can be classified, so a
    router picks it. `routes` holds the shape of each class.
    """

    trunk: Perceptron
    heads: list[Perceptron]
    router: Perceptron
    decoder: Perceptron
    routes: Tensor

    @classmethod
    def untrained(cls, width: int, spaces: list[ParameterSpace], routes: Tensor) -> Self:
        return cls(
            Perceptron.glorot(width, *WIDTHS),
            # Not biased toward the prior: its noise would drown the classes early in training.
            [Perceptron.glorot(WIDTHS[-1], space.size) for space in spaces],
            Perceptron.glorot(WIDTHS[-1], len(spaces)),
            Perceptron.glorot(spaces[0].dims, *WIDTHS[::-1], width + len(routes)),
            routes,
        )

    def parts(self) -> list[Perceptron]:
        return [self.trunk, *self.heads, self.router, self.decoder]

    def hidden(self, inputs: Tensor) -> Tensor:
        return self.trunk(inputs).relu()

    def decode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of the reconstruction, and those of the classes."""
        outputs = self.decoder(points)
        rows, classes = outputs.split([outputs.shape[1] - len(self.routes), len(self.routes)], 1)
        return rows, classes

    def loss(self, spaces: list[ParameterSpace], inputs: Tensor, codes: Tensor) -> Tensor:
        hidden = self.hidden(inputs)
        points, penalty = self._draw(spaces[0], self.heads[0](hidden))
        total = inputs.new_zeros(())
        if len(spaces) > 1:
            guesses = self.router(hidden)
            wanted = torch.where(codes == UNKNOWN, UNKNOWN, self.routes.to(codes)[codes])
            total = _labelled_loss(guesses, wanted)
            route = torch.where(codes == UNKNOWN, guesses.argmax(1), wanted)
            for index in range(1, len(spaces)):
                other, its_penalty = self._draw(spaces[index], self.heads[index](hidden))
                points = torch.where((route == index)[:, None], other, points)
                penalty = torch.where(route == index, its_penalty, penalty)
        rows, classes = self.decode(points)
        reconstruction = binary_cross_entropy_with_logits(rows, inputs.clamp(0, 1))
        return total + reconstruction + _labelled_loss(classes, codes) + penalty.mean()

    def guess(self, spaces: list[ParameterSpace], inputs: Tensor) -> Tensor:
        """Each row's class, from a random draw."""
        hidden = self.hidden(inputs)
        pairs = zip(spaces, self.heads, strict=True)
        draws = torch.stack([self._draw(space, head(hidden))[0] for space, head in pairs], dim=1)
        route = self.router(hidden).argmax(1)
        return self.decode(draws.take_along_dim(route[:, None, None], 1)[:, 0])[1].argmax(1)

    @staticmethod
    def _draw(space: ParameterSpace, raw: Tensor) -> tuple[Tensor, Tensor]:
        params = space.values(raw)
        penalty = space.regularization(params) + space.size_penalty(raw, params)
        with Redirected():
            return space.shape.sample(params), penalty


def _labelled_loss(logits: Tensor, codes: Tensor) -> Tensor:
    """The mean cross-entropy of the rows that have a label, and 0 if none has."""
    total = cross_entropy(logits, codes, ignore_index=UNKNOWN, reduction="sum")
    return total / (codes != UNKNOWN).sum().clamp(min=1)
