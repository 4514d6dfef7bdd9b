"""Squared distances as one matrix product, and the least of them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

_WHOLE_NUMBERS = {torch.float32: torch.int32, torch.float64: torch.int64}
SORTED_BYTES = 2048
"""A row of up to this size is sorted whole sooner than it is folded."""


def as_queries(rows: Tensor) -> Tensor:
    """`as_queries(a) @ as_references(b)` is |a_i − b_j|². Centre both first, or digits cancel."""
    lengths = rows.square().sum(1, keepdim=True)
    return torch.cat([rows, lengths, torch.ones_like(lengths)], dim=1)


def as_references(rows: Tensor) -> Tensor:
    lengths = rows.square().sum(1)[None]
    # Padded with ones, since an ONNX trace of `ones_like` would keep the example's size.
    return torch.cat([-2 * rows.T, pad(lengths, (0, 0, 1, 0), value=1.0)])


def least(squares: Tensor, count: int) -> Tensor:
    """The columns of each row's least squared distances, in order.

    A minimum is far quicker than a ranking, so wide rows are folded first: the least values lie
    in the folds that have the least minima.
    """
    if torch.compiler.is_exporting() or not squares.is_cpu:
        return squares.topk(count, largest=False).indices
    if count == 1:
        return torch.from_numpy(squares.numpy().argmin(1, keepdims=True))
    folds = min(round((squares.shape[1] / count) ** 0.5), 16)
    if squares.shape[1] * squares.itemsize <= SORTED_BYTES or folds < 4:
        return _ranked(squares, count)
    width = squares.shape[1] // folds
    best = _ranked(squares[:, : folds * width].unflatten(1, (folds, width)).amin(1), count)
    columns = (best[:, None] + width * torch.arange(folds)[:, None]).flatten(1)
    rest = torch.arange(folds * width, squares.shape[1]).expand(len(squares), -1)
    columns = torch.cat([columns, rest], dim=1)
    return columns.gather(1, _ranked(squares.gather(1, columns), count))


def _ranked(squares: Tensor, count: int) -> Tensor:
    """Like `topk`, but several times quicker, since numpy sorts integers in vector registers.

    Positive floats sort as their bits do, and each one's last bits make way for its column.
    """
    width, whole = squares.shape[1], _WHOLE_NUMBERS[squares.dtype]
    spare = (1 << (width - 1).bit_length()) - 1
    keys = squares.view(whole).numpy() & ~spare
    keys |= np.arange(width, dtype=keys.dtype)
    keys.sort()
    return torch.from_numpy(keys[:, :count] & spare).long()
