"""How well a plot keeps the data's neighbours and distances."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import spearmanr
from torch import Tensor

from sharp.metrics.neighbours import NEIGHBOURS, checked_count, checked_points, plot_neighbours
from sharp.metrics.space import Metric, Ranking, Space
from sharp.metrics.subsets import Indices, blocks, by_row, sampled

MAX_PAIRS = 2 * 10**8
MIN_QUERIES = 500
SHEPARD_PAIRS = 10**6
REFERENCE_ROWS = 2000
RECALLED = 10
"""The neighbours that recall counts, as in most of the literature on t-SNE."""


class Comparison:
    """One pass over the distances from some rows, the `queries`, to all rows in both spaces."""

    def __init__(
        self,
        X: Any,
        Z: Any,
        metric: Metric,
        n_neighbors: int = NEIGHBOURS,
        recalled: int = RECALLED,
    ) -> None:
        self._points = checked_points(Z)
        self.data, self._plot = Space(X, metric), Space(self._points, name="Z")
        n_rows = self.n_rows = len(self.data)
        if len(self._plot) != n_rows:
            raise ValueError(f"X has {n_rows} rows, but Z has {len(self._plot)}.")
        self.count = checked_count(n_neighbors, (n_rows - 1) // 2)
        self._recalled = checked_count(recalled, n_rows - 1)
        self.queries = sampled(n_rows, max(MAX_PAIRS // n_rows, MIN_QUERIES))
        self.by_row = partial(by_row, rows=self.queries, n_rows=n_rows)
        self.exact = len(self.queries) == n_rows
        self._stride = max(int((n_rows - 1 - self.queries).sum()) // SHEPARD_PAIRS, 1)

        parts = [self._compare(block) for block in blocks(self.queries, n_rows)]
        trusted, continuous, recall, products, pairs = (
            torch.cat(each) for each in zip(*parts, strict=True)
        )
        self.trustworthiness, self.continuity = trusted.numpy(), continuous.numpy()
        self.recall = recall.numpy()
        self._products, self._pairs = products.numpy(), pairs.numpy()

    def shepard(self) -> float:
        """Distances that are all equal have no order to agree with."""
        varied = np.ptp(self._pairs, axis=0).all()
        return float(spearmanr(*self._pairs.T).statistic) if varied else 0.0

    def stress(self, scaled: bool) -> NDArray[np.float64]:
        """Each query's part of the stress, such that their mean is the whole."""
        high, both, low = self._products.T
        scale = self._plot.unit / self.data.unit
        if scaled:
            scale = both.sum() / (low.sum() or 1.0)
        return (high - 2 * scale * both + scale**2 * low).clip(min=0) / (high.mean() or 1.0)

    def trustworthiness_of_all(self) -> NDArray[np.float64]:
        """Past the queries, ranks are estimated among some reference rows, in linear time."""
        values = self.by_row(self.trustworthiness)
        if self.exact:
            return values
        near = plot_neighbours(self._points, self.count)
        references = sampled(self.n_rows, REFERENCE_ROWS)
        for block in blocks(np.flatnonzero(np.isnan(values)), len(references)):
            ordered = torch.from_numpy(np.sort(self.data.distances(block, references).numpy()))
            closer = torch.searchsorted(ordered, self.data.paired_distances(block, near[block]))
            values[block] = self._score(closer * self.n_rows / len(references))
        return values

    def notes(self, n_neighbors: int) -> Iterator[str]:
        if not self.exact:
            yield (
                f"Trustworthiness, continuity, recall and stress are estimated from "
                f"{len(self.queries):,} of the {self.n_rows:,} rows, each against all."
            )
        if self._stride > 1:
            yield f"The Shepard correlation is estimated from {len(self._pairs):,} pairs."
        if self.count < n_neighbors:
            yield f"With so few rows, ranks are scored on {self.count} neighbours."

    def _compare(self, block: Indices) -> tuple[Tensor, ...]:
        high, low = self.data.distances(block), self._plot.distances(block)
        by_data, by_plot = Ranking(high, block), Ranking(low, block)
        products = [(a * b).sum(1) for a, b in ((high, high), (high, low), (low, low))]
        # Every so many of the pairs i < j, counted row by row.
        before = block * (2 * self.n_rows - block - 1) // 2
        firsts = block + 1 + -before % self._stride
        others = firsts[:, None] + np.arange(0, self.n_rows, self._stride)
        rows, steps = np.nonzero(others < self.n_rows)
        pairs = rows, others[rows, steps]
        return (
            self._score(by_data.ranks(by_plot.nearest(self.count))),
            self._score(by_plot.ranks(by_data.nearest(self.count))),
            (by_data.ranks(by_plot.nearest(self._recalled)) <= self._recalled).double().mean(1),
            torch.stack(products, dim=1).double(),
            torch.stack([high[pairs], low[pairs]], dim=1),
        )

    def _score(self, ranks: Tensor) -> Tensor:
        excess = (ranks - self.count).clamp(min=0).sum(1).double()
        return 1 - 2 * excess / (self.count * (2 * self.n_rows - 3 * self.count - 1))


def trustworthiness(
    X: Any,
    Z: Any,
    *,
    n_neighbors: int = NEIGHBOURS,
    metric: Metric = "euclidean",
    per_row: bool = False,
) -> Any:
    """Whether neighbours in the plot are close in the data: 1 at best, about 0.5 by chance."""
    found = _announced(Comparison(X, Z, metric, n_neighbors))
    return found.trustworthiness_of_all() if per_row else float(found.trustworthiness.mean())


def continuity(
    X: Any,
    Z: Any,
    *,
    n_neighbors: int = NEIGHBOURS,
    metric: Metric = "euclidean",
    per_row: bool = False,
) -> Any:
    """Whether neighbours in the data are close in the plot: 1 at best, about 0.5 by chance."""
    found = _announced(Comparison(X, Z, metric, n_neighbors))
    return found.by_row(found.continuity) if per_row else float(found.continuity.mean())


def recall(
    X: Any,
    Z: Any,
    *,
    n_neighbors: int = RECALLED,
    metric: Metric = "euclidean",
    per_row: bool = False,
) -> Any:
    """The share of a row's nearest neighbours in the data that are so in the plot: 1 at best."""
    found = _announced(Comparison(X, Z, metric, recalled=n_neighbors))
    return found.by_row(found.recall) if per_row else float(found.recall.mean())


def shepard(X: Any, Z: Any, *, metric: Metric = "euclidean") -> float:
    """Spearman's correlation between distances in the data and in the plot: 1 at best.

    Past 2,000 rows it is estimated from about a million pairs.
    """
    return _announced(Comparison(X, Z, metric)).shepard()


def stress(
    X: Any, Z: Any, *, scaled: bool = False, metric: Metric = "euclidean", per_row: bool = False
) -> Any:
    """Σ(d − d̂)² / Σd², 0 at best. It depends on the plot's size, unless `scaled` to the best."""
    found = _announced(Comparison(X, Z, metric))
    return found.by_row(found.stress(scaled)) if per_row else float(found.stress(scaled).mean())


def _announced(found: Comparison) -> Comparison:
    if not found.exact:
        warnings.warn(
            f"This is an estimate, from the distances of {len(found.queries):,} of the "
            f"{found.n_rows:,} rows.",
            stacklevel=3,
        )
    return found
