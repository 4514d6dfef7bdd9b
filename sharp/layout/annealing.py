"""Annealing the plain layout: ẏ = −∂J/∂y under a falling rate, with the repulsion sampled.

Layouts come and go as (rows, dims), in the plot's units.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from sharp.data.outliers import winsorized
from sharp.hardware import DOUBLE
from sharp.layout.cost import REPULSION, UNIT, Cost
from sharp.layout.repulsion import sampled_repulsion
from sharp.settings import Settings
from sharp.threads import one_thread

COARSE_STEPS = 160
COARSE_REPULSION = 10.0
"""A weak repulsion lets rows pass each other, and leaves wide gaps to find clusters by."""
REFINING_STEPS = 140
"""More steps of either kind cost time, and hardly show once the rows are in their shapes."""
RATE = 0.7
MOMENTUM = 0.8
"""Together, about as bold as the stiffest mode allows."""


@dataclass(frozen=True)
class Flow:
    """A state, (dims, rows), and its velocity."""

    state: Tensor
    velocity: Tensor

    @classmethod
    def still(cls, state: Tensor) -> Self:
        return cls(state, torch.zeros_like(state))

    def stepped(self, force: Tensor, rate: float, momentum: float) -> Self:
        """y ← y + Δt·v, where v ← βv + f. Without momentum, that is y ← y + Δt·f."""
        velocity = (momentum * self.velocity).add_(force)
        return type(self)(self.state.add(velocity, alpha=rate), velocity)


def lay_out(features: Tensor, cost: Cost, dims: int, settings: Settings) -> Tensor:
    """From a PCA start. The repulsion grows, so that the large structure settles first."""
    schedule = [
        (RATE * (1 - done), COARSE_REPULSION * min(0.06 + done / 0.6, 1))
        for done in _shares(COARSE_STEPS * settings.effort)
    ]
    start = 3 * principal_start(features, dims) / UNIT
    return _annealed(start, cost, settings.progress.track(schedule, "Laying out"), settings.device)


def refine(layout: Tensor, cost: Cost, settings: Settings) -> Tensor:
    """Go on under the whole repulsion, which keeps the large-scale arrangement."""
    steps = _shares(affordable(REFINING_STEPS, len(layout)) * settings.effort)
    schedule = [(RATE * (1 - done), REPULSION) for done in steps]
    return _annealed(layout, cost, settings.progress.track(schedule, "Refining"), settings.device)


def affordable(steps: int, n_rows: int) -> float:
    """`steps` are for 5,000 rows. A small table can afford more, and a large one gets fewer."""
    return steps * min((5000 / n_rows) ** 0.2, 1.5)


def normalized(layout: Tensor) -> Tensor:
    """The layout centred, and scaled so that it would fill the unit disc, were it even."""
    centred = layout - layout.mean(0)
    return centred / max(2**0.5 * float(centred.norm(dim=1).median()), 1e-9)


def principal_start(features: Tensor, dims: int) -> Tensor:
    """The leading principal components, the first with unit variance."""
    core = winsorized(features[torch.randperm(len(features))[:4000]])
    core = core - (middle := core.mean(0))
    axes = torch.svd_lowrank(core, q=min(dims + 6, *core.shape), niter=4)[2][:, :dims]
    start = winsorized((features - middle) @ axes)
    start = torch.nn.functional.pad(start, (0, dims - axes.shape[1]))
    start = start / start[:, 0].std(correction=0).clamp(min=1e-30)
    # Noise lets data of lower rank leave its line.
    return start + 0.003 * torch.randn_like(start)


@one_thread()
def _annealed(
    start: Tensor, cost: Cost, schedule: Iterable[tuple[float, float]], device: torch.device
) -> Tensor:
    """Take a step for each rate and strength of repulsion. The cost's tensors are on the device."""
    order, pace = torch.randperm(len(start)), cost.pace
    there, back = (each.expand(start.shape[1], -1).to(device) for each in (order, order.argsort()))
    flow = Flow.still((UNIT * start).T.float().contiguous().to(device))
    for rate, repulsion in schedule:
        push = sampled_repulsion(flow.state.gather(1, there)).gather(1, back)
        force = cost.pull(flow.state).add_(push.mul_(repulsion).clamp_(-2, 2))
        flow = flow.stepped(force, pace * rate, MOMENTUM)
    return flow.state.T.to(DOUBLE) / UNIT


def _shares(steps: float) -> list[float]:
    count = max(round(steps), 1)
    return [step / count for step in range(count)]
