"""The data that is being explored. It never changes, so any thread may read it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sharp.data.cells import as_text
from sharp.data.encoding import Encoding
from sharp.data.images import image_shape_for
from sharp.data.kinds import as_frame
from sharp.data.labels import FEW_CLASSES, MAX_CLASSES, encoded_labels
from sharp.data.rows import checked_rows
from sharp.estimator import ShaRP
from sharp.explorer.columns import NONE, Column, shortened
from sharp.explorer.features import SAMPLED_ROWS, Features
from sharp.explorer.pixels import guessed_image, pixel_range
from sharp.explorer.timeline import Indices, Timeline

MAX_ROWS = 1_000_000
MAX_ROWS_AT_ONCE = 250_000
NUMBERED_CLASS_ROWS = 50
"""Many different numbers are offered as labels only if each has this many rows on average."""


@dataclass(frozen=True, eq=False)
class Source:
    """
    Attributes:
        title: What the live page is called. `stem` begins the names of its exports.
        X, y, options: The arguments of `LiveProjection`, for the rows of all times.
        label: `y` as indices into `classes`.
        cells: Columns as the user wrote them, to show for a row. Those named in `carried` go into
            a table of coordinates.
        key: The one of `cells` that names a row.
        colours: By column and level, those that the data comes with.
        recipe: For a file, how its columns became the features. `flags` are a command that does
            that again.
        reopen: Gives the same rows with another column as their labels, or with none.
    """

    title: str
    X: Any
    features: Features
    timeline: Timeline
    image_shape: tuple[int, ...] | None
    y: pd.Series | None = None
    label: Column | None = None
    classes: Sequence[Any] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    stem: str = "projection"
    genes: Features | None = None
    cells: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)
    carried: Sequence[str] = ()
    key: str | None = None
    decimal: str | None = "."
    missing: Sequence[str] = ()
    colours: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    notes: Sequence[str] = ()
    recipe: dict[str, Any] | None = None
    flags: Sequence[str] = ()
    reopen: Callable[[str | None], Source] | None = None

    @classmethod
    def of(
        cls,
        title: str,
        X: Any,
        y: Any = None,
        *,
        features: Features | None = None,
        timeline: Timeline | None = None,
        image_shape: Sequence[int] | None = None,
        **others: Any,
    ) -> Self:
        options = others.get("options", {})
        X = checked_rows(ShaRP(), X, reset=True) if (frame := as_frame(X)) is None else frame
        n_rows, width = X.shape
        timeline = timeline or Timeline.still(n_rows)
        _check_size(n_rows, int(np.bincount(timeline.times).max(initial=0)))
        features = features or _features(X, options)
        shape = None if features.texts else guessed_image(features.numbers, features.names)
        shape = image_shape_for(width, image_shape) if image_shape else shape
        source = cls(title, X, features, timeline, shape, **others)
        if (labels := encoded_labels(y, n_rows, options.get("unlabeled"))) is None:
            return source
        name, codes = str(getattr(y, "name", None) or "label"), labels.codes.numpy()
        if labels.ranks is None:
            return source.labelled(name, codes, labels.classes.tolist())
        order = labels.ranks.argsort().numpy()
        codes = np.append(order.argsort(), NONE)[codes]
        return source.labelled(name, codes, labels.classes[order].tolist(), ordered=True)

    def labelled(
        self, name: str, codes: Indices, classes: list[Any], ordered: bool = False
    ) -> Self:
        """The shapes of `ordered` classes stand in their order."""
        y = pd.Series(pd.Categorical.from_codes(codes, pd.Index(classes, dtype=object), ordered))
        return replace(self, y=y, label=Column.of_codes(name, codes, classes), classes=classes)

    @property
    def first_row(self) -> int:
        """A file's rows are counted from 1, as in every message about them; an array's from 0."""
        return int(self.recipe is not None)

    @property
    def is_unnamed(self) -> bool:
        """Whether the file gives its features no names, so that they were made up."""
        return self.recipe is not None and self.recipe["names"] is None

    def inputs(self, rows: Indices) -> tuple[Any, Any]:
        """X and y of these rows, as the model takes them."""
        X = self.X if len(rows) == self.X.shape[0] else getattr(self.X, "iloc", self.X)[rows]
        return X, None if self.y is None else self.y.iloc[rows]

    def column(self, name: str) -> Column:
        """One of `cells`."""
        return Column.of_cells(name, self.cells[name], self.decimal, self.missing)

    def cell(self, name: str, row: int) -> str:
        value = self.cells[name][row].as_py()
        if isinstance(value, float):  # without the noise of single precision
            return f"{value:.8g}" if abs(value) < 1e8 else f"{value:.15g}"
        return "" if value is None else shortened(value)

    def name(self, row: int) -> str:
        """What a row is called. A bare number would say nothing."""
        if self.key is None:
            return f"Row {row + self.first_row:,}"
        text = self.cell(self.key, row)
        return f"{self.key} {text}" if text.isdigit() else text

    @cached_property
    def others(self) -> list[str]:
        """The columns that are neither features nor the labels."""
        used = {*self.features.names, self.label and self.label.name}
        return [name for name in self.cells if name not in used]

    @cached_property
    def searched(self) -> list[str]:
        """The columns in which rows can be found: all but the numbers that are features."""
        texts = [self.features.names[place] for place in self.features.texts]
        return [name for name in dict.fromkeys([*self.carried, *texts]) if name in self.cells]

    @cached_property
    def label_choices(self) -> list[str]:
        """The columns that seem to hold classes."""
        if self.reopen is None:
            return []
        spoken_for, step = {self.key, self.timeline.title}, -(-self.X.shape[0] // SAMPLED_ROWS)
        return [
            name
            for name, column in self.cells.items()
            if name == (self.label and self.label.name)
            or (name not in spoken_for and _holds_classes(as_text(column[::step])))
        ]

    def picture(self, values: NDArray[Any]) -> NDArray[np.uint8] | None:
        """A row's pixels, if rows are images."""
        if self.image_shape is None:
            return None
        low, high = self._pixel_range
        shares = np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1)
        return (255 * shares).round().astype(np.uint8)

    @cached_property
    def _pixel_range(self) -> tuple[float, float]:
        return pixel_range(self.features.numbers)


def _features(X: Any, options: Mapping[str, Any]) -> Features:
    if not isinstance(X, pd.DataFrame):
        return Features([str(place) for place in range(X.shape[1])], X, {})
    text = [options["text"]] if options.get("text") is not None else []
    finds_codes = options.get("scale", "auto") in ("auto", "robust")
    return Features.of_frame(X, Encoding.fit(X, text, codes=finds_codes))


def _holds_classes(text: pa.ChunkedArray) -> bool:
    numeric = pc.mean(pc.match_substring_regex(text, r"^[-+\d.,eE ]+$")).as_py() or 0
    most = len(text) / (NUMBERED_CLASS_ROWS if numeric > 0.5 else 4)
    return bool(1 < pc.count_distinct(text).as_py() <= np.clip(most, FEW_CLASSES, MAX_CLASSES))


def _check_size(n_rows: int, at_once: int) -> None:
    for count, limit, when in (
        (at_once, MAX_ROWS_AT_ONCE, "at once"),
        (n_rows, MAX_ROWS, "in all"),
    ):
        if count > limit:
            raise ValueError(
                f"The explorer takes up to {limit:,} rows {when}, and these are {count:,}. Take a "
                "sample, or write a page for viewing with `sharp project --plot out.html`."
            )
