"""The transform as two torch modules that can be traced. They call the model's own code."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from sharp.files.recipe import Recipe
from sharp.hardware import mapped
from sharp.methods.encoder import LayoutEncoder
from sharp.networks.locator import Locator
from sharp.shaping.shaping import Shaping


class Head(nn.Module):
    """From rows to features, clusters, confidence and novelty, and points to fill in."""

    def __init__(self, encoder: LayoutEncoder, recipe: Recipe, dims: int) -> None:
        super().__init__()
        # A copy, because a value that is cached while tracing would be a stand-in.
        self.encoder, self.dims = copy.deepcopy(replace(encoder, locators={})), dims
        self.offset = torch.tensor(encoder.preparation.offset)
        self.factor = torch.tensor(encoder.preparation.factor)
        self.fill = None if recipe.fill is None else torch.tensor(recipe.fill)
        self.depth = (
            None if recipe.depth is None else torch.tensor(recipe.depth, dtype=torch.double)
        )

    def forward(self, X: Tensor) -> tuple[Tensor, ...]:
        rows = X.double()
        if self.fill is not None:
            rows = torch.where(rows.isnan(), self.fill, rows)
        if self.depth is not None:
            totals = rows.sum(1, keepdim=True)
            rows = (rows * self.depth / torch.where(totals > 0, totals, self.depth)).log1p()
        scaled = (rows - self.offset) * self.factor
        features, residuals = self.encoder.preparation.reduce(scaled, scaled.norm(dim=1))
        logits = self.encoder.classifier(features)
        confidence, novelty = logits.softmax(1).amax(1), self.encoder.novelty(features, residuals)
        points = features.new_zeros(X.shape[0], self.dims)
        return features, logits.argmax(1), points, confidence.to(X.dtype), novelty.to(X.dtype)


@dataclass(frozen=True)
class ClusterMap:
    """One cluster's way from features to the plot. In `shaping` it has the number 0."""

    number: Tensor
    locator: Locator
    shaping: Shaping

    @classmethod
    def of(cls, cluster: int, locator: Locator, shaping: Shaping) -> "ClusterMap":
        tables = {f.name: getattr(shaping, f.name) for f in fields(shaping)}
        own: dict[str, Any] = {
            name: {0: table[cluster]} if cluster in table else {}
            for name, table in tables.items()
            if isinstance(table, dict)
        }
        return cls(torch.tensor(cluster), locator, replace(shaping, **own))

    def tensors(self) -> list[Tensor]:
        found: list[Tensor] = []
        _mapped(self, found.append)
        return found

    def kind(self) -> str:
        """Maps of one kind run the same operations, on tensors that differ at most in size."""
        return repr(_mapped(self, Tensor.dim))


class Placing(nn.Module):
    """Sets the points of one cluster. Its tensors are inputs, so one trace serves a whole kind."""

    def __init__(self, example: ClusterMap) -> None:
        super().__init__()
        self.example = example

    def forward(
        self, features: Tensor, clusters: Tensor, points: Tensor, tensors: list[Tensor]
    ) -> Tensor:
        given = iter(tensors)
        own = _mapped(self.example, lambda _: next(given))
        rows = (clusters == own.number).nonzero()[:, 0]
        return points.index_put((rows,), own.shaping.move(0, own.locator(features[rows])))


def _mapped(value: Any, function: Callable[[Tensor], Any]) -> Any:
    """`mapped`, for the values that records cache too."""

    def with_cached(record: Any, copy: Any) -> None:
        # Traced afresh, a cached value would keep the sizes of the example.
        for name, member in vars(type(record)).items():
            if isinstance(member, cached_property):
                vars(copy)[name] = mapped(getattr(record, name), function)

    return mapped(value, function, with_cached)
