"""The data that is being explored. It never changes, so any thread may read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from sharp.data.images import image_shape_for
from sharp.data.labels import encoded_labels, label_column
from sharp.data.rows import Rows, checked_rows, untensored
from sharp.estimator import ShaRP
from sharp.explorer.columns import Column
from sharp.explorer.pixels import dense, guessed_image, pixel_range
from sharp.explorer.timeline import Indices, Timeline
from sharp.files import writing

MAX_ROWS = 1_000_000
MAX_ROWS_AT_ONCE = 250_000
SAMPLED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Source:
    """
    Attributes:
        rows: The checked features. `header` holds their names if the model is to know them, and
            `features` the names to show.
        cells: Columns as the user wrote them, to show for a row. Those named in `carried` go into
            a table of coordinates.
        key: The one of `cells` that names a row.
        recipe: For a file, how its columns became the features. `flags` are a command that does
            that again.
    """

    title: str
    rows: Rows
    header: list[Any] | None
    features: list[str]
    y: pd.Series | None
    label: Column | None
    classes: list[Any]
    timeline: Timeline
    image_shape: tuple[int, ...] | None
    cells: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)
    carried: Sequence[str] = ()
    key: str | None = None
    decimal: str | None = "."
    notes: Sequence[str] = ()
    recipe: dict[str, Any] | None = None
    flags: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        title: str,
        X: Any,
        y: Any = None,
        *,
        unlabeled: Any = None,
        features: Sequence[str] | None = None,
        timeline: Timeline | None = None,
        image_shape: Sequence[int] | None = None,
        **others: Any,
    ) -> Self:
        rows = checked_rows(ShaRP(), X, reset=True)
        n_rows, width = rows.shape
        timeline = timeline or Timeline.still(n_rows)
        _check_size(n_rows, int(np.bincount(timeline.times).max()))
        header = list(X.columns) if isinstance(X, pd.DataFrame) else None
        names = [str(name) for name in features or header or range(width)]
        column, label, classes = None, None, []
        if (labels := encoded_labels(y, n_rows, unlabeled)) is not None:
            column, classes = label_column(y, n_rows), labels.classes.tolist()
            name = getattr(y, "name", None)
            label = Column.of_codes(str(name or "label"), labels.codes.numpy(), classes)
        shape = image_shape_for(width, image_shape) if image_shape else guessed_image(rows, names)
        return cls(title, rows, header, names, column, label, classes, timeline, shape, **others)

    @classmethod
    def of_arrays(
        cls,
        X: Any,
        y: Any = None,
        ids: Any = None,
        times: Any = None,
        details: Any = None,
        title: str = "Projection",
        **settings: Any,
    ) -> Self:
        """From the arguments of `sharp.explore`."""
        X = untensored(X)
        if getattr(X, "ndim", 2) > 2:
            settings["image_shape"] = settings.get("image_shape") or X.shape[1:]
            X = X.reshape(len(X), -1)
        if times is not None and ids is None:
            raise ValueError("times needs ids, to tell which rows are the same item.")
        n_rows, index = np.shape(X)[0], getattr(X, "index", None)
        if ids is None and isinstance(index, pd.Index) and not index.equals(pd.RangeIndex(n_rows)):
            ids = pd.Series(index.to_flat_index(), name=index.name or "index")
        given = {"id": ids, "time": times, "label": y}
        own = {role: _named(role, each, n_rows) for role, each in given.items() if each is not None}
        table = pd.DataFrame(details)
        if details is not None and len(table) != n_rows:
            raise ValueError(f"details has {len(table)} rows, but X has {n_rows}.")
        columns = {str(name): values for name, values in table.items()}
        columns = {str(each.name): each for each in own.values()} | columns
        found = writing.joined(columns, {})
        return cls.of(
            title,
            X.copy() if hasattr(X, "copy") else X,
            own.get("label"),
            timeline=None if times is None else Timeline.of(own["id"], own["time"]),
            cells=dict(zip(found.column_names, found.columns, strict=True)),
            carried=found.column_names,
            key=None if ids is None else str(own["id"].name),
            **settings,
        )

    @property
    def first_row(self) -> int:
        """A file's rows are counted from 1, as in every message about them; an array's from 0."""
        return int(self.recipe is not None)

    def inputs(self, rows: Indices) -> tuple[Any, Any]:
        """X and y of these rows, as the model takes them."""
        X = self.rows if len(rows) == self.rows.shape[0] else self.rows[rows]
        if self.header is not None:
            X = pd.DataFrame(X, columns=self.header, copy=False)
        return X, None if self.y is None else self.y.iloc[rows]

    def feature(self, index: int) -> NDArray[np.float64]:
        return dense(self.rows[:, [index]])[:, 0]

    def row(self, index: int) -> NDArray[np.float64]:
        return dense(self.rows[[index]])[0]

    @cached_property
    def others(self) -> list[str]:
        """The columns that are neither features nor the labels."""
        used = {*self.features, self.label and self.label.name}
        return [name for name in self.cells if name not in used]

    @cached_property
    def usual(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each feature's mean and standard deviation."""
        sample = self.rows[:: -(-self.rows.shape[0] // SAMPLED_ROWS)]
        scaler = StandardScaler(with_mean=False).fit(sample)
        return scaler.mean_, scaler.scale_

    def picture(self, values: NDArray[Any]) -> NDArray[np.uint8] | None:
        """A row's pixels, if rows are images."""
        if self.image_shape is None:
            return None
        low, high = self._pixel_range
        return (255 * ((values - low) / (high - low or 1)).clip(0, 1)).round().astype(np.uint8)

    @cached_property
    def _pixel_range(self) -> tuple[float, float]:
        return pixel_range(self.rows)


def _named(role: str, values: Any, n_rows: int) -> pd.Series:
    if len(values := untensored(values)) != n_rows:
        raise ValueError(f"Expected one {role} for each of the {n_rows} rows, not {len(values)}.")
    categories = isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)
    column = pd.Series(pd.Categorical(values)) if categories else label_column(values, n_rows)
    name = values.name if isinstance(values, pd.Series | pd.Index) else None
    return column.rename(name or role).copy()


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
