"""A value for each row, in the form that the page colours by and shows: numbers, or classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from sharp.data import cells
from sharp.files.labels import as_text
from sharp.files.roles import named_identifier
from sharp.plotting.colours import FEW_VALUES, PALETTE

NONE = -1
MAX_TEXT = 200
RAMP_STOPS = 32


@dataclass(frozen=True, eq=False)
class Column:
    """With `classes`, `values` are indices into them, or `NONE`. Otherwise they are numbers, or
    NaN, and the colours run over `span`.
    """

    name: str
    values: NDArray[Any]
    classes: list[str] | None = None
    span: tuple[float, float] = (0, 1)

    @classmethod
    def of_numbers(cls, name: str, values: NDArray[Any]) -> Self:
        """A few extreme values would leave all the others in one colour, so they are clipped."""
        values = np.asarray(values, np.float64)
        finite = values[np.isfinite(values)]
        least, low, high, most = np.quantile(finite if len(finite) else [0], [0, 0.01, 0.99, 1])
        clipped = low < high and most - least > 1.5 * (high - low)
        return cls(name, values, span=(low, high) if clipped else (least, most))

    @classmethod
    def of_codes(cls, name: str, codes: NDArray[Any], classes: Sequence[Any]) -> Self:
        return cls(name, np.asarray(codes, np.int32), [shortened(each) for each in classes])

    @classmethod
    def of_cells(cls, name: str, column: pa.ChunkedArray, decimal: str | None = ".") -> Self:
        """Numbers, unless they are identifiers, or a few whole ones, which tend to be codes."""
        try:
            numbers = None if named_identifier(name, column) else cells.numbers(column, decimal)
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
        text = cells.without(as_text(column), [""]).to_numpy()
        return cls.of_codes(name, *pd.factorize(text, sort=True))

    @property
    def absent(self) -> float:
        return np.nan if self.classes is None else NONE

    def taken(self, rows: NDArray[np.intp]) -> Self:
        return replace(self, values=self.values[rows])

    def series(self) -> pd.Series:
        """As `sharp.plot` takes colours."""
        if self.classes is None:
            return pd.Series(self.values, name=self.name)
        names = np.array([*self.classes, None], dtype=object)
        return pd.Series(names[self.values], name=self.name, dtype="category")

    def fields(self) -> dict[str, Any]:
        return dict(vars(self))


def shortened(value: Any) -> str:
    text = str(value)
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}…"


def colours() -> dict[str, list[str]]:
    """Those of the figure, so that an export looks like the view."""
    ramp = colormaps["viridis"](np.linspace(0, 1, RAMP_STOPS))
    return {"palette": [to_hex(each) for each in PALETTE], "ramp": [to_hex(each) for each in ramp]}
