"""The context u: the data, and every parameter that the layout and its picture depend on."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sharp.data.rows import column_weights
from sharp.errors import ShapeError, listing, unknown
from sharp.estimator import ShaRP
from sharp.live.frames import Frame
from sharp.live.memory import Memory
from sharp.live.pins import Pin
from sharp.methods.nodes import Nodes
from sharp.methods.task import Task
from sharp.neighbors.graph import graph_width
from sharp.settings import Settings, plain_weights
from sharp.shapes.parameters import ParameterSpace
from sharp.shapes.selection import ShapeChoice

MAX_EDGES = 2**24
SHAPE_OPTIONS = ("shape", "shape_params", "regularizer_weights")


@dataclass(frozen=True, eq=False)
class Context:
    """`model` is never fitted: it holds the options, and the columns that X must keep.

    Scaling and PCA are learned from `reference`, a frame that follows the data only once much of
    it has changed. So a few changed rows don't disturb the others.
    """

    model: ShaRP
    frame: Frame
    reference: Frame
    seed: int
    choice: ShapeChoice
    pins: tuple[Pin, ...] = ()
    memory: Memory = field(default_factory=Memory)

    @classmethod
    def first(cls, model: ShaRP, frame: Frame, seed: int) -> Self:
        return cls(model, frame, frame, seed, _choice(model))

    @cached_property
    def settings(self) -> Settings:
        return _settings(self.model)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        width = self.model.n_features_in_
        given = column_weights(self.settings.feature_weights, self.model._column_names, width)
        return np.ones(width) if given is None else np.array(given, dtype=np.float64)

    @cached_property
    def task(self) -> Task:
        frame, settings = self.frame, self.settings
        n_rows = min(len(frame.ids), settings.max_rows)
        if n_rows * min(graph_width(settings.n_neighbors), n_rows) > MAX_EDGES:
            raise ValueError(
                f"{n_rows} rows with n_neighbors={settings.n_neighbors} make over {MAX_EDGES:,} "
                "edges, which is too many to steer. Lower n_neighbors or max_rows."
            )
        task = Task(frame.rows, frame.ids, frame.labels, self.choice, settings, self.seed)
        return replace(task, weights=self.weights.tolist(), encoding=self.model._encoding)

    @property
    def blend(self) -> float:
        return self.task.blend

    def nodes(self) -> Nodes:
        """With the scaling and PCA learned afresh."""
        if self.reference is self.frame:
            return Nodes(self.task)
        return Nodes(self.task, Nodes(replace(self, frame=self.reference).task).preparation)

    @cached_property
    def columns(self) -> list[str]:
        width = self.frame.rows.shape[1]
        return self.model._column_names or [str(index) for index in range(width)]

    def spaces(self, classes: list[Any]) -> list[ParameterSpace]:
        """Each class's shape. A class that `shape` names may have left the data."""
        named = self.model.shape if isinstance(self.model.shape, Mapping) else {}
        spelled = {str(label) for label in classes}
        gone = [key for key in named if str(key) not in spelled and key not in classes]
        return self.choice.assign([*classes, *gone])[: len(classes)]

    def column(self, feature: int | str) -> int:
        """The number of the column with this name or, failing that, this number."""
        if str(feature) in self.columns:
            return self.columns.index(str(feature))
        if isinstance(feature, int | np.integer) and 0 <= feature < len(self.columns):
            return int(feature)
        raise ValueError(unknown("feature", feature, self.columns))

    def with_options(self, **options: Any) -> Self:
        """A mapping of weights changes the columns that it names, and leaves the others."""
        if "feature_weights" in options:
            options["feature_weights"] = self._checked_weights(options["feature_weights"])
        if "shape" in options:
            options = dict.fromkeys(SHAPE_OPTIONS) | options
        model = copy.copy(self.model).set_params(**options)
        choice = _choice(model) if options.keys() & SHAPE_OPTIONS else self.choice
        return replace(self, model=model, choice=choice)

    def _checked_weights(self, given: Any) -> list[float]:
        if isinstance(given := plain_weights(given), Mapping):
            named, given = given, self.weights.tolist()
            for name, weight in named.items():
                by_number = name not in self.columns and name.isdecimal()
                given[self.column(int(name) if by_number else name)] = weight
        weights = np.array(given, dtype=np.float64)
        if weights.shape != (width := len(self.columns),):
            raise ValueError(f"weights has the shape {weights.shape}, but X has {width} columns.")
        for faulty, rule in (
            (~np.isfinite(weights), "be finite"),
            (weights < 0, "not be negative"),
        ):
            if names := [self.columns[index] for index in np.flatnonzero(faulty)]:
                raise ValueError(f"The weight of feature {listing(names)} must {rule}.")
        if not weights.any():
            raise ValueError("The weights can't be all zero, or nothing would tell the rows apart.")
        return weights.tolist()


def _settings(model: ShaRP) -> Settings:
    return Settings.of(model.get_params(deep=False) | {"verbose": False, "device": "cpu"})


def _choice(model: ShaRP) -> ShapeChoice:
    settings = _settings(model)
    choice = model._shape_choice(settings)
    if choice.layout_dims != settings.n_components:
        raise ShapeError("Shapes on a sphere can't be steered. Use ShaRP to fit them.")
    return choice
