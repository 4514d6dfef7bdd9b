"""The fitted map from a data frame to rows of finite numbers, and back.

The rows are in the user's own units, with a 0 or 1 for each level. `scaling.py` puts them on one
scale. Nothing here imports torch, since the command line uses it while it reads a file.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from sharp.data import cells
from sharp.data.categories import UNSEEN, Categories
from sharp.data.documents import Sentences, Words
from sharp.data.gaps import code_notes, find_codes, medians
from sharp.data.kinds import kind_of, numbers_of, written
from sharp.errors import listing, unknown


@dataclass(frozen=True)
class Unused:
    """A column that can't tell which rows are alike."""

    kind = "unused"
    reason: str

    @property
    def labels(self) -> list[Any]:
        return []

    def encode(self, column: pd.Series) -> NDArray[np.float64]:
        return np.empty((len(column), 0))

    def decode(self, values: NDArray[np.floating]) -> list[None]:
        return [None] * len(values)


Coder = Categories | Words | Sentences | Unused


@dataclass(frozen=True)
class Encoding:
    """Each column gives features, in order: one for a number, and one for each level or word.

    Attributes:
        names: The frame's columns.
        coders: By their places, the columns that aren't numbers.
        fill, whole: For each of the others, its median, and whether its numbers were all whole.
        codes: By place among those, the numbers that stand for a missing one.
        units: By place in the frame, the unit that a column's numbers were written with.
    """

    names: list[Any]
    coders: dict[int, Coder]
    fill: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    whole: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    codes: dict[int, list[float]] = field(default_factory=dict)
    units: dict[int, str] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        text: Collection[Any] = (),
        text_model: str | None = None,
        codes: bool = True,
    ) -> Self:
        """`text` names columns of documents. `codes` says whether to look for such as −999."""
        names = frame.columns.tolist()
        for name in set(text) - set(names):
            raise ValueError(unknown("text column", name, names))
        coders, units = {}, {}
        for place, dtype in enumerate(frame.dtypes):
            if dtype.kind in "iuf" and names[place] not in text:
                continue
            column = frame.iloc[:, place]
            if (kind := "documents" if names[place] in text else kind_of(column)) != "numbers":
                coders[place] = _coder(column, kind, text_model)
            elif unit := cells.unit_of(written(column)):
                units[place] = unit
        found = cls(names, coders, units=units)
        if not found.width:
            raise ValueError(f"X has no column to compare rows by. {' '.join(found.notes())}")
        if codes:
            found = replace(found, codes=find_codes(found.numbers(frame)))
        numbers = found.numbers(frame)
        whole = ~(numbers[:100] > np.floor(numbers[:100])).any(axis=0)
        whole[whole] = ~((rest := numbers[:, whole]) > np.floor(rest)).any(axis=0)
        return replace(found, fill=medians(numbers), whole=whole)

    @property
    def is_mixed(self) -> bool:
        """Whether any column isn't numbers. If none is, each column is one feature."""
        return bool(self.coders)

    @property
    def is_documents(self) -> bool:
        """Whether one column of documents is all that is used."""
        used = [coder.kind for coder in self.coders.values() if coder.labels]
        return used == ["documents"] and not self.is_number.any()

    @cached_property
    def sources(self) -> NDArray[np.intp]:
        """For each feature, the place of the column that it comes from."""
        widths = np.ones(len(self.names), np.intp)
        widths[list(self.coders)] = [len(coder.labels) for coder in self.coders.values()]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def width(self) -> int:
        return len(self.sources)

    @cached_property
    def is_number(self) -> NDArray[np.bool_]:
        """For each feature, whether it is a column of numbers."""
        return ~np.isin(self.sources, list(self.coders))

    @cached_property
    def features(self) -> list[tuple[Any, Any]]:
        """Each feature's column, and its level, word or dimension; None for a number."""
        return [
            (name, label)
            for place, name in enumerate(self.names)
            for label in (self.coders[place].labels if place in self.coders else [None])
        ]

    @property
    def feature_names(self) -> list[str]:
        """Such as `tenure` and `Contract: Two year`."""
        return [f"{name}" if it is None else f"{name}: {it}" for name, it in self.features]

    @property
    def numeric_names(self) -> list[Any]:
        return [name for place, name in enumerate(self.names) if place not in self.coders]

    @property
    def categories(self) -> dict[int, Categories]:
        return {place: it for place, it in self.coders.items() if isinstance(it, Categories)}

    def span(self, place: int) -> slice:
        """The features of the column at this place."""
        return slice(*self.sources.searchsorted([place, place + 1]).tolist())

    def numbers(self, frame: pd.DataFrame) -> NDArray[np.floating]:
        """The columns of numbers, with NaN for missing ones. It may be a view of the frame."""
        places = self.sources[self.is_number]
        own = frame.iloc[:, places] if self.coders else frame
        kinds = set(own.dtypes)
        if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds):
            values = own.to_numpy(np.float32 if kinds == {np.dtype("f4")} else np.float64)
        else:
            values = np.array([numbers_of(frame.iloc[:, p], self.units.get(p)) for p in places]).T
        values = values.copy() if self.codes else values
        for column, codes in self.codes.items():
            coded = np.isin(values[:, column].astype(np.float32), np.array(codes, np.float32))
            values[coded, column] = np.nan
        return values

    def encode(self, frame: pd.DataFrame) -> Any:
        """An array or, with TF-IDF, a sparse matrix."""
        numbers = self.numbers(frame)
        if numbers.size and np.isnan(numbers.max()):
            numbers = np.where(np.isnan(numbers), self.fill.astype(numbers.dtype), numbers)
        if not self.is_mixed:
            return numbers
        blocks, taken = [], 0
        for coded, run in groupby(range(len(self.names)), self.coders.__contains__):
            if coded:
                blocks += [self.coders[place].encode(frame.iloc[:, place]) for place in run]
            else:
                blocks.append(numbers[:, taken : (taken := taken + len(list(run)))])
        if any(map(sparse.issparse, blocks)):
            return sparse.hstack([sparse.csr_array(block) for block in blocks], "csr", np.float64)
        return np.hstack(blocks, dtype=np.float64)

    def decode(self, rows: NDArray[np.floating]) -> Any:
        """Typical rows in the user's terms: a frame if it `is_mixed`, and otherwise an array."""
        numbers = rows[:, self.is_number]
        numbers[:, self.whole] = numbers[:, self.whole].round() + 0.0  # which turns −0 into 0
        if not self.is_mixed:
            return numbers
        exact = self.whole & (np.abs(numbers).max(axis=0, initial=0) < 2**53)
        own = zip(self.sources[self.is_number], numbers.T, exact, strict=True)
        columns = {place: it.astype(np.int64) if whole else it for place, it, whole in own}
        columns |= {
            place: it.decode(rows[:, self.span(place)]) for place, it in self.coders.items()
        }
        return pd.DataFrame(dict(sorted(columns.items()))).set_axis(self.names, axis=1)

    def unseen(self, frame: pd.DataFrame) -> dict[Any, list[Any]]:
        """By column, the levels in the frame that weren't there at fit."""
        found = {}
        for place, coder in self.categories.items():
            column = frame.iloc[:, place]
            if levels := column[coder.codes(column) == UNSEEN].unique().tolist():
                found[self.names[place]] = levels
        return found

    def notes(self) -> list[str]:
        """What was decided that the user might not expect."""
        unused = defaultdict(list)
        for place, coder in self.coders.items():
            if isinstance(coder, Unused):
                unused[coder.reason].append(self.names[place])
        notes = [f"Left out {listing(names, 6)} ({why})." for why, names in unused.items()]
        return notes + code_notes(self.codes, self.numeric_names)


def _coder(column: pd.Series, kind: str, text_model: str | None) -> Coder:
    if kind == "documents":
        return Words.fit(column) if text_model is None else Sentences.fit(text_model)
    if kind != "categories":
        return Unused(kind)
    return found if (found := Categories.fit(column)).levels else Unused("empty")
