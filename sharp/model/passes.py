"""Running a model over many rows: in chunks, side by side, and on a GPU if that pays."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import torch
from torch import Tensor

from sharp.blocks import GPU_BLOCK_CELLS
from sharp.data.distributed import Distributed
from sharp.data.rows import Rows
from sharp.hardware import CPU, on_device
from sharp.model.model import Model
from sharp.model.program import needed, run
from sharp.progress import Progress
from sharp.threads import cores, one_thread, side_by_side

CHUNK_ROWS = (2500, 2**14)
"""Fewer rows than the first don't repay a thread, and more than the second take much memory."""
GPU_CHUNK_ROWS = 2**18
"""Each chunk starts the same number of operations on a GPU, however large it is."""
GPU_ROWS = 4096
"""Fewer are placed sooner than the model is copied to a GPU."""


@one_thread()
def over_rows(
    model: Model,
    wanted: Sequence[str],
    rows: Rows,
    device: torch.device = CPU,
    progress: Progress | None = None,
    finish: Callable[..., Sequence[Tensor]] | None = None,
    known: Mapping[str, Tensor] | None = None,
) -> list[Tensor]:
    """The wanted values for all rows, or what `finish` makes of those of each chunk.

    Values that are `known` for all rows aren't worked out again.
    """
    if isinstance(rows, Distributed):
        parts = rows.map(partial(over_rows, model, wanted, finish=finish))
        return [torch.cat(each) for each in zip(*parts, strict=True)]
    count, known = rows.shape[0], known or {}
    steps = needed(model.forward, ["rows", *known], wanted)
    # A plugin's sampler may draw random numbers, and another thread or device would draw others.
    device = CPU if count < GPU_ROWS or model.is_variational else device
    threads = 1 if model.is_variational or device != CPU else cores()
    steps = on_device(steps, device)
    rounds = math.ceil(count / (threads * (CHUNK_ROWS[1] if device == CPU else GPU_CHUNK_ROWS)))
    size = max(math.ceil(count / (threads * rounds)), CHUNK_ROWS[0])
    if model.preparation.components is None:  # then a chunk's features are as wide as its rows
        size = min(size, (2**23 if device == CPU else GPU_BLOCK_CELLS) // rows.shape[1] + 1)
    else:  # in the same parts as a fit's, their products round alike
        size += -size % model.preparation.part_rows(rows)

    def for_chunk(start: int) -> Sequence[Tensor]:
        given = {name: it[start : start + size].to(device) for name, it in known.items()}
        found = run(steps, wanted, rows=rows[start : start + size], **given)
        values = [each.cpu() for each in found]
        return finish(*values) if finish else values

    starts = range(0, count, size)
    results = (side_by_side if threads > 1 else map)(for_chunk, starts)
    tracked = zip((progress or Progress()).track(starts, "Placing rows"), results, strict=True)
    return [torch.cat(parts) for parts in zip(*(each for _, each in tracked), strict=True)]
