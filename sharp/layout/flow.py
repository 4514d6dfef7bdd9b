"""The layout as a dynamical system: ẏ = −∂J/∂y.

    J = ½ Σ_edges w_ij · log(1 + d_ij²)  +  ¼ γ Σ_i mean_j 1 / (1 + d_ij²)

Neighbours attract, and all pairs repel. A fit estimates the second sum from a few random partners,
under a falling rate; live steering takes it whole, from `cost.py`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from sharp.hardware import CPU, DOUBLE
from sharp.layout.attraction import Attraction, popularity
from sharp.layout.repulsion import sampled_repulsion
from sharp.layout.strays import tamed
from sharp.progress import Progress
from sharp.threads import one_thread

STEPS = 250
REFINING_STEPS = 150
REFINING_RATE = 0.35
REFINING_REPULSION = 50.0
REPULSION = 10.0
MOMENTUM = 0.8
START_ROWS = 4000
RANK_DECAY = 0.5
WARM_UP = 0.6
"""The share of a run over which repulsion grows, so that the large structure settles first."""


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


@one_thread()
def lay_out(
    features: Tensor,
    neighbours: Tensor,
    dims: int,
    effort: float,
    progress: Progress,
    device: torch.device = CPU,
) -> Tensor:
    """Run the flow from a PCA start: (rows, dims)."""
    schedule = [
        (1 - done, REPULSION * min(0.06 + done / WARM_UP, 1)) for done in _shares(STEPS * effort)
    ]
    start = principal_start(features, dims)
    return _annealed(start, neighbours, progress.track(schedule, "Laying out"), device)


@one_thread()
def refine(
    layout: Tensor,
    neighbours: Tensor,
    effort: float,
    progress: Progress,
    device: torch.device = CPU,
) -> Tensor:
    """Go on from a layout under another graph, which keeps its large-scale arrangement."""
    schedule = [
        (REFINING_RATE * (1 - done), REFINING_REPULSION)
        for done in _shares(REFINING_STEPS * effort)
    ]
    return _annealed(layout, neighbours, progress.track(schedule, "Refining"), device)


def normalized(layout: Tensor) -> Tensor:
    """The layout centred, and scaled to fill about the unit disc."""
    return (layout - layout.mean(0)) / radius(layout)


def radius(layout: Tensor) -> float:
    """That of the disc that the layout would fill, were it even."""
    return max(2**0.5 * float((layout - layout.mean(0)).norm(dim=1).median()), 1e-9)


def principal_start(features: Tensor, dims: int) -> Tensor:
    core = tamed(features)
    core = core - core.mean(0)
    some = core[torch.randperm(len(core))[:START_ROWS]]
    axes = torch.svd_lowrank(some, q=min(dims + 6, *some.shape), niter=4)[2][:, :dims]
    start = torch.nn.functional.pad(core @ axes, (0, dims - axes.shape[1]))
    start = 3 * start / start[:, 0].std(correction=0).clamp(min=1e-30)
    # Noise lets data of lower rank leave its line.
    return start + 0.01 * torch.randn_like(start)


def _annealed(
    start: Tensor, neighbours: Tensor, schedule: Iterable[tuple[float, float]], device: torch.device
) -> Tensor:
    """Take a step for each rate and strength of repulsion."""
    order = torch.randperm(len(start))
    places = order.argsort()
    neighbours = places[neighbours[order]]
    weights = torch.arange(1, neighbours.shape[1] + 1, dtype=torch.float32) ** -RANK_DECAY
    weights = (weights / weights.sum())[:, None]
    attraction = Attraction(neighbours.to(device), weights.to(device))
    # A hub has so many edges that a full step would overshoot.
    mobility = (3 / (1 + popularity(neighbours, weights))).clamp(max=1).float().to(device)
    flow = Flow.still(start[order].T.float().contiguous().to(device))
    for rate, repulsion in schedule:
        force = sampled_repulsion(flow.state).mul_(repulsion).clamp_(-2, 2)
        force += attraction.force(flow.state)
        flow = flow.stepped(force.mul_(mobility), rate, MOMENTUM)
    return flow.state.T.to(DOUBLE)[places]


def _shares(steps: float) -> list[float]:
    count = max(round(steps), 1)
    return [step / count for step in range(count)]
