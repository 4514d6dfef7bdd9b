"""Exact nearest neighbours, and the inputs that class knowledge adds to them."""

import torch
from torch import Tensor

from sharp.blocks import in_blocks

FOLDS = 16


def nearest(
    queries: Tensor, rows: Tensor, count: int, device: torch.device | None = None
) -> Tensor:
    """The indices of each query's `count` nearest rows, nearest first."""
    rows, count = rows.to(device), min(count, len(rows))
    lengths = rows.square().sum(1)

    def search(block: Tensor) -> Tensor:
        return _least(torch.addmm(lengths, block, rows.T, alpha=-2), count)

    return in_blocks(search, queries.to(device), len(rows) // 4 + 1).cpu()


def neighbour_graph(features: Tensor, count: int, device: torch.device | None = None) -> Tensor:
    """Each row's nearest other rows: (rows, count). A lone row is its own neighbour."""
    indices = nearest(features, features, count + 1, device)
    return indices[:, 1:] if len(features) > 1 else indices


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


def _least(values: Tensor, count: int) -> Tensor:
    """The columns of each row's least values, in order.

    `topk` is slow and a minimum is fast, so wide rows are folded first: the least values lie in
    the folds that have the least minima.
    """
    width = values.shape[1] // FOLDS
    if width < 4 * count or torch.compiler.is_exporting():  # folds would fix the sizes
        return values.topk(count, largest=False).indices
    minima = values[:, : FOLDS * width].unflatten(1, (FOLDS, width)).amin(1)
    folds = minima.topk(count, largest=False, sorted=False).indices
    columns = (folds[:, None] + width * torch.arange(FOLDS, device=values.device)[:, None]).flatten(
        1
    )
    rest = torch.arange(FOLDS * width, values.shape[1], device=values.device)
    columns = torch.cat([columns, rest.expand(values.shape[0], -1)], dim=1)
    return columns.gather(1, values.gather(1, columns).topk(count, largest=False).indices)
