"""Row-by-row work in blocks that fit the processor's cache, on all its cores."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from sharp.threads import cores, side_by_side

BLOCK_CELLS = 2**18
GPU_BLOCK_CELLS = 2**25
"""A GPU pays for each operation that it starts, so its blocks are as large as memory allows."""
THREAD_BLOCKS = 4
"""Fewer blocks than this don't repay a thread."""


def in_blocks(
    function: Callable[..., Tensor], rows: Tensor | tuple[Tensor, ...], width: int
) -> Tensor:
    """`function(rows)`, for a function that needs `width` numbers of scratch space for each row.

    A tuple holds several arguments, each with an entry for every row.
    """
    tables = rows if isinstance(rows, tuple) else (rows,)
    if torch.compiler.is_exporting():  # the number of rows isn't known yet
        return function(*tables)
    count, is_cpu = len(tables[0]), tables[0].is_cpu
    step = max((BLOCK_CELLS if is_cpu else GPU_BLOCK_CELLS) // width, 64)
    if count <= step:
        return function(*tables)
    # Filled in place: small results kept between large temporaries fragment the heap.
    sample = function(*(it[:1] for it in tables))
    result = sample.new_empty(count, *sample.shape[1:])

    def fill(starts: range) -> None:
        for start in starts:
            result[start : start + step] = function(*(it[start : start + step] for it in tables))

    starts = range(0, count, step)
    shared = is_cpu and not sample.requires_grad
    threads = max(min(cores(), len(starts) // THREAD_BLOCKS), 1) if shared else 1
    list(side_by_side(fill, [starts[first::threads] for first in range(threads)]))
    return result


def product(left: Tensor | sparse.sparray, right: Tensor) -> Tensor:
    """`left @ right`, without gradients. On many processors numpy's takes half of torch's time."""
    if sparse.issparse(left):
        return torch.from_numpy(left @ right.cpu().numpy()).to(right.device)
    if torch.compiler.is_exporting() or not left.is_cpu:
        return left @ right
    with np.errstate(all="ignore"):
        return torch.from_numpy(left.numpy() @ right.numpy())
