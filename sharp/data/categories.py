"""A column of categories as numbers: one indicator for each level."""

import unicodedata
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MAX_LEVELS = 100
"""More would tell rare levels apart too, at eight bytes a row each."""
OTHER, BLANK = "(other)", "(blank)"
MISSING, UNSEEN = -1, -2
UNSEEN_DISTANCE = 2.0
"""How far an unseen level lies from the known ones, which are √2 from each other."""
SHORT_ANSWERS = frozenset({"no", "ok", "y", "n", "m", "f"})
"""People type these in either case. In other levels this short, case may be the meaning."""


@dataclass(frozen=True)
class Categories:
    """`levels` run from the commonest. If `pooled`, the last is `OTHER`, for all the rare ones.

    A missing cell gets the levels' `shares`, and so favours none. An unseen level gets them too,
    less a constant. Known rows all sum to 1, so that moves it straight away from all of them.
    A column with one value and blanks is a tick box, and has None as its second level.
    """

    kind = "categories"
    levels: list[Any]
    shares: NDArray[np.float64]
    pooled: bool = False

    @classmethod
    def fit(cls, column: pd.Series) -> Self:
        counts = column.value_counts(sort=False)
        table = pd.DataFrame({"level": counts.index.astype(object), "count": counts.to_numpy()})
        table["key"] = [_key(level) for level in table["level"]]
        # Sorted by name too, so that the order of the rows doesn't matter.
        table = table[(table["key"] != "") & (table["count"] > 0)]
        table = table.sort_values(["count", "key"], ascending=[False, True])
        merged = table.groupby("key").agg({"level": "first", "count": "sum"})
        merged = merged.sort_values("count", ascending=False, kind="stable")
        levels = [_plain(level) for level in merged["level"].tolist()]
        shares = (merged["count"] / merged["count"].sum()).to_numpy()
        if len(levels) == 1 and (ticked := merged["count"].sum() / len(column)) < 1:
            return cls([*levels, None], np.array([ticked, 1 - ticked]))
        if len(levels) <= MAX_LEVELS:
            return cls(levels, shares)
        kept = np.append(shares[:MAX_LEVELS], shares[MAX_LEVELS:].sum())
        return cls([*levels[:MAX_LEVELS], OTHER], kept, pooled=True)

    @property
    def labels(self) -> list[Any]:
        return [BLANK if level is None else level for level in self.levels]

    @property
    def spellings(self) -> list[str]:
        """The user's levels as text."""
        own = self.levels[: len(self.levels) - self.pooled]
        return [str(level) for level in own if level is not None]

    @property
    def unseen(self) -> int:
        """The code of a level that isn't among these."""
        return len(self.levels) - 1 if self.pooled else UNSEEN

    def codes(self, column: pd.Series) -> NDArray[np.intp]:
        """Each cell's place among the levels, or `MISSING` or `UNSEEN`."""
        exact = {"": MISSING} | {_key(level): place for place, level in enumerate(self.levels)}
        loose = {_loose_key(key): place for key, place in reversed(exact.items())}
        places, distinct = pd.factorize(column)
        found = [
            exact.get(key, loose.get(_loose_key(key), self.unseen)) for key in map(_key, distinct)
        ]
        return np.array([*found, exact[""]])[places]

    @property
    def vectors(self) -> NDArray[np.float64]:
        """The features of each code."""
        unseen = self.shares - UNSEEN_DISTANCE / np.sqrt(len(self.levels))
        return np.vstack([np.eye(len(self.levels)), unseen, self.shares])

    def encode(self, column: pd.Series) -> NDArray[np.float64]:
        return self.vectors[self.codes(column)]

    def decode(self, values: NDArray[np.floating]) -> Any:
        levels = pd.Series(self.levels, dtype=object).to_numpy()
        # The pool is no level of the user's, so the likeliest real one stands in for it.
        found = values[:, : len(levels) - self.pooled].argmax(1)
        return pd.Series(levels[found]).infer_objects()


def _plain(level: Any) -> Any:
    """As a model file can hold it."""
    kept = isinstance(level, int | float | bytes | date | np.number | np.bool_ | pd.Interval)
    return level if kept else str(level).strip()


def _key(level: Any) -> str:
    """The same for a level however a file stores it. Case counts in short codes, such as `Aa`."""
    if level is None:
        return ""
    whole = isinstance(level, float | np.floating) and float(level).is_integer()
    text = unicodedata.normalize("NFKC", str(int(level) if whole else level))
    text = " ".join(text.rstrip("\0").split())
    folded = text.casefold().removesuffix(".")
    return folded if len(text) > 2 or folded in SHORT_ANSWERS else text


def _loose_key(key: str) -> str:
    return {"true": "1", "false": "0"}.get(key, key.casefold())
