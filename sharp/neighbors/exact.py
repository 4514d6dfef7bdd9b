"""Exact nearest neighbours."""

import numpy as np
import torch
from torch import Tensor

from sharp.blocks import BLOCK_CELLS, in_blocks, product
from sharp.hardware import single_precision_pays
from sharp.neighbors.distances import as_queries, as_references, least

SINGLE_PRECISION = 0.01
"""A search in float32 is trusted for distances past this share of a row's own length."""


def nearest(
    queries: Tensor, rows: Tensor, count: int, device: torch.device | None = None
) -> Tensor:
    """The indices of each query's `count` nearest rows, nearest first."""
    references, count = as_references(rows.to(device)), min(count, len(rows))
    # With under 256 queries in a block, most of a product's time goes on fetching the rows.
    found = in_blocks(
        lambda block: least(product(as_queries(block), references), count),
        queries.to(device),
        min(len(rows) // 4 + 1, BLOCK_CELLS // 256) if references.is_cpu else len(rows),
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
    if not single_precision_pays(device):
        return _nearest_exactly(features, asked, count, device)
    single = centred_single(features)
    queries = single.index_select(0, asked)
    found = nearest(queries, single, count, device) if guess is None else guess
    rims = single.index_select(0, found[:, -1]).sub_(queries).norm(dim=1)
    if (blurred := rims < SINGLE_PRECISION * queries.norm(dim=1)).any():
        found[blurred] = _nearest_exactly(features, asked[blurred], count, device)
    return found


def nearest_others(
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


def centred_single(features: Tensor) -> Tensor:
    """In float32, about a middle near enough that few digits cancel in their distances."""
    middle, single = _middle(features).numpy(), np.empty(features.shape, np.float32)
    return torch.from_numpy(np.subtract(features.numpy(), middle, out=single))


def _nearest_exactly(
    features: Tensor, asked: Tensor, count: int, device: torch.device | None
) -> Tensor:
    features = features - _middle(features)
    return nearest(features[asked], features, count, device)


def _middle(features: Tensor) -> Tensor:
    return features[:: len(features) // 1000 + 1].mean(0)
