"""Placing every row of a large file, of which only a sample has been loaded."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sharp.cli.console import report, working
from sharp.cli.inputs import label_file
from sharp.errors import counted
from sharp.files.batches import Batches, large_file
from sharp.files.dataset import Dataset
from sharp.files.features import Gaps
from sharp.files.matching import prepare_like
from sharp.files.readers import finished
from sharp.files.table import Reading, Table, matched
from sharp.novelty import NoveltyTally

if TYPE_CHECKING:
    from sharp.estimator import ShaRP
    from sharp.methods.placement import Placement

SCHEDULED_CELLS = 2**22

Part = tuple["Placement", dict[str, Any]]
"""Some rows' results, and the columns that are carried through with them."""


def open_large(file: Path, label: str | None, reading: dict[str, Any]) -> Batches | None:
    """Flags that such a file doesn't take are left for the ordinary reader to refuse."""
    return large_file(file, label_file(label)) if reading.keys() <= {"missing", "decimal"} else None


def sampled(
    batches: Batches, label: str | None, reading: dict[str, Any], least: int = 0, seed: int = 0
) -> tuple[Table, str | None]:
    """A sample that keeps rare classes, and the name of its column of labels."""
    if label is not None:
        label = "label" if label_file(label) else next(iter(batches)).find(label)
    with working(f"Sampling {batches.path}"):
        table = batches.sample(label, max(batches.sample_size, least), seed)
    return finished(table, Reading(**reading)), label


def first_batch(batches: Batches, reading: dict[str, Any]) -> Table:
    return finished(next(iter(batches)), Reading(**reading))


def present(batches: Batches, name: str | None) -> str | None:
    return name and matched([name], next(iter(batches)).columns)[0]


def check_cluster(scheduler: str | None) -> None:
    """Before the fit, which a wrong address would waste."""
    if scheduler is not None:
        from sharp.parallel import connected

        with connected(scheduler) as client:
            if not client.nthreads():
                report("warning", f"{scheduler} has no workers yet, so the rows will wait for one.")


def placed_whole(model: "ShaRP", X: Any, scheduler: str | None) -> "Placement":
    """For rows that are in memory."""
    if scheduler is None:
        return model.place(X)
    from sharp.parallel import placements

    step = max(min(SCHEDULED_CELLS // X.shape[1], 2**14), 2**8)
    rows = getattr(X, "iloc", X)
    slices = (rows[start : start + step] for start in range(0, X.shape[0], step))
    parts = list(placements(model, slices, scheduler))
    whole = {name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])}
    return replace(parts[0], **whole)


@dataclass
class Stream:
    """Yields each batch's `Part`, and keeps count for the summary."""

    batches: Batches
    model: "ShaRP"
    sample: Dataset
    reading: dict[str, Any]
    scheduler: str | None
    sample_used: bool = True
    gaps: Gaps = field(default_factory=Gaps)
    novelty: NoveltyTally = field(default_factory=NoveltyTally)

    def __iter__(self) -> Iterator[Part]:
        from sharp.parallel import placements
        from sharp.progress import Progress

        carried: deque[dict[str, Any]] = deque()
        inputs = self._inputs(carried)
        results = placements(self.model, inputs, self.scheduler)
        ticks = iter(Progress(self.model.verbose).track(range(len(self.batches)), "Placing rows"))
        for placed in results:
            self.novelty.add(placed.novelty)
            yield placed, carried.popleft()
            next(ticks, None)

    def _inputs(self, carried: deque[dict[str, Any]]) -> Iterator[Any]:
        recipe = replace(self.sample.recipe, label=None)
        for batch in self.batches:
            # By the sample's names, so that every batch has the same columns.
            carried.append({n: c for n, c in batch.columns.items() if n in self.sample.carried})
            table = finished(batch, Reading(**self.reading))
            data = prepare_like(table, recipe, self.model.n_features_in_)
            self.gaps += data.gaps
            yield data.X

    def notes(self, of_sample: list[str]) -> list[str]:
        """The summary, from the sentences about the sample."""
        size, total = self.sample.X.shape[0], self.batches.n_rows
        own = [note for note in of_sample if note not in self.sample.gaps.notes()]
        sampled = f"The file is large, so {size:,} of its rows were sampled, keeping rare classes."
        return [
            *([sampled, *own] if self.sample_used else []),
            f"Placed all {counted(total, 'row')}.",
            *self.gaps.notes(),
            *self.novelty.notes(),
        ]
