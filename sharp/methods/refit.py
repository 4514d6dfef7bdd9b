"""Fitting new data so that the plot stays where an earlier model had it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import normalize

from sharp.clusters.pseudo import NOISE
from sharp.inputs.labels import Labels
from sharp.inputs.rows import Rows
from sharp.layout.flow import refine
from sharp.layout.neighbours import class_means
from sharp.methods.encoder import LayoutEncoder
from sharp.methods.projection import Projection, Reading
from sharp.settings import Settings
from sharp.shapes.parameters import ParameterSpace
from sharp.shaping.keeping import Kept
from sharp.shaping.sketch import Sketch, members

STRANGE_SHARE = 0.1
"""A found cluster that matches no old one is new if this share of its rows is novel."""
SETTLING_EFFORT = 0.3
HELD = 0.3
"""A row keeps its old place unless it settles further off than this, in its cluster's radii."""


@dataclass(frozen=True)
class Earlier:
    """A fitted projection, with the labels of its clusters."""

    projection: Projection
    classes: NDArray[Any]

    @property
    def encoder(self) -> LayoutEncoder:
        assert isinstance(self.projection.encoder, LayoutEncoder)
        return self.projection.encoder

    def renamed(self, found: Labels, sample: Rows) -> Labels:
        """The old clusters under their old names, and the found ones that are really new."""
        reading = self.encoder.read(sample)
        new = _new_clusters(found, reading)
        numbers = len(self.classes) - 1 + new.cumsum(0)
        codes = torch.where(new[found.codes], numbers[found.codes], reading.clusters)
        classes, noise = _extended(self.classes, int(new.sum())), self.projection.noise
        if found.noise is not None:
            if noise is None:
                signed = classes.dtype.kind in "if" and NOISE not in classes
                name = np.array([NOISE]) if signed else np.array(["noise"], dtype=object)
                noise, classes = len(classes), np.concatenate([classes, name])
            codes[found.codes == found.noise] = noise
        present, codes = codes.unique(return_inverse=True)
        labels = Labels(classes[present.numpy()], codes)
        return labels if noise is None else labels.with_noise(classes.tolist()[noise])

    def numbers(self, classes: NDArray[Any]) -> dict[int, int]:
        """The old number of each of these classes that had rows."""
        names = self.classes.tolist()
        old = {names[cluster]: cluster for cluster in self.encoder.locators}
        return {code: old[name] for code, name in enumerate(classes.tolist()) if name in old}

    def layout(
        self,
        sample: Rows,
        clusters: Tensor,
        classes: NDArray[Any],
        fresh: Tensor,
        graph: Tensor,
        settings: Settings,
    ) -> Tensor:
        """The old layout, in which rows that it places badly have moved, and new clusters added.

        `fresh` is a layout of the same graph, in the flow's units.
        """
        features, groups = self.encoder.preparation.features(sample), members(clusters)
        numbers = self.numbers(classes)
        kept = {cluster: rows for cluster, rows in groups.items() if cluster in numbers}
        if not kept:
            raise ValueError("init has none of these classes, so there is no plot to keep.")
        if self.encoder.locators[numbers[next(iter(kept))]].positions.shape[1] != fresh.shape[1]:
            raise ValueError("Only one of init and this model lies on a sphere.")
        old, held = fresh.clone(), torch.cat(list(kept.values()))
        for cluster, rows in kept.items():
            old[rows] = self.encoder.locators[numbers[cluster]](features[rows])
        scale = _spread(fresh[held], clusters[held]) / _spread(old[held], clusters[held])
        turned = _aligned(fresh, held, old[held], scale)
        middle = old[held].mean(0)
        rim = (old[held] - middle).norm(dim=1).quantile(0.99)
        for rows in (rows for cluster, rows in groups.items() if cluster not in kept):
            # The room is outside the old plot, on the side where the fresh layout has the cluster.
            own = turned[rows] - turned[rows].mean(0)
            bearing = normalize(turned[rows].mean(0) - middle + 1e-9, dim=0)
            old[rows] = own + middle + bearing * (rim + own.norm(dim=1).median())

        effort = SETTLING_EFFORT * settings.effort
        settled = refine(scale * old, graph, effort, settings.progress) / scale
        for rows in kept.values():
            shifts = _aligned(settled[rows], slice(None), old[rows], None) - old[rows]
            reach = HELD * (old[rows] - old[rows].mean(0)).norm(dim=1).median()
            old[rows] += (
                shifts * (1 - reach / shifts.norm(dim=1, keepdim=True)).clamp(min=0).nan_to_num()
            )
        return old

    def shapes(self, classes: NDArray[Any], sketch: Sketch, spaces: list[ParameterSpace]) -> Kept:
        """The shapes to keep, and how much each has grown beside the others."""
        before, numbers = self.projection, self.numbers(classes)
        previous = {
            cluster: shape
            for cluster in sketch.clusters
            if (shape := before.shapes.get(numbers.get(cluster, -1)))
            and shape.shape == spaces[cluster].shape
        }
        if not previous:
            return {}
        then = dict(zip(before.sketch.clusters, before.sketch.counts.tolist(), strict=True))
        now = dict(zip(sketch.clusters, sketch.counts.tolist(), strict=True))
        overall = sum(now[c] for c in previous) / sum(then[numbers[c]] for c in previous)
        return {c: (shape, now[c] / then[numbers[c]] / overall) for c, shape in previous.items()}


def _new_clusters(found: Labels, before: Reading) -> Tensor:
    """Whether each found cluster is one that the earlier model hasn't seen."""
    shared = pd.crosstab(found.codes.numpy(), before.clusters.numpy()).to_numpy()
    strange = class_means((before.novelty > 1).double()[:, None], found.codes)[:, 0]
    limits = torch.full_like(strange, STRANGE_SHARE)
    limits[linear_sum_assignment(shared, maximize=True)[0]] = 0.5
    new = strange > limits
    if found.noise is not None:
        new[found.noise] = False
    return new


def _extended(classes: NDArray[Any], count: int) -> NDArray[Any]:
    """The labels, and `count` more of their kind."""
    if classes.dtype.kind in "iuf":
        return np.concatenate([classes, classes.max() + np.arange(1, count + 1)])
    names = [f"new {number}" for number in range(1, len(classes) + count + 1)]
    free = [name for name in names if name not in classes.tolist()][:count]
    return np.array([*classes.tolist(), *free], dtype=object)


def _spread(points: Tensor, clusters: Tensor) -> Tensor:
    return (points - class_means(points, clusters)[clusters]).norm(dim=1).median().clamp(min=1e-6)


def _aligned(
    points: Tensor, known: Tensor | slice, targets: Tensor, scale: Tensor | None
) -> Tensor:
    """The points, turned, moved and shrunk by `scale` so that the known ones meet their targets."""
    centred, wanted = points - points[known].mean(0), targets - targets.mean(0)
    left, _, right = torch.linalg.svd(centred[known].T @ wanted)
    if scale is None:
        scale = centred[known].norm(dim=1).median() / wanted.norm(dim=1).median().clamp(min=1e-12)
    return centred @ left @ right / scale.clamp(min=1e-12) + targets.mean(0)
