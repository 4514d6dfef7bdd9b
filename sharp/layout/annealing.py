"""Annealing the plain layout: ẏ = −∂J/∂y under a falling rate, with the forces mostly sampled.

Layouts come and go as (rows, dims), in the plot's units.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from sharp.data.components import leading_components
from sharp.data.outliers import winsorized
from sharp.layout.cost import REPULSION, UNIT, Cost
from sharp.layout.repulsion import sampled_repulsion
from sharp.randomness import generator, permutation
from sharp.settings import Settings
from sharp.threads import one_thread

COARSE_REPULSION = 10.0
"""A weak repulsion lets rows pass each other, and leaves wide gaps to find clusters by."""
COARSE_STEPS = 110
REFINING_STEPS = 50
SETTLING_STEPS = 32
"""More steps of any kind cost time, and hardly show once the rows are in their shapes."""
KICK = 0.5
"""The largest sampled push. A larger one flings rows out of their clusters, and strands them."""
RATE = 0.65
MOMENTUM = 0.8
"""Together, about as bold as the stiffest mode allows."""

Schedule = list[tuple[float, float, float | None]]
"""Each step's rate, momentum, and strength of a sampled repulsion, or None for the whole one."""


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
    schedule: Schedule = [
        (RATE * (1 - done), MOMENTUM, COARSE_REPULSION * min(0.06 + done / 0.6, 1))
        for done in _shares(COARSE_STEPS * settings.effort)
    ]
    start = 3 * principal_start(features, dims) / UNIT
    return _annealed(start, cost, settings.progress.track(schedule, "Laying out"))


def refine(layout: Tensor, cost: Cost, settings: Settings) -> Tensor:
    """Go on at the full strength of repulsion. The last steps sample nothing, to leave no noise."""
    sampled, whole = (_shares(it * settings.effort) for it in (REFINING_STEPS, SETTLING_STEPS))
    schedule: Schedule = [(RATE * (1 - done / 2), MOMENTUM, REPULSION) for done in sampled]
    schedule += [(RATE, 0.9 if done < 0.7 else 0.6, None) for done in whole]
    return _annealed(layout, cost, settings.progress.track(schedule, "Refining"))


def normalized(layout: Tensor) -> Tensor:
    """The layout centred, and scaled so that it would fill the unit disc, were it even."""
    centred = layout - layout.mean(0)
    return centred / max(2**0.5 * float(centred.norm(dim=1).median()), 1e-9)


def principal_start(features: Tensor, dims: int) -> Tensor:
    """The leading principal components, the first with unit variance."""
    core = winsorized(features[permutation(len(features))[:2000]])
    core = core - (middle := core.mean(0))
    axes = leading_components(core.float(), dims)
    start = winsorized(features @ axes - middle @ axes)
    start = torch.nn.functional.pad(start, (0, dims - axes.shape[1]))
    start = start / start[:, 0].std(correction=0).clamp(min=1e-30)
    # Noise lets data of lower rank leave its line.
    return start + 0.003 * torch.randn_like(start, generator=generator())


@one_thread()
def _annealed(start: Tensor, cost: Cost, schedule: Iterable[Any]) -> Tensor:
    """Follow a `Schedule`."""
    order, pace = permutation(len(start)), cost.pace
    flow = Flow.still((UNIT * start).T.float().contiguous())
    for turn, (rate, momentum, repulsion) in enumerate(schedule):
        if repulsion is None:
            force = cost.force(flow.state)
        else:
            push = sampled_repulsion(flow.state, order)
            force = cost.pull(flow.state, turn).add_(push.mul_(repulsion).clamp_(-KICK, KICK))
        flow = flow.stepped(force, pace * rate, momentum)
    return flow.state.T.double() / UNIT


def _shares(steps: float) -> list[float]:
    count = max(round(steps), 1)
    return [step / count for step in range(count)]
