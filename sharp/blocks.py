"""Row-by-row work in blocks that fit the processor's cache."""

from collections.abc import Callable

import torch
from torch import Tensor

BLOCK_CELLS = 2**18
GPU_BLOCK_CELLS = 2**23
"""A GPU pays for each operation that it starts, so its blocks are as large as memory allows."""


def in_blocks(function: Callable[[Tensor], Tensor], rows: Tensor, width: int) -> Tensor:
    """`function(rows)`, for a function that needs `width` numbers of scratch space for each row."""
    if torch.compiler.is_exporting():  # the number of rows isn't known yet
        return function(rows)
    step = max((BLOCK_CELLS if rows.is_cpu else GPU_BLOCK_CELLS) // width, 64)
    first = function(rows[:step])
    if len(rows) <= step:
        return first
    # Filled in place: small results kept between large temporaries fragment the heap.
    result = first.new_empty(len(rows), *first.shape[1:])
    result[:step] = first
    for start in range(step, len(rows), step):
        result[start : start + step] = function(rows[start : start + step])
    return result
