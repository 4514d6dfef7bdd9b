"""All that a figure shows besides its colours, as plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sharp.arranging import Arrangement, Guide, guides
from sharp.data.renaming import checked_names
from sharp.describe.variables import Variables
from sharp.methods.placement import Placement
from sharp.novelty import novelty_limit
from sharp.plotting.families import families
from sharp.plotting.structure import Points, members_of

if TYPE_CHECKING:
    from sharp.estimator import ShaRP


class Arrow(NamedTuple):
    """A feature that rises across a shape, in this direction."""

    cluster: int
    text: str
    direction: Points


@dataclass(frozen=True)
class Scene:
    """Clusters go by their numbers, which index `names`.

    Attributes:
        points, clusters, parts, novel, ids: For each row. An id may be None.
        noise: The cluster that has no shape, if any.
        outlines: The shapes' vertices. It is empty if the rows aren't in shapes.
        links: The strength of each pair of clusters that are joined in the data.
        guides, axes, cell: Of arranged rows: the marks, the axes' titles, and a grid's step.
        notes: The caption's first sentences.
        total: The number of rows that these are a sample of.
        counts: Whether each name is followed by its cluster's number of rows.
        images: One for each row, which needs a grid.
        movable: Whether the shapes may be moved apart to fill a page.
    """

    points: Points
    clusters: NDArray[np.intp]
    names: Sequence[str]
    noise: int | None = None
    outlines: Mapping[int, Points] = field(default_factory=dict)
    links: Mapping[tuple[int, int], float] = field(default_factory=dict)
    parts: NDArray[np.integer] | None = None
    novel: NDArray[np.bool_] | None = None
    ids: Sequence[str | None] | None = None
    guides: Sequence[Guide] = ()
    axes: Mapping[str, str] = field(default_factory=dict)
    cell: float | None = None
    notes: Sequence[str] = ()
    total: int | None = None
    counts: bool = False
    families: Mapping[int, int] = field(default_factory=dict)
    arrows: Sequence[Arrow] = ()
    images: Any = None
    movable: bool = False

    @cached_property
    def members(self) -> dict[int, NDArray[np.intp]]:
        """The rows of each cluster that has any, but for noise."""
        return {
            code: rows for code, rows in members_of(self.clusters).items() if code != self.noise
        }

    @cached_property
    def corners(self) -> Points:
        """Of a box around it all. Shapes without rows count, so that figures can be compared."""
        everything = np.vstack([self.points, *self.outlines.values()])
        return np.array([everything.min(0), everything.max(0)])


def scene_of(model: "ShaRP", placed: Placement, names: Any = None, **fields: Any) -> Scene:
    """`names` replace some of the clusters' own. `fields` are the scene's."""
    labels, shapes = model.classes_.tolist(), model._model.shapes
    given = {} if names is None else checked_names(labels, names)
    # A found cluster's bare number would pass for one of the labels in the legend.
    found = model.holdout_accuracy_ is None and model.membership != "given"
    usual = [f"cluster {it}" if found and str(it).isdigit() else it for it in labels]
    return Scene(
        placed.points,
        pd.Index(model.classes_).get_indexer(placed.labels),
        [str(given.get(label, name)) for label, name in zip(labels, usual, strict=True)],
        model._model.skeleton.noise,
        {code: it.outline for code, it in shapes.items()} if model.shape_strength else {},
        {(labels.index(a), labels.index(b)): it for (a, b), it in model.links_.items()},
        placed.parts,
        placed.novelty > novelty_limit(placed.novelty),
        families=families(model),
        # A fan's triangles must keep their common corner.
        movable=model.shape_strength == 1
        and all(getattr(it.shape, "translate", True) for it in shapes.values()),
        **fields,
    )


def rearranged(
    scene: Scene, model: "ShaRP", found: Arrangement, variables: Variables | None
) -> Scene:
    """A part's rows no longer lie together, so it isn't marked."""
    codes = {label: code for code, label in enumerate(model.classes_.tolist())}
    return replace(
        scene,
        points=found.points,
        outlines={codes[label]: shape.outline for label, shape in model.shapes_.items()},
        parts=None,
        guides=[it._replace(cluster=codes[it.cluster]) for it in guides(found, variables)],
        axes={role: str(it.name or "value") for role, it in found.order.axes.items()},
        cell=found.cell,
        # Noise would be moved out of its cells.
        movable=scene.movable and (found.cell is None or scene.noise not in scene.clusters),
    )
