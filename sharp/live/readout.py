"""What can be read from a live projection without changing it."""

import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from sharp.clusters.doubts import judged
from sharp.data.rows import densified, untensored
from sharp.hardware import plain_torch
from sharp.live.context import SHAPE_OPTIONS
from sharp.live.membership import Membership
from sharp.live.picture import View
from sharp.live.pins import Holds, checked_points
from sharp.live.state import State, pinned_rows
from sharp.neighbors.exact import nearest
from sharp.threads import one_thread

Array = NDArray[np.float64]

BLENDED_ROWS = 10


class Clusters(NamedTuple):
    """As the attributes of a `LiveProjection` with these names."""

    labels: NDArray[Any]
    classes: NDArray[Any]
    confidence: Array
    holdout_accuracy: float | None


class Readout:
    """The present state, and its picture, as arrays that the caller may keep."""

    _now: State
    _viewed: tuple[State, View] | None = None

    @property
    def positions(self) -> Array:
        """The layout in its shapes. Rows go to their new places over some steps."""
        context, places = self._now.context, self._view().places
        positions = self._now.layout.lerp(places, context.settings.shape_strength)
        return Holds.of(pinned_rows(context, None), *positions.shape).imposed(positions).numpy()

    @property
    def outlines(self) -> dict[Any, Array]:
        """The edge of each cluster's shape, by label: (vertices, dims)."""
        return {label: edge.numpy().copy() for label, edge in self._view().outlines.items()}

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
        return self._due().labels

    @property
    def classes(self) -> NDArray[Any]:
        """The labels, or the numbers of the clusters found."""
        return self._due().classes

    @property
    def confidence(self) -> Array:
        """The probability of each row's cluster."""
        return self._due().confidence

    @property
    def holdout_accuracy(self) -> float | None:
        """With labels: how often the weighted features predict them, for rows not trained on."""
        return self._due().holdout_accuracy

    @property
    def drawn(self) -> Clusters:
        """The clusters that `positions` shows. After a change, they catch up within 40 steps.

        Unlike `labels`, this never waits for a classifier, so it suits an animation.
        """
        return self._clusters(self._now.membership)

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
        return self._now.is_calm and self._now.pending is None and self._now.picture.is_still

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

    def inverse_transform(self, Z: ArrayLike) -> Any:
        """A typical row for each point of the plot: a weighted mean of the rows drawn nearest."""
        positions, given = self.positions, np.atleast_2d(untensored(Z))
        points = checked_points("Z", given, [(len(given), positions.shape[1])], 1e6)
        near, shares = nearest_shares(points, positions)
        used, columns = np.unique(near.ravel(), return_inverse=True)
        starts = np.arange(len(points) + 1) * near.shape[1]
        blend = sparse.csr_array((shares.ravel(), columns, starts), (len(points), len(used)))
        means = densified(blend @ self._now.context.frame.rows[used])
        encoding = self._now.context.model._encoding
        return means if encoding is None else encoding.decode(means)

    def _view(self) -> View:
        if self._viewed is None or self._viewed[0] is not self._now:
            with plain_torch(), one_thread():
                self._viewed = self._now, self._now.view
        return self._viewed[1]

    def _due(self) -> Clusters:
        with plain_torch():
            return self._clusters(self._now.due_membership)

    def _clusters(self, membership: Membership) -> Clusters:
        grouping, confidence = membership.grouping, membership.confidence.numpy().copy()
        holdout = judged(self._now.context.frame.labels, grouping.holdout)
        return Clusters(
            membership.labels,
            grouping.classes.copy(),
            confidence,
            holdout.accuracy if holdout else None,
        )


def nearest_shares(points: Array, positions: Array) -> tuple[NDArray[np.intp], Array]:
    """The rows that are drawn nearest to each point, and their weights by inverse distance."""
    near = nearest(torch.tensor(points), torch.tensor(positions), BLENDED_ROWS).numpy()
    shares = 1 / np.linalg.norm(points[:, None] - positions[near], axis=2).clip(min=1e-12)
    return near, shares / shares.sum(1, keepdims=True)
