"""The layout as a dynamical system: ẏ = −∂J/∂y.

    J = ½ Σ_edges w_ij · log(1 + d_ij²)  +  ¼ γ Σ_i mean_j 1 / (1 + d_ij²)

Neighbours attract, and all pairs repel. Each step estimates the second sum from a few partners.
"""

import torch
from torch import Tensor

from sharp.layout.strays import tamed
from sharp.progress import Progress
from sharp.threads import one_thread

STEPS = 250
REFINING_STEPS = 150
REFINING_RATE = 0.35
REFINING_REPULSION = 50.0
REPULSION = 10.0
PARTNERS = 24
MOMENTUM = 0.8
RANK_DECAY = 0.5
WARM_UP = 0.6
"""The share of a run over which repulsion grows, so that the large structure settles first."""


class Flow:
    """The state is (dims, rows), because steps are fastest with each coordinate contiguous."""

    def __init__(self, start: Tensor, neighbours: Tensor) -> None:
        self.state = start.T.to(torch.float32, memory_format=torch.contiguous_format, copy=True)
        self._velocity = torch.zeros_like(self.state)
        n_rows, count = neighbours.shape
        self._ends = neighbours.T.flatten()
        weights = torch.arange(1, count + 1, dtype=torch.float32) ** -RANK_DECAY
        self._weights = (weights / weights.sum())[:, None]
        # A hub has so many edges that a full step would overshoot.
        pull = 1 + self._ends.bincount(self._weights.expand(-1, n_rows).flatten(), n_rows)
        self._mobility = (3 / pull).clamp(max=1).float()

    def step(self, rate: float, repulsion: float) -> None:
        force = self._attraction() + (repulsion * self._repulsion()).clamp_(-2, 2)
        self._velocity.mul_(MOMENTUM).addcmul_(force, self._mobility)
        self.state.add_(self._velocity, alpha=rate)

    def _attraction(self) -> Tensor:
        ends = torch.stack([axis.index_select(0, self._ends) for axis in self.state])
        pulls = ends.view(len(ends), -1, self.state.shape[1]).sub_(self.state[:, None])
        pulls *= self._weights / _one_plus_square(pulls)
        force = pulls.sum(1)
        for axis, pull in zip(force, pulls, strict=True):
            axis.index_add_(0, self._ends, pull.flatten(), alpha=-1)
        return force

    def _repulsion(self) -> Tensor:
        # Partners are shifted views of one permutation, so a single gather serves them all.
        n_rows = self.state.shape[1]
        count = min(PARTNERS, n_rows)
        order = torch.randperm(n_rows)
        partners = self.state[:, torch.cat([order, order[: count - 1]])].unfold(1, n_rows, 1)
        pushes = self.state[:, None] - partners
        return pushes.div_(_one_plus_square(pushes).square_()).mean(1)


@one_thread()
def lay_out(
    features: Tensor, neighbours: Tensor, dims: int, effort: float, progress: Progress
) -> Tensor:
    """Run the flow from a PCA start: (rows, dims)."""
    flow = Flow(_principal_start(features, dims), neighbours)
    for done in progress.track(_schedule(STEPS * effort), "Laying out"):
        flow.step(1 - done, REPULSION * min(0.06 + done / WARM_UP, 1))
    return flow.state.T.double()


@one_thread()
def refine(layout: Tensor, neighbours: Tensor, effort: float, progress: Progress) -> Tensor:
    """Go on from a layout under another graph, which keeps its large-scale arrangement."""
    flow = Flow(layout, neighbours)
    for done in progress.track(_schedule(REFINING_STEPS * effort), "Refining"):
        flow.step(REFINING_RATE * (1 - done), REFINING_REPULSION)
    return flow.state.T.double()


def normalized(layout: Tensor) -> Tensor:
    """The layout centred, and scaled to fill about the unit disc."""
    centred = layout - layout.mean(0)
    return centred / (2**0.5 * centred.norm(dim=1).median()).clamp(min=1e-9)


def _schedule(steps: float) -> list[float]:
    count = max(round(steps), 1)
    return [step / count for step in range(count)]


def _principal_start(features: Tensor, dims: int) -> Tensor:
    core = tamed(features)
    core = core - core.mean(0)
    axes = torch.svd_lowrank(core, q=min(dims + 6, *core.shape), niter=4)[2][:, :dims]
    start = torch.nn.functional.pad(core @ axes, (0, dims - axes.shape[1]))
    start = 3 * start / start[:, 0].std(correction=0).clamp(min=1e-30)
    # Noise lets data of lower rank leave its line.
    return start + 0.01 * torch.randn_like(start)


def _one_plus_square(offsets: Tensor) -> Tensor:
    total = offsets[0].square().add_(1)
    for axis in offsets[1:]:
        total.addcmul_(axis, axis)
    return total
