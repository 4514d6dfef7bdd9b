"""A mixed table in two parts: the levels of its categories, and its other features."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sharp.data.encoding import Encoding
from sharp.data.features import Preparation
from sharp.data.rows import Rows, densified
from sharp.randomness import draw_seed

BLUR = 0.1
"""Of the range of a column's middle 90%. A narrower gap is slight beside a change of level. With
more, real groups would run together."""

Array = NDArray[np.float64]


class Levels(NamedTuple):
    """Which levels each row has. A missing cell has none.

    Attributes:
        cells: An indicator for each level, column after column.
        widths: Each column's number of levels.
        column_weights: How much each column counts, where a usual one counts 1.
    """

    cells: sparse.csr_array
    widths: NDArray[np.int64]
    column_weights: Array

    @property
    def weights(self) -> Array:
        return self.column_weights.repeat(self.widths)

    def of_rows(self, rows: NDArray[np.int64]) -> Self:
        return self._replace(cells=self.cells[rows])

    def totals(self, counts: Array) -> Array:
        """For each column, the sum of its levels' counts."""
        return np.add.reduceat(counts, self.widths.cumsum() - self.widths, axis=-1)

    def shares(self, counts: Array) -> Array:
        """Each level's share of its column."""
        return counts / self.totals(counts).repeat(self.widths, axis=-1)


class MixedTable(NamedTuple):
    """Rows from an `encoding`, and the user's weight for each of its columns."""

    rows: Rows
    encoding: Encoding
    preparation: Preparation
    weights: list[float] | None = None

    def split(self) -> tuple[Levels, NDArray[np.intp]]:
        """The levels, and the places of the other features. A number with two values is a flag."""
        encoding = self.encoding
        weights = np.ones(len(encoding.names)) if self.weights is None else np.array(self.weights)
        used = np.unique(encoding.sources[weights[encoding.sources] > 0])
        blocks = {
            place: sparse.csr_array(self.rows[:, encoding.span(place)] == 1)
            for place in np.intersect1d(used, list(encoding.categories)).tolist()
        }
        for place in np.intersect1d(used, encoding.sources[encoding.is_number]).tolist():
            column = densified(self.rows[:, encoding.span(place)])
            if len(values := np.unique(column)) <= 2:
                blocks[place] = sparse.csr_array(column == values)
        none = sparse.csr_array((self.rows.shape[0], 0))
        levels = Levels(
            sparse.hstack([none, *blocks.values()], "csr", np.float64),
            np.array([block.shape[1] for block in blocks.values()], np.int64),
            weights[list(blocks)] / np.median(weights[used]),
        )
        return levels, np.flatnonzero(np.isin(encoding.sources, np.setdiff1d(used, list(blocks))))

    def blurred(self) -> Rows:
        """The scaled rows, with each number moved at random within its column's step and `BLUR`.

        Otherwise there would be a gap between any two months, counts or prices.
        """
        random, numeric = np.random.default_rng(draw_seed()), self.encoding.is_number
        placing = sparse.eye_array(len(numeric), format="csr")[numeric]

        def moved(rows: Rows, width: Callable[[Array], float]) -> Rows:
            numbers = densified(rows[:, np.flatnonzero(numeric)])
            moves = random.uniform(-0.5, 0.5, numbers.shape) * [width(it) for it in numbers.T]
            return rows + (sparse.csr_array(moves) if sparse.issparse(rows) else moves) @ placing

        scaled = self.preparation.scaled(moved(self.rows, _usual_step))
        return moved(scaled, lambda column: BLUR * np.ptp(np.quantile(column, [0.05, 0.95])))


def _usual_step(column: Array) -> float:
    steps = np.diff(np.unique(column))
    return float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 0.0
