"""The clusters' shapes: learned once, as in a fit, and then carried along with their clusters."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor

from sharp.layout.flow import radius
from sharp.live.context import Context
from sharp.live.grouping import Grouping
from sharp.randomness import seeded
from sharp.shapes.fitted import ClusterShape
from sharp.shaping.keeping import can_slide, grown
from sharp.shaping.moulds import Mould, fit_moulds, mould_of
from sharp.shaping.overlap import separating_shifts
from sharp.shaping.placement import MARGIN
from sharp.shaping.sketch import sketch_of

Fitted = dict[int, Mould]

GROWTH = 1.5
"""Shapes are learned again once a cluster's share of the rows has changed by this factor."""
SMALL_SHARE = 0.02
LEAST_RADIUS = 0.25


class Shapes:
    """Everything here goes by label. The `moulds` are learned when they are first needed."""

    def __init__(
        self, context: Context, grouping: Grouping, layout: Tensor, fit: Callable[[], Fitted]
    ) -> None:
        self._fit, self._seed, self._classes = fit, context.seed, grouping.classes.tolist()
        self._spaces = context.spaces(self._classes)
        self._shares = _shares(grouping)
        if not self._shares:
            raise ValueError("Every row would be drawn as noise, so there is no cluster to shape.")
        self._scale = _scale(layout)
        self._homes = self._centres(grouping, layout)

    @classmethod
    def about(cls, context: Context, grouping: Grouping, layout: Tensor) -> Self:
        def fit() -> Fitted:
            shaped = torch.cat(list(grouping.shaped().values()))
            sketch = sketch_of(grouping.clusters[shaped], layout[shaped] / _scale(layout))
            spaces, settings = context.spaces(grouping.classes.tolist()), context.settings
            return fit_moulds(sketch, spaces, settings.effort, settings.progress, fine=False)

        return cls(context, grouping, layout, fit)

    @classmethod
    def given(
        cls, context: Context, grouping: Grouping, layout: Tensor, shapes: dict[int, ClusterShape]
    ) -> Self:
        def fit() -> Fitted:
            spaces = context.spaces(grouping.classes.tolist())
            return {c: mould_of(grown(shape, spaces[c]), False) for c, shape in shapes.items()}

        return cls(context, grouping, layout, fit)

    def kept_for(self, context: Context, grouping: Grouping, layout: Tensor) -> Self:
        """These shapes if they still suit the clusters, and otherwise new ones."""
        shares = _shares(grouping)
        suit = shares.keys() <= self._shares.keys() and all(
            1 / GROWTH < (shares.get(label, 0) + SMALL_SHARE) / (share + SMALL_SHARE) < GROWTH
            for label, share in self._shares.items()
        )
        return self if suit else self.about(context, grouping, layout)

    def shifts(self, grouping: Grouping, layout: Tensor, pinned: dict[Any, Tensor]) -> Tensor:
        """How far each present cluster's shape is from where it was learned: (clusters, dims)."""
        wanted, outlines, movable = [], [], []
        for label, centre in self._centres(grouping, layout).items():
            mould = self.moulds[label]
            if label in pinned:
                wanted.append(pinned[label] - torch.from_numpy(mould.shape.centre))
            else:
                wanted.append((centre - self._homes[label]) * self._movable[label])
            outlines.append(torch.from_numpy(mould.shape.outline) + wanted[-1])
            movable.append(self._movable[label] and label not in pinned)
        area = sum(mould.shape.area for mould in self.moulds.values()) / len(self.moulds)
        margin = MARGIN * area ** (1 / layout.shape[1])
        return torch.stack(wanted) + separating_shifts(outlines, torch.tensor(movable), margin)

    @cached_property
    def moulds(self) -> dict[Any, Mould]:
        with seeded(self._seed):
            return {self._classes[cluster]: mould for cluster, mould in self._fit().items()}

    @cached_property
    def _movable(self) -> dict[Any, bool]:
        slides = {space: can_slide(space) for space in dict.fromkeys(self._spaces)}
        return {label: slides[self._spaces[code]] for code, label in enumerate(self._classes)}

    def _centres(self, grouping: Grouping, layout: Tensor) -> dict[Any, Tensor]:
        groups = grouping.shaped().items()
        return {label: layout[rows].mean(0) / self._scale for label, rows in groups}


def _shares(grouping: Grouping) -> dict[Any, float]:
    return {label: len(rows) / len(grouping.clusters) for label, rows in grouping.shaped().items()}


def _scale(layout: Tensor) -> float:
    return max(radius(layout), LEAST_RADIUS)
