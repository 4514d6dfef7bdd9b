"""Which item each row describes, and at which time."""

import warnings
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from sharp.errors import listing, unknown

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Timeline:
    """`items` and `times` have a number for each row. Data without time has just one time.

    `names` are those of the times, and `title` that of their column.
    """

    items: Indices
    times: Indices
    names: list[str]
    title: str | None = None

    @classmethod
    def still(cls, n_rows: int) -> Self:
        return cls(np.arange(n_rows), np.zeros(n_rows, np.intp), [""])

    @classmethod
    def of(cls, ids: pd.Series, times: pd.Series, decimal: str | None = ".") -> Self:
        """Both are named, for the sake of messages."""
        for column in (ids, times):
            if len(blank := np.flatnonzero(column.isna())):
                raise ValueError(f"{column.name!r} is missing in row {listing(blank.tolist(), 5)}.")
        items = pd.factorize(ids)[0]
        codes, names = _in_order(times, items, decimal)
        if len(twice := np.flatnonzero(pd.Index(items * len(names) + codes).duplicated())):
            raise ValueError(
                f"{ids.name!r} has {str(ids.iloc[twice[0]])!r} more than once at "
                f"{names[codes[twice[0]]]!r}. Each item can have one row at each time."
            )
        if np.bincount(codes).max() < 2:
            raise ValueError(
                f"No two rows share a value of {times.name!r}, so there is nothing to lay out at "
                "any one time. Round the times, to days or years for example."
            )
        return cls(items, codes, names, str(times.name))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def n_items(self) -> int:
        return int(self.items.max()) + 1

    def rows_at(self, time: int) -> Indices:
        return np.flatnonzero(self.times == time)

    def time_of(self, value: Any) -> int:
        """The number of the time that is given by its name, or by the value that it had."""
        if self.title is None:
            raise ValueError("There is no timeline. Give explore both ids and times.")
        if (name := str(value).removesuffix(".0")) in self.names:
            return self.names.index(name)
        if isinstance(value, date | np.datetime64):
            dates = pd.to_datetime(self.names, errors="coerce", format="ISO8601", utc=True)
            for time in np.flatnonzero(dates == pd.to_datetime(value, utc=True)):
                return int(time)
        raise ValueError(unknown("time", name, self.names))

    def by_item(self, rows: Indices, values: NDArray[Any], absent: Any) -> NDArray[Any]:
        """The values of these rows, at their items' numbers."""
        spread = np.full((self.n_items, *values.shape[1:]), absent, values.dtype)
        spread[self.items[rows]] = values
        return spread


def _in_order(times: pd.Series, items: Indices, decimal: str | None) -> tuple[Indices, list[str]]:
    """Each row's place among the different times, and their names."""
    codes, values = pd.factorize(times)
    keys = _keys(pd.Series(values, name=times.name), decimal)
    if keys is None:
        if (pd.Series(codes).groupby(items).diff() < 0).any():
            raise ValueError(
                f"The order of {times.name!r} isn't clear: {listing(values.tolist(), 5)} are "
                "neither numbers nor dates, and the rows aren't in order. Sort the rows by time."
            )
        keys = np.arange(len(values))
    _, first, ranks = np.unique(keys, return_index=True, return_inverse=True)
    return ranks[codes], [name.removesuffix(".0") for name in values[first].astype(str)]


def _keys(values: pd.Series, decimal: str | None) -> Any:
    """What to sort the different times by, if they show it."""
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
        return values.cat.codes.to_numpy()
    values = pd.Series(values.tolist(), name=values.name)
    if pd.api.types.infer_dtype(values) not in ("string", "mixed", "mixed-integer"):
        return values.rank().to_numpy()
    text = values.astype(str).str.strip()
    numbers = pd.to_numeric(text.str.replace(decimal or ".", "."), errors="coerce")
    if numbers.notna().all():
        return numbers.to_numpy()
    if (dates := _dates(text)) is not None:
        return dates
    # Such as "week 9" and "week 10".
    parts = text.str.extract(r"^(\D*)([0-9]+)(\D*)$")
    if parts[1].notna().all() and parts[0].nunique() == parts[2].nunique() == 1:
        return parts[1].astype(float).to_numpy()
    return None


def _dates(text: pd.Series) -> Any:
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(text.iloc[0], dayfirst=day) for day in (False, True)]
    orders = []
    for style in ["ISO8601", *filter(None, guesses), "%b %Y", "%B %Y", "%b-%y"]:
        dates = pd.to_datetime(text, format=style, errors="coerce", utc=True)
        if dates.notna().all():
            orders.append(dates.rank().to_numpy())
            if style == "ISO8601":
                break
    if any((order != orders[0]).any() for order in orders):
        raise ValueError(
            f"The dates in {text.name!r}, such as {text.iloc[0]!r}, could have the day or the "
            "month first. Write them as YYYY-MM-DD."
        )
    return orders[0] if orders else None
