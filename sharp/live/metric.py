"""The rows as the context's metric sees them, and how far that view has drifted."""

from functools import cached_property

import torch
from torch import Tensor

from sharp.inputs.preparation import Preparation
from sharp.inputs.sampling import fitting_sample
from sharp.live.context import Context
from sharp.live.frames import NEW, Frame
from sharp.live.memory import DRIFT
from sharp.methods.task import Task
from sharp.methods.transport import COMPONENTS
from sharp.randomness import seeded

PROBED_ROWS = 1000


class Metric:
    def __init__(self, context: Context, preparation: Preparation | None = None) -> None:
        self.context = context
        if preparation is not None:
            self.preparation = preparation

    @cached_property
    def preparation(self) -> Preparation:
        context, rows = self.context, self.context.reference.rows
        weights = context.weights.tolist()
        task = Task(rows, None, context.choice, context.settings, context.seed, weights)
        with seeded(context.seed):
            sample = fitting_sample(rows, None, context.settings.max_rows)[0]
            return task.preparation(sample, COMPONENTS)

    @cached_property
    def features(self) -> Tensor:
        return self.preparation.features(self.context.frame.rows)

    def features_of(self, chosen: Tensor | slice) -> Tensor:
        """Those of a sample are worked out alone, since a change needs no others at first."""
        if isinstance(chosen, slice):
            return self.features[chosen]
        return self.preparation.features(self.context.frame.rows[chosen.numpy()])

    def weights_drifted(self, earlier: Preparation) -> bool:
        """Whether distances between rows are in other proportions than they were."""
        rows = self.context.frame.rows
        probes = rows[:: max(rows.shape[0] // PROBED_ROWS, 1)]
        now, then = (_proportions(each.features(probes)) for each in (self.preparation, earlier))
        return float((now - then).abs().sum()) > DRIFT

    def moves_since(self, earlier: Frame) -> Tensor:
        """How much each row has changed, as a share of the rows' spread: 1 at most, or if new."""
        sources = torch.from_numpy(earlier.ids.get_indexer(self.context.frame.ids))
        before = self.preparation.features(earlier.rows)
        spread = (before - before.mean(0)).norm(dim=1).median().clamp(min=1e-30)
        moves = (self.features - before[sources]).norm(dim=1) / spread
        return torch.where(sources == NEW, 1.0, moves.clamp(max=1))

    def change_since(self, earlier: Frame) -> float:
        """The mean of those moves, where each row that has left adds 1."""
        ids = self.context.frame.ids
        return float(self.moves_since(earlier).sum() + (~earlier.ids.isin(ids)).sum()) / len(ids)


def _proportions(features: Tensor) -> Tensor:
    lengths = (features - features.roll(len(features) // 3 + 1, 0)).square().sum(1)
    return lengths / lengths.sum().clamp(min=1e-300)
