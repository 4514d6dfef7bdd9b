"""The model's input, or a file's genes, as named columns to show. A missing cell stays missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from sharp.data.encoding import Encoding
from sharp.data.rows import Rows
from sharp.describe.variables import Variable, Variables, variables_of
from sharp.explorer.columns import Column
from sharp.explorer.pixels import dense
from sharp.explorer.timeline import Indices

SAMPLED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Features:
    """`numbers` has a column for each name. It is NaN in those whose `texts` are given by place."""

    names: list[str]
    numbers: Rows
    texts: dict[int, pd.Series]
    are_genes: bool = False

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, encoding: Encoding) -> Self:
        numbers = encoding.numbers(frame)
        if encoding.is_mixed:
            numbers, known = np.full(frame.shape, np.nan), numbers
            numbers[:, encoding.sources[encoding.is_number]] = known
        texts = {place: _as_levels(frame.iloc[:, place]) for place in encoding.coders}
        return cls([str(name) for name in frame.columns], numbers, texts)

    @classmethod
    def of_genes(cls, values: Rows, names: Sequence[str]) -> Self:
        return cls(list(names), values, {}, are_genes=True)

    def __len__(self) -> int:
        return len(self.names)

    def column(self, index: int) -> Column:
        if (text := self.texts.get(index)) is not None:
            return Column.of_codes(self.names[index], text.cat.codes, text.cat.categories)
        return Column.of_numbers(self.names[index], dense(self.numbers[:, [index]])[:, 0])

    def typical(self, rows: Indices, shares: NDArray[np.float64]) -> tuple[Any, dict[int, str]]:
        """The weighted mean of these rows' numbers, and their commonest texts by place."""
        numbers = np.ma.masked_invalid(dense(self.numbers[rows]))
        texts = {}
        for place, column in self.texts.items():
            votes = pd.Series(shares).groupby(column.iloc[rows].to_numpy()).sum()
            texts[place] = str(votes.idxmax()) if len(votes) else ""
        return np.ma.filled(np.ma.average(numbers, 0, shares), np.nan), texts

    @cached_property
    def usual(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each column's mean and standard deviation."""
        sample = self.numbers[:: -(-self.numbers.shape[0] // SAMPLED_ROWS)]
        with np.errstate(invalid="ignore"):
            scaler = StandardScaler(with_mean=False).fit(sample)
        return scaler.mean_, scaler.scale_

    @cached_property
    def variables(self) -> Variables:
        """What may set some rows apart: each number, level, word or gene."""
        if not self.texts:
            kind: Any = "gene" if self.are_genes else "number"
            return Variables([self.numbers], [Variable(name, kind) for name in self.names])
        columns = dict(enumerate(self.numbers.T)) | self.texts
        return variables_of(pd.DataFrame(columns), len(self.numbers), self.names)


def _as_levels(column: pd.Series) -> pd.Series:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype("string").str.strip().replace("", None).astype("category")
    return column.reset_index(drop=True)
