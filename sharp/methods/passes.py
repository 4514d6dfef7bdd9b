"""A pass over many rows: in chunks, side by side, and in the quickest arithmetic that is safe."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from sharp.inputs.rows import Rows
from sharp.progress import Progress
from sharp.threads import side_by_side

FEWEST_ROWS = 1000
MOST_ROWS = 2**14


@dataclass(frozen=True)
class Pass:
    """`like` has the precision and the device to work in."""

    like: Tensor
    threads: int
    progress: Progress

    def __call__(
        self, answer: Callable[..., Sequence[Tensor]], *tables: Rows, stage: str = "Placing rows"
    ) -> list[Tensor]:
        """What `answer` gives for each chunk of the tables' rows, joined."""
        count = tables[0].shape[0]
        rounds = math.ceil(count / (self.threads * MOST_ROWS))
        step = max(math.ceil(count / (self.threads * rounds)), FEWEST_ROWS)

        def for_chunk(start: int) -> Any:
            return answer(*(table[start : start + step] for table in tables))

        starts = range(0, count, step)
        results = side_by_side(for_chunk, starts, self.threads)
        tracked = zip(self.progress.track(starts, stage), results, strict=True)
        return [torch.cat(parts) for parts in zip(*(each for _, each in tracked), strict=True)]
