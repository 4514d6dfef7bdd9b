"""Classifiers that read the columns themselves, where the principal components lose the label."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from scipy import sparse
from torch import Tensor

from sharp.blocks import in_blocks, product
from sharp.data.features import Preparation
from sharp.data.rows import Rows
from sharp.model.operators.classification import RadialNetwork

type Scaled = Tensor | sparse.csr_array


@dataclass(frozen=True)
class Logistic:
    """x · weights + (x² · precisions) · curvatures + bias. Classes may differ in spread too."""

    weights: Tensor
    precisions: Tensor
    curvatures: Tensor
    bias: Tensor

    def __call__(self, rows: Scaled) -> Tensor:
        squares = product(rows * rows, self.precisions[:, None])
        return product(rows, self.weights) + squares * self.curvatures + self.bias


@dataclass(frozen=True)
class Forest:
    """Each class's share of the trees' votes. A leaf is both its own children.

    Attributes:
        columns: Those that are read, the most important first. `tested` counts among them.
        tested, thresholds: By node. A row goes to the second of its `children` if it lies above.
        votes: By node, the class that it stands for.
    """

    columns: Tensor
    roots: Tensor
    tested: Tensor
    thresholds: Tensor
    children: Tensor
    votes: Tensor
    depth: int
    n_classes: int

    def __call__(self, rows: Scaled) -> Tensor:
        width = 8 * len(self.roots) + self.n_classes
        return in_blocks(self._shares, columns_of(rows, self.columns).to(self.roots.device), width)

    def _shares(self, rows: Tensor) -> Tensor:
        nodes, children = self.roots.long().expand(rows.shape[0], -1), self.children.flatten()
        for _ in range(self.depth):
            above = rows.gather(1, self.tested[nodes].long()) > self.thresholds[nodes]
            nodes = children[2 * nodes + above.long()].long()
        votes, counts = self.votes[nodes].long(), rows.new_zeros(rows.shape[0], self.n_classes)
        return counts.scatter_add(1, votes, torch.ones_like(votes).double()) / self.roots.shape[0]


@dataclass(frozen=True)
class ColumnClassifier:
    """Logits from the scaled columns, plus `corrections` near rows that would be memorised."""

    preparation: Preparation
    scorer: Logistic | Forest
    sharpness: float
    corrections: RadialNetwork

    def __call__(self, rows: Rows | Tensor, features: Tensor) -> Tensor:
        parts = [rows] if isinstance(rows, Tensor) else self.preparation.parts(rows)
        scores = torch.cat([self.scorer(self.preparation.columns(part)) for part in parts])
        return self.sharpness * scores + self.corrections(features)

    def telling_columns(self, rows: Rows, count: int = 8) -> Tensor:
        """The values of those that count most, each about as widely spread as it counts."""
        if isinstance(self.scorer, Forest):
            columns, spreads = self.scorer.columns[:count], torch.ones(())
        else:
            sway = self.scorer.weights.norm(dim=1) / self.scorer.precisions.sqrt()
            spreads, columns = sway.topk(min(count, len(sway)))
        parts = map(self.preparation.columns, self.preparation.parts(rows))
        values = torch.cat([columns_of(part, columns) for part in parts])
        return values * spreads / values.std(0).clamp(min=1e-300)

    def restricted(self, classes: Tensor) -> Self:
        return replace(self, corrections=self.corrections.restricted(classes))


def columns_of(rows: Scaled, columns: Tensor) -> Tensor:
    if isinstance(rows, Tensor):
        return rows[:, columns]
    return torch.from_numpy(rows[:, columns.cpu().numpy()].toarray())
