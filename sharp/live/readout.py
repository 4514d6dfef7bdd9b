"""What can be read from a live projection without changing it."""

import copy
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from sharp.hardware import plain_torch
from sharp.inputs.rows import untensored
from sharp.live.context import SHAPE_OPTIONS
from sharp.live.drawing import Drawing
from sharp.live.inverse import typical_rows
from sharp.live.moment import Moment
from sharp.live.pins import checked_points
from sharp.methods.honesty import judged
from sharp.threads import one_thread

Array = NDArray[np.float64]

FURTHEST_PROBE = 1e6


class Readout:
    """The present moment, and its picture, as arrays that the caller may keep."""

    _now: Moment
    _drawing: Drawing | None

    @property
    def positions(self) -> Array:
        """The layout in its shapes. While it moves, this trails `state` by a few steps."""
        return self._drawn().positions().numpy()

    @property
    def outlines(self) -> dict[Any, Array]:
        """The edge of each cluster's shape, by label: (vertices, dims)."""
        return {label: edge.numpy() for label, edge in self._drawn().outlines().items()}

    @property
    def cost(self) -> float:
        """J(y, u)."""
        with plain_torch():
            return self._now.cost

    @property
    def force(self) -> Array:
        """f(y, u), shaped like `state`."""
        with plain_torch():
            return self._now.force.numpy()

    @property
    def labels(self) -> NDArray[Any]:
        """The cluster that each row is drawn in, as one of `classes`."""
        return self._now.grouping.labels

    @property
    def classes(self) -> NDArray[Any]:
        """The labels, or the numbers of the clusters found."""
        grouping = self._now.grouping  # only found clusters can be out of order
        return grouping.classes.copy() if grouping.holdout else np.sort(grouping.classes)

    @property
    def confidence(self) -> Array:
        """The probability of each row's cluster."""
        return self._now.grouping.confidence.numpy().copy()

    @property
    def holdout_accuracy(self) -> float | None:
        """With labels: how often the weighted features predict them, for rows not trained on."""
        holdout = judged(self._now.context.frame.labels, self._now.grouping.holdout)
        return holdout.accuracy if holdout else None

    @property
    def ids(self) -> NDArray[Any]:
        return self._now.context.frame.ids.to_numpy(copy=True)

    @property
    def features(self) -> list[str]:
        """The columns' names, or their numbers as text."""
        return list(self._now.context.columns)

    @property
    def weights(self) -> Array:
        return self._now.context.weights.copy()

    @property
    def movement(self) -> Array:
        """How far each row has moved in `state` since the data or the metric last changed."""
        return (self._now.layout - self._now.origins).norm(dim=1).numpy()

    @property
    def steps(self) -> int:
        """The number of steps taken so far."""
        return self._now.steps

    @property
    def at_rest(self) -> bool:
        """Whether the eye would see no more motion. It costs nothing to ask."""
        return self._now.is_calm and self._now.stale is None

    @property
    def context(self) -> dict[str, Any]:
        """The arguments of `set` that give the present context, and `pins`, those of `pin`."""
        context = self._now.context
        options = {name: getattr(context.model, name) for name in SHAPE_OPTIONS}
        return copy.deepcopy(options) | {
            "weights": context.weights.tolist(),
            "class_blend": context.blend,
            "n_neighbors": context.settings.n_neighbors,
            "shape_strength": context.settings.shape_strength,
            "pins": [pin.arguments() for pin in context.pins],
        }

    def inverse_transform(self, Z: ArrayLike) -> Array:
        """A typical row for each point of the plot: a weighted mean of the rows drawn nearest."""
        positions, given = self._drawn().positions(), np.atleast_2d(untensored(Z))
        points = checked_points("Z", given, [(len(given), positions.shape[1])], FURTHEST_PROBE)
        return typical_rows(torch.from_numpy(points), positions, self._now.context.frame.rows)

    def _drawn(self) -> Drawing:
        with plain_torch(), one_thread():
            if self._drawing is not None and self._drawing.suits(self._now):
                self._drawing.follow(self._now)
            else:
                self._drawing = Drawing(self._now, self._drawing)
        return self._drawing
