"""The picture at one step. The screen, the figure and the exported page are all drawn from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sharp.arranging import Order
from sharp.arranging.request import axis_values
from sharp.data.labels import chance
from sharp.explorer.columns import Column, shortened
from sharp.explorer.commands import Arrange, Pick, within
from sharp.explorer.setup import Setup
from sharp.explorer.source import Source
from sharp.explorer.timeline import Indices
from sharp.live import LiveProjection
from sharp.plotting.scene import Scene

SHAPED = 0.8
"""From this shape strength on, the rows are about where their outlines are."""


class Marks(NamedTuple):
    """`scene` has the fields of a `Scene` that need a model, and `drawn` has them for a page."""

    scene: dict[str, Any]
    drawn: dict[str, Any]
    notes: list[str]
    novelty: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class View:
    """Any thread may read it. Arrays have an entry for each of `rows`.

    Attributes:
        codes: Each row's cluster, as an index into the setup's classes, as in `outlines`.
        found_names: For clusters that were found, what sets each apart.
        accuracy: None without labels, and while `is_outdated` by a change.
        marks: Only a picture that has stopped has any, and only then are its rows in their order.
    """

    setup: Setup
    positions: NDArray[np.float64]
    codes: Indices
    confidence: NDArray[np.float64]
    movement: NDArray[np.float64]
    outlines: dict[int, NDArray[np.float64]]
    found_names: dict[Any, str]
    accuracy: float | None
    is_outdated: bool
    is_plain: bool
    at_rest: bool
    marks: Marks | None = None

    @classmethod
    def of(cls, setup: Setup, live: LiveProjection, names: dict[Any, str], plain: bool) -> Self:
        """With `plain`, of the layout before it is shaped."""
        drawn, index = live.drawn, pd.Index(setup.classes)
        shaped = not plain and live.context["shape_strength"] >= SHAPED
        return cls(
            setup,
            live.state if plain else live.positions,
            index.get_indexer(drawn.labels),
            drawn.confidence,
            live.movement,
            {index.get_loc(label): it for label, it in live.outlines.items()} if shaped else {},
            names,
            None if live.is_outdated else drawn.holdout_accuracy,
            live.is_outdated,
            plain,
            live.at_rest and not plain,
        )

    @property
    def source(self) -> Source:
        return self.setup.source

    @property
    def rows(self) -> Indices:
        return self.setup.rows

    @property
    def is_final(self) -> bool:
        """Whether the rows will stay where they are."""
        return self.at_rest and (self.marks is not None or not self.setup.order)

    @property
    def names(self) -> list[str]:
        """What each class is called. A found cluster's bare number would pass for a label."""
        setup, prefix = self.setup, "" if self.source.label else "cluster "
        names = {**self.found_names, **setup.names}
        return [shortened(names.get(label, f"{prefix}{label}")) for label in setup.classes]

    @cached_property
    def scene(self) -> Scene:
        shown = self.positions, self.codes, self.names, self.setup.noise, self.outlines
        return Scene(
            *shown, notes=self._caption(), **({} if self.marks is None else self.marks.scene)
        )

    def labels(self, codes: Indices) -> NDArray[Any]:
        """The user's own values or, once any class is renamed, text."""
        names, classes = self.setup.names, self.setup.classes
        values = [str(names.get(label, label)) for label in classes] if names else classes
        return pd.Series(values).reindex(codes).to_numpy()

    def column(self, pick: Pick) -> Column:
        """For the rows on view. Colours stand for the same values at every time."""
        source, name = self.source, pick.by
        match pick.by:
            case "confidence":
                return Column(name, self.confidence, span=(min(self.confidence.min(), 0.9), 1))
            case "movement":
                most = max(np.quantile(self.movement, 0.99), 0.01)
                return Column(name, self.movement, span=(0, most))
            case "cluster":
                return self._classes(name, self.codes)
            case "label":
                if source.label is None:
                    raise ValueError("There are no labels to go by.")
                return self._classes(source.label.name, source.label.values[self.rows])
        column = _fixed(source, pick.by, pick.index)
        return column.recoloured(source.colours.get(column.name, {})).taken(self.rows)

    def order(self, asked: Arrange) -> Order:
        axes = {role: self.column(pick).series() for role, pick in asked.axes.items()}
        return Order(**{role: axis_values(it, role) for role, it in axes.items()}, grid=asked.grid)

    def _caption(self) -> list[str]:
        given = self.setup.options.get("membership") == "given"
        held = "the given classes" if given else "predicted classes"
        notes = [f"Shapes hold {held if self.source.label else 'the clusters that were found'}."]
        if self.is_outdated:
            notes.append("They are being learned again.")
        elif self.accuracy is not None and (label := self.source.label) is not None:
            notes.append(
                f"{self.accuracy:.1%} of held-out rows are predicted right, where chance is "
                f"{chance(label.values[self.rows]):.1%}."
            )
        notes += [] if self.marks is None else self.marks.notes
        return notes + ["Shown before shaping."] * self.is_plain

    def _classes(self, title: str, codes: Indices) -> Column:
        setup, label = self.setup, self.source.label
        column = Column.of_codes(title, codes, setup.classes, setup.noise)
        own = self.source.colours.get(label.name, {}) if label else {}
        return replace(column.recoloured(own), classes=self.names)


def _fixed(source: Source, by: str, index: int) -> Column:
    if by == "column":
        return source.column(source.others[within(index, len(source.others), by)])
    if (features := source.genes if by == "gene" else source.features) is None:
        raise ValueError("There are no genes.")
    return features.column(within(index, len(features), by))
