"""What a fit is compiled to."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.data.features import Preparation
from sharp.model.program import Step
from sharp.shapes.fitted import ClusterShape


@dataclass(frozen=True)
class Skeleton:
    """All that shaping needs, so that a model can be reshaped without data. It places no row.

    Attributes:
        clusters, layout: Those of each node. A node stands for one or more rows.
        counts: How many rows each class has.
        noise: The cluster that has no shape, if any.
        neighbours, weights: Each node's edges within its cluster. Without them, the model's
            prototypes aren't these nodes, and it is shaped from its plain layout.
        sites, area: Where each class's shape belongs, and the area of them all. Without them,
            shapes stand where their clusters do in the layout.
        tightness: The factor by which class knowledge shrinks each shape.
        given: What the layout came from, if that wasn't the rows' own neighbours.
    """

    clusters: Tensor
    layout: Tensor
    counts: Tensor
    noise: int | None = None
    neighbours: NDArray[np.unsignedinteger] | None = None
    weights: Tensor | None = None
    sites: Tensor | None = None
    area: float | None = None
    tightness: float = 1.0
    given: Literal["graph", "layout"] | None = None

    @property
    def edges(self) -> tuple[Tensor, Tensor]:
        assert self.neighbours is not None
        assert self.weights is not None
        return torch.from_numpy(self.neighbours.astype(np.int64)), self.weights

    @property
    def shaped(self) -> list[int]:
        """The clusters that get a shape."""
        return [cluster for cluster in self.clusters.unique().tolist() if cluster != self.noise]


@dataclass(frozen=True)
class AnchorSeeds:
    """The inverse's anchors before they have places.

    Attributes:
        inputs: What their places are found from: the numbers of their nodes or, where the
            skeleton has no edges, points of the layout.
        codes: What the rest of the inverse turns into a row. Each is a mean of several rows'.
    """

    clusters: Tensor
    inputs: Tensor
    codes: Tensor


@dataclass(frozen=True)
class Model:
    """`forward` leads from rows to points, and `inverse` back."""

    forward: list[Step]
    inverse: list[Step]
    shapes: dict[int, ClusterShape]
    skeleton: Skeleton
    seeds: AnchorSeeds

    @property
    def dims(self) -> int:
        return len(next(iter(self.shapes.values())).centre)

    @property
    def is_variational(self) -> bool:
        return any({"layout", "logits"} <= set(step.outputs) for step in self.forward)

    @property
    def is_shaped(self) -> bool:
        """Whether its shapes come after its layout, as they don't in a variational fit."""
        return any("shaped" in step.outputs for step in self.forward)

    @property
    def preparation(self) -> Preparation:
        return self.operator("features")

    def operator(self, name: str) -> Any:
        """The first one that gives the value with this name."""
        return next(step.operator for step in self.forward if name in step.outputs)
