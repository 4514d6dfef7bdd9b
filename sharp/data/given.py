"""Structure that users bring from other tools: a finished layout, or a neighbour graph."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.utils import check_array
from torch import Tensor

from sharp.data.rows import Rows, untensored

MAX_DEGREE = 50
PROBED_EDGES = 2000
CLEAR = 0.15
ROUNDING = 1e-3
"""Of the largest entry. 1 − cosine in float32 or float16 falls so far below zero."""


def checked_layout(layout: Any, n_rows: int, dims: set[int]) -> Tensor:
    try:
        points = check_array(untensored(layout), dtype=np.float64, input_name="layout")
    except (TypeError, ValueError) as error:
        raise ValueError(f"layout must be a table of finite coordinates: {error}") from None
    if len(points) != n_rows or points.shape[1] not in dims:
        raise ValueError(
            f"layout has shape {points.shape}, but needs one row for each of the {n_rows} rows of "
            f"X, and n_components={max(dims)} columns."
        )
    centred = torch.tensor(points - np.median(points, axis=0))
    return centred / centred.abs().max().clamp(min=1e-300)


def checked_graph(graph: Any, rows: Rows) -> Tensor:
    """Each row's neighbours, closest first: (rows, count).

    `graph` is a square matrix of edge strengths or of distances, or a table of row numbers.
    """
    n_rows, graph = rows.shape[0], untensored(graph)
    if not sparse.issparse(graph):
        graph = np.asarray(graph, dtype=object if isinstance(graph, tuple) else None)
        if graph.ndim != 2 or graph.dtype.kind not in "biuf":
            raise ValueError(
                "graph must be a square matrix of edge strengths or distances, or a table of each "
                "row's neighbours by row number."
            )
        if len(graph) == n_rows > graph.shape[1]:
            return _padded(_listed_edges(graph))
    if graph.shape != (n_rows, n_rows):
        raise ValueError(f"graph has shape {graph.shape}, but X has {n_rows} rows.")
    edges = sparse.coo_array(graph, dtype=np.float64, copy=True)
    if (
        not np.isfinite(edges.data).all()
        or (edges.data < -ROUNDING * edges.data.max(initial=0)).any()
    ):
        raise ValueError("graph has negative, NaN or infinite entries.")
    edges.eliminate_zeros()
    edges.data = edges.data.clip(min=0)
    if not _holds_distances(edges, rows):
        edges.data *= -1
    return _padded(edges)


def _listed_edges(table: Any) -> sparse.coo_array:
    """UMAP marks a missing neighbour with −1."""
    if table.dtype.kind not in "iu" or not (-1 <= table.min() <= table.max() < len(table)):
        raise ValueError(
            f"graph has shape {table.shape}, so it must hold row numbers below {len(table)}."
        )
    starts, ranks = np.nonzero(table >= 0)
    return sparse.coo_array((ranks, (starts, table[starts, ranks])), shape=(len(table),) * 2)


def _holds_distances(edges: sparse.coo_array, rows: Rows) -> bool:
    """Tools store both kinds in the same form, but only distances grow with the rows' own."""
    probed = np.linspace(0, edges.nnz - 1, min(edges.nnz, PROBED_EDGES)).astype(int)
    squares = rows[edges.row[probed]].astype(np.float64) - rows[edges.col[probed]]
    squares = sparse.csr_array(squares).power(2) if sparse.issparse(squares) else squares**2
    # Also with every column counting alike, since one in large units can drown the rest.
    measures = squares.sum(1), squares @ (1 / squares.sum(0).clip(min=1e-300))
    values = edges.data[probed]
    if len(np.unique(values)) < 2:
        return False
    agreements = [spearmanr(each, values).statistic for each in measures if np.ptp(each)]
    agreement = max(agreements, key=abs, default=0.0)
    # While each row keeps all of its edges, a wrong guess only reorders them.
    if abs(agreement) < CLEAR and edges.nnz > MAX_DEGREE * edges.shape[0]:
        raise ValueError(
            "graph's values hardly follow the distances in X, so it is unclear whether they are "
            "distances or strengths. Pass each row's neighbours by row number, closest first."
        )
    return agreement > 0


def _padded(edges: sparse.coo_array) -> Tensor:
    """Edges in order of their values. A row with few repeats them, and one with none is its own."""
    n_rows, others = edges.shape[0], edges.row != edges.col
    if not others.any():
        raise ValueError("graph has no edge between two rows.")
    starts, ends = edges.row[others], edges.col[others]
    # Shuffled first, so that equal strengths don't favour low row numbers.
    shuffled = np.random.default_rng(0).permutation(len(starts))
    ends = ends[np.lexsort((shuffled, edges.data[others], starts))]
    degrees = np.bincount(starts, minlength=n_rows)[:, None]
    width = min(int(np.median(degrees[degrees > 0])), MAX_DEGREE)
    places = degrees.cumsum(0) - degrees + np.arange(width) % np.maximum(degrees, 1)
    own = np.arange(n_rows)[:, None]
    return torch.from_numpy(np.where(degrees > 0, ends.take(places, mode="clip"), own))
