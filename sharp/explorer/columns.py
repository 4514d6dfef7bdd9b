"""A value for each row, in the form that the page colours by and shows: numbers, or classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from sharp.data import cells
from sharp.files.roles import named_identifier
from sharp.files.table import distinct_names
from sharp.plotting.colours import FEW_VALUES, GREY, PALETTE, cycled, span

NONE = -1
MAX_TEXT = 200


@dataclass(frozen=True, eq=False)
class Column:
    """With `classes`, `values` are indices into them, or `NONE`. Otherwise they are numbers, or
    NaN, and the colours run over `span`. Each class has one of `colours`, wherever it is drawn.
    """

    name: str
    values: NDArray[Any]
    classes: list[str] | None = None
    span: tuple[float, float] = (0, 1)
    colours: list[str] | None = None

    @classmethod
    def of_numbers(cls, name: str, values: NDArray[Any]) -> Self:
        values = np.asarray(values, np.float64)
        return cls(name, values, span=span(values))

    @classmethod
    def of_codes(
        cls, name: str, codes: Any, classes: Sequence[Any], noise: int | None = None
    ) -> Self:
        hues = map(to_hex, cycled(PALETTE, len(classes)))
        colours = [GREY if code == noise else next(hues) for code in range(len(classes))]
        return cls(name, np.asarray(codes, np.int32), [*map(shortened, classes)], colours=colours)

    @classmethod
    def of_cells(
        cls,
        name: str,
        column: pa.ChunkedArray,
        decimal: str | None = ".",
        missing: Sequence[str] = (),
    ) -> Self:
        """Numbers, unless they are identifiers, or a few whole ones, which tend to be codes."""
        if pa.types.is_dictionary(column.type):
            return cls.of_text(name, column)
        try:
            numbers = (
                None if named_identifier(name, column) else cells.numbers(column, decimal, missing)
            )
        except cells.CellError:
            numbers = None
        if numbers is None:
            return cls.of_text(name, column)
        codes, distinct = pd.factorize(numbers, sort=True)
        if len(distinct) <= FEW_VALUES and np.isfinite(distinct).all() and not (distinct % 1).any():
            return cls.of_codes(name, codes, [int(each) for each in distinct])
        return cls.of_numbers(name, numbers)

    @classmethod
    def of_text(cls, name: str, column: pa.ChunkedArray) -> Self:
        """In the order of the file's own categories, or else in that of the alphabet."""
        if pa.types.is_dictionary(column.type):
            levels = column.to_pandas().cat.remove_unused_categories().cat
            return cls.of_codes(name, levels.codes, levels.categories)
        text = cells.without(cells.as_text(column), [""]).to_numpy()
        return cls.of_codes(name, *pd.factorize(text, sort=True))

    @property
    def absent(self) -> float:
        return np.nan if self.classes is None else NONE

    def taken(self, rows: NDArray[np.intp]) -> Self:
        return replace(self, values=self.values[rows])

    def recoloured(self, colours: Mapping[str, str]) -> Self:
        """With these colours for the classes that they name."""
        if self.classes is None or self.colours is None:
            return self
        pairs = zip(self.classes, self.colours, strict=True)
        return replace(self, colours=[to_hex(colours.get(name, own)) for name, own in pairs])

    def series(self) -> pd.Series:
        if self.classes is None:
            return pd.Series(self.values, name=self.name)
        return pd.Series(
            pd.Categorical.from_codes(self.values, distinct_names(self.classes)), name=self.name
        )

    def fields(self) -> dict[str, Any]:
        return dict(vars(self))


def shortened(value: Any) -> str:
    text = str(value)
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}…"


def inks() -> dict[str, Any]:
    """Those of the figure, for numbers and for rows that have no value."""
    ramp = colormaps["viridis"]
    return {"ramp": [to_hex(ramp(stop)) for stop in range(ramp.N)], "none": GREY}
