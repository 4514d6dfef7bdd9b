"""Rows past `max_rows`. As in a fit, a sample is laid out, and it places the other rows.

Each of those follows the sampled row that is most like it, a small fixed step away.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from sharp.inputs.hashing import mixed
from sharp.inputs.sampling import CLASS_FLOOR
from sharp.layout.cells import near_rows
from sharp.live.context import Context
from sharp.live.frames import NEW
from sharp.live.metric import Metric
from sharp.randomness import seeded
from sharp.shaping.sketch import members

SCATTER = 0.005
"""The usual step, in the plot's units: a few pixels, so that dots don't hide each other."""
WAVES = 2
FREQUENCY = 6.0
"""In radians over the usual distance from a follower to its leader."""
LEAST_DISTANCE = 1e-3
LOYALTY = 1.2
"""Over time, a row keeps its leader unless another is nearer by this factor, in squares."""


@dataclass(frozen=True, eq=False)
class Following:
    """
    Attributes:
        leaders: The rows that are laid out. Up to `max_rows`, a slice of them all.
        guides: Each row's leader, as an index into `leaders`.
        scatter: Each row's step from its leader, in the plot's units.
        by_class: Whether rows follow only leaders of their own cluster.
    """

    leaders: Tensor | slice
    guides: Tensor | slice
    scatter: Tensor | float
    by_class: bool

    @property
    def is_sample(self) -> bool:
        return isinstance(self.leaders, Tensor)

    def at(self, layout: Tensor) -> Self:
        """With the followers staying where they are in this layout."""
        if not self.is_sample:
            return self
        return replace(self, scatter=layout - layout[self.leaders][self.guides])


def fit_following(
    metric: Metric, clusters: Tensor | None, earlier: tuple[Following, Tensor] | None = None
) -> Following:
    """`earlier` is that of the last frame, with the row there that each row here was, or `NEW`."""
    context = metric.context
    n_rows, dims = len(context.frame.ids), context.settings.n_components
    if n_rows <= context.settings.max_rows:
        return Following(slice(None), slice(None), 0.0, clusters is not None)
    groups = torch.zeros(n_rows, dtype=torch.long) if clusters is None else clusters
    features = (metric.features - metric.features.mean(0)).float()
    leads, followed = _sampled(context, groups), torch.arange(n_rows)
    with seeded(context.seed):
        for rows in members(groups).values():
            leaders, others = rows[leads[rows]], rows[~leads[rows]]
            if len(others):
                followed[others] = leaders[near_rows(features[others], features[leaders], 1)[:, 0]]
        scatter = _scatter(features, followed, dims)
    if earlier is not None and earlier[0].is_sample:
        held, steps = _carried(*earlier)
        now, then = ((features - features[each]).square().sum(1) for each in (followed, held))
        loyal = (held != NEW) & leads[held] & ~leads & (groups[held] == groups)
        loyal &= then <= LOYALTY * now
        followed[loyal], scatter[loyal] = held[loyal], steps[loyal]
    guides = (leads.cumsum(0) - 1)[followed]
    return Following(leads.nonzero()[:, 0], guides, scatter, clusters is not None)


def _sampled(context: Context, groups: Tensor) -> Tensor:
    """Which rows lead. It goes by their ids, so that they stay the same from frame to frame."""
    size, ids = context.settings.max_rows, context.frame.ids
    hashes = pd.util.hash_pandas_object(ids.map(str) if ids.dtype == object else ids).to_numpy()
    order = torch.from_numpy(mixed(hashes + np.uint64(context.seed)).argsort())
    present = members(groups[order]).values()
    floor = min(max(size // (2 * len(present)), 1), CLASS_FLOOR)
    leads = torch.zeros(len(order), dtype=torch.bool)
    leads[order[torch.cat([rows[:floor] for rows in present])]] = True
    leads[order[~leads[order]][: max(size - int(leads.sum()), 0)]] = True
    return leads


def _scatter(features: Tensor, followed: Tensor, dims: int) -> Tensor:
    """Short waves across the features spread a leader's followers, and keep equal rows together."""
    differences = features - features[followed]
    usual = differences.norm(dim=1).mean().clamp(min=LEAST_DISTANCE)
    waves = FREQUENCY / usual * torch.randn(features.shape[1], dims * WAVES, dtype=features.dtype)
    steps = (differences @ waves).sin().view(-1, dims, WAVES).sum(2) * (2 / WAVES) ** 0.5
    crowds = followed.bincount().double()
    room = crowds[followed] / crowds[crowds > 0].mean()  # a hub has hundreds of followers
    return SCATTER * room[:, None] ** (1 / dims) * steps


def _carried(earlier: Following, sources: Tensor) -> tuple[Tensor, Tensor]:
    """The row that each row followed then, by its present number or `NEW`, and its step from it."""
    assert isinstance(earlier.scatter, Tensor)
    stayed = sources != NEW
    numbers = torch.full((len(earlier.scatter),), NEW)
    numbers[sources[stayed]] = stayed.nonzero()[:, 0]
    held = numbers[earlier.leaders][earlier.guides][sources]
    return torch.where(stayed, held, NEW), earlier.scatter[sources]
