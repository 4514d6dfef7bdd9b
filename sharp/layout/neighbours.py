"""Exact nearest neighbours, and the inputs that class knowledge adds to them."""

import torch
from torch import Tensor

from sharp.blocks import BLOCK_CELLS, in_blocks
from sharp.hardware import single_precision_pays
from sharp.layout.distances import as_queries, as_references, least

FEWEST_QUERIES = 256
"""In a block: with fewer, most of a product's time goes on fetching the rows."""
SINGLE_PRECISION = 1e-4
"""A search in float32 is trusted for distances past this share of a row's own length, squared."""


def nearest(
    queries: Tensor, rows: Tensor, count: int, device: torch.device | None = None
) -> Tensor:
    """The indices of each query's `count` nearest rows, nearest first."""
    references, count = as_references(rows.to(device)), min(count, len(rows))
    found = in_blocks(
        lambda block: least(as_queries(block) @ references, count),
        queries.to(device),
        min(len(rows) // 4 + 1, BLOCK_CELLS // FEWEST_QUERIES) if references.is_cpu else len(rows),
    )
    return found.to(queries.device)


def nearest_among(
    features: Tensor,
    asked: Tensor,
    count: int,
    device: torch.device | None = None,
    guess: Tensor | None = None,
) -> Tensor:
    """`nearest(features[asked], features)`, in single precision for the rows that allow it.

    `guess` is the answer of another search in single precision, to use instead.
    """
    features = features - features.mean(0)
    queries = features[asked]
    if not single_precision_pays(device):
        return nearest(queries, features, count, device)
    found = nearest(queries.float(), features.float(), count) if guess is None else guess
    rims = (queries - features[found[:, -1]]).square().sum(1)
    if (blurred := rims < SINGLE_PRECISION * queries.square().sum(1)).any():
        found[blurred] = nearest(queries[blurred], features, count)
    return found


def neighbour_graph(
    features: Tensor,
    count: int,
    device: torch.device | None = None,
    *,
    asked: Tensor | None = None,
    guess: Tensor | None = None,
) -> Tensor:
    """The nearest other rows of each row, or of those `asked`. A lone row is its own neighbour."""
    asked = torch.arange(len(features)) if asked is None else asked
    found = nearest_among(features, asked, count + 1, device, guess)
    if len(features) == 1:
        return found
    # Rounding may rank a near twin ahead of the row itself.
    return torch.where(found[:, 1:] == asked[:, None], found[:, :1], found[:, 1:])


def class_means(values: Tensor, classes: Tensor) -> Tensor:
    """The mean of each class's rows: (classes, width)."""
    sizes = classes.bincount().clamp(min=1)
    sums = values.new_zeros(len(sizes), values.shape[1]).index_add_(0, classes, values)
    return sums / sizes[:, None]


def blended(features: Tensor, classes: Tensor, blend: float) -> Tensor:
    """[(1 − λ)x, λx̄]: each row beside its class's centroid."""
    centroids = class_means(features, classes)
    # Only distances between centroids matter, and they fit in as many columns as there are classes.
    compact = torch.linalg.qr(centroids.T, mode="r").R.T
    return torch.cat([(1 - blend) * features, blend * compact[classes]], dim=1)
