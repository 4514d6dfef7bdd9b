"""What the user has chosen besides the projection's own context: data, time, names and order."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sharp.clusters.pseudo_labels import NOISE
from sharp.explorer.columns import NONE
from sharp.explorer.commands import Arrange
from sharp.explorer.source import Source
from sharp.explorer.timeline import Indices
from sharp.files.table import distinct_names

_STEERED = ("n_neighbors", "shape_strength", "shape", "shape_params", "regularizer_weights")
_OF_THE_LABELS = ("class_blend", "membership", "noise_label", "weights")
"""The options that were meant for one column of labels, or for the features beside it."""


@dataclass(frozen=True, eq=False)
class Setup:
    """
    Attributes:
        classes: All that have been drawn or are labels. One keeps its number, and so its colour,
            while it is away.
        names: The user's own for some of them.
        era: It changes with anything but time that moves rows, so that places from different eras
            don't make one trail.
    """

    source: Source
    options: Mapping[str, Any]
    classes: list[Any]
    time: int = 0
    era: int = 0
    names: Mapping[Any, str] = field(default_factory=dict)
    order: Arrange = field(default_factory=Arrange)

    @cached_property
    def rows(self) -> Indices:
        """Those of the present time."""
        return self.source.timeline.rows_at(self.time)

    @property
    def items(self) -> Indices:
        return self.source.timeline.items[self.rows]

    @property
    def noise(self) -> int | None:
        label = self.options.get("noise_label") if self.source.label else NOISE
        return self.classes.index(label) if label in self.classes else None

    def with_classes(self, drawn: list[Any]) -> Self:
        new = [label for label in drawn if label not in self.classes]
        return replace(self, classes=self.classes + new) if new else self

    def with_label(self, column: str | None, context: Mapping[str, Any]) -> Self:
        """For another column of labels, with the shape and the weights of this `context`."""
        if self.source.reopen is None or column not in [None, *self.source.label_choices]:
            raise ValueError(f"The column {column!r} can't be the labels.")
        source = self.source.reopen(column)
        options = {**self.options, **{name: context[name] for name in _STEERED}}
        dropped = _OF_THE_LABELS + ("shape",) * isinstance(context["shape"], Mapping)
        options = {name: each for name, each in options.items() if name not in dropped}
        weights = dict(zip(self.source.features.names, context["weights"], strict=True))
        options["feature_weights"] = [weights.get(name, 1) for name in source.features.names]
        return type(self)(source, options, list(source.classes), self.time)

    def with_class(
        self, name: str, chosen: NDArray[np.bool_], clusters: Indices, shown: list[str]
    ) -> Self:
        """With the `chosen` items labelled as a new class, and every row drawn by its label.

        Without labels so far, the `clusters` on view become those, under their `shown` names.
        """
        source, timeline = self.source, self.source.timeline
        if source.label is not None:
            title, codes, names = source.label.name, source.label.values, self.names
        else:
            title = distinct_names([*source.cells, *source.features.names, "class"])[-1]
            codes = timeline.by_item(self.rows, clusters, NONE)[timeline.items]
            names = dict(zip(self.classes, shown, strict=True))
        label: Any = distinct_names([*map(str, self.classes), name])[-1]
        if all(isinstance(each, int | float) for each in self.classes):  # labels keep one type
            label = max(self.classes) + 1
        classes, options = [*self.classes, label], {**self.options, "membership": "given"}
        if self.noise is not None:
            options["noise_label"] = self.classes[self.noise]
        codes = np.where(chosen[timeline.items], len(self.classes), codes)
        # No command reads these labels from the file.
        source = replace(source.labelled(title, codes, classes), flags=())
        names = {**names, label: name}
        return replace(self, source=source, options=options, classes=classes, names=names)
