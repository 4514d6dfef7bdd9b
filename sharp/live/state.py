"""Everything about a live projection at one step. It is immutable, so undo only has to keep it."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from sharp.data.groups import group_means
from sharp.layout.annealing import Flow, principal_start
from sharp.layout.cost import UNIT
from sharp.layout.tethers import Tethers
from sharp.live.context import Context
from sharp.live.coupling import Coupling
from sharp.live.gains import Gains
from sharp.live.membership import Membership, Regrouping
from sharp.live.picture import Picture, View
from sharp.live.pins import Holds
from sharp.live.system import System
from sharp.methods.nodes import Nodes
from sharp.threads import one_thread

MERGING = 0.25
"""The rate at which a row closes in on its node."""
PARTING = 0.01
"""How far apart coincident rows are set once they differ, since nothing would tip them."""
RESTING_SPEED = 2e-4
"""The mean move in a step, in the plot's units, under which the eye sees no motion."""
STRAY_SPEED = 5e-3
"""The same for the fastest row."""
CALM_STEPS = 10


@dataclass(frozen=True, eq=False)
class State:
    """A row is at its node's place in `flow`, plus an offset that it has had since they merged.

    Attributes:
        origins: The rows' places at the last change of the data or the metric.
        gains: The user's, if any.
        age: The steps since the layout was last disturbed.
        speed: The rows' mean move in the last step.
        calm: For how many of the last steps it has hardly moved.
        pending: Set while the membership is out of date.
    """

    context: Context
    coupling: Coupling
    holds: Holds
    flow: Flow
    offsets: Tensor | None
    membership: Membership
    picture: Picture
    origins: Tensor
    gains: Gains | None = None
    steps: int = 0
    age: int = 0
    speed: float = 0.0
    calm: int = 0
    pending: Regrouping | None = None
    tethers: Tethers | None = None

    @property
    def system(self) -> System:
        return System(replace(self.coupling.cost, tethers=self.tethers), self.holds)

    @property
    def nodes(self) -> Nodes:
        return self.coupling.partition.nodes

    @property
    def due_membership(self) -> Membership:
        """That of the present context, which the picture may still have to take up."""
        return self.pending.of(self.membership, self.nodes) if self.pending else self.membership

    @property
    def view(self) -> View:
        return self.picture.view(self.layout, self.context.blend)

    @property
    def layout(self) -> Tensor:
        """Each row's place in the plot's units: (rows, dims)."""
        layout = self.coupling.placed((self.flow.state / UNIT).T.contiguous())
        return layout if self.offsets is None else layout + self.offsets

    @property
    def force(self) -> Tensor:
        force = self.system.force(self.flow.state).T[self.coupling.copies] / UNIT
        return force if self.offsets is None else force - MERGING * self.offsets

    @property
    def cost(self) -> float:
        energy = self.system.cost.energy_and_force(self.flow.state)[0] / UNIT**2
        apart = 0.0 if self.offsets is None else float(self.offsets.square().sum())
        return energy + MERGING * apart / 2

    @property
    def is_calm(self) -> bool:
        return self.calm >= CALM_STEPS

    @property
    def present_gains(self) -> Gains:
        return self.gains or Gains.scheduled(self.age, self.speed).paced(self.system.cost.pace)

    def stepped(self, given: Gains | None = None) -> Self:
        gains = given or self.present_gains
        system = self.system  # this may search for neighbours, which more threads do speed up
        with one_thread():
            force = system.force(self.flow.state, rough=not (given or self.gains))
            flow = self.flow.stepped(force, gains.step_size, gains.momentum)
            picture = self.picture
            if not picture.is_still:
                picture = picture.stepped(self.layout[self.nodes.rows])
        pace, merging = gains.step_size, MERGING * Gains.step_size
        if given or self.gains:
            # Judged as at the usual gains, or short steps would pass for rest.
            pace = Gains.step_size * (1 - gains.momentum) / (1 - Gains.momentum)
            merging = min(MERGING * gains.step_size, 1)
        speeds = flow.velocity.square().sum(0).sqrt_() * (pace / UNIT)
        speed = float(speeds.mean())
        slow = speed < RESTING_SPEED and speeds.max() < STRAY_SPEED
        offsets = None if self.offsets is None else _unless_negligible(self.offsets * (1 - merging))
        calm = self.calm + 1 if slow and offsets is None else 0
        return replace(
            self,
            flow=flow,
            offsets=offsets,
            steps=self.steps + 1,
            age=self.age + 1,
            speed=speed,
            calm=calm,
            picture=picture,
        )

    def on(self, coupling: Coupling, layout: Tensor, velocity: Tensor | None = None) -> Self:
        """With the rows at `layout`, under another coupling or under the context's present pins."""
        holds, flow, offsets = node_flow(self.context, coupling, self.membership, layout)
        if velocity is not None:
            moving = holds.free(coupling.by_node(velocity))
            flow = Flow(flow.state, moving.T.contiguous())
        tethers = self.context.memory.tethers(coupling.by_node)
        now = replace(self, coupling=coupling, holds=holds, flow=flow, offsets=offsets)
        return replace(now, tethers=tethers, age=0, calm=0)

    def under(self, coupling: Coupling) -> Self:
        """Going on from here, at the same speed, under another coupling."""
        velocity = self.flow.velocity.T[self.coupling.copies]
        layout = self.layout if coupling is self.coupling else untied(self.layout, coupling)
        return self.on(coupling, layout, velocity)

    def changed(self, origins: Tensor) -> Self:
        """For another cost, which gains that were tuned to this one may be too bold for."""
        return replace(self, origins=origins, gains=self.gains and self.gains.safe())

    def outdated(self) -> Self:
        since = self.pending.since if self.pending else self.steps
        return replace(self, pending=Regrouping(since, tracking=self.tethers is not None))

    def shelved(self) -> Self:
        partition = self.coupling.partition.shelved()
        picture = replace(self.picture, scene=replace(self.picture.scene, partition=partition))
        return replace(self, coupling=replace(self.coupling, partition=partition), picture=picture)


def node_flow(
    context: Context, coupling: Coupling, membership: Membership, layout: Tensor
) -> tuple[Holds, Flow, Tensor | None]:
    """Each node at the mean of its rows, unless it is pinned elsewhere."""
    nodes = coupling.by_node(layout)
    offsets = _unless_negligible(layout - coupling.placed(nodes))
    held = [(coupling.copies[rows], UNIT * at) for rows, at in pinned_rows(context, membership)]
    holds = Holds.of(held, *nodes.shape)
    return holds, Flow.still(holds.imposed(UNIT * nodes).T.contiguous()), offsets


def pinned_rows(context: Context, membership: Membership | None) -> list[tuple[Tensor, Tensor]]:
    """The rows and the place of each pin: clusters first, unless `membership` is None."""
    held = []
    for pin in context.pins:
        at = torch.from_numpy(pin.at)
        if pin.ids is not None:
            held.append((torch.from_numpy(context.frame.ids.get_indexer(pin.ids)), at))
        elif membership and pin.cluster in (classes := membership.grouping.classes.tolist()):
            held.insert(
                0, ((membership.clusters == classes.index(pin.cluster)).nonzero()[:, 0], at)
            )
    return held


def untied(layout: Tensor, coupling: Coupling) -> Tensor:
    """Nodes that share a place are set a little apart, along the data's main axes."""
    nodes = coupling.by_node(layout)
    keys = (nodes / 1e-7).round() @ nodes.new_tensor([1, 2**0.5, 3**0.5])[: nodes.shape[1]]
    places = keys.unique(return_inverse=True)[1]
    if int(places.max()) + 1 == len(nodes):
        return layout
    with coupling.partition.nodes.task.seeded():
        spread = principal_start(coupling.features(), nodes.shape[1])
    return layout + PARTING * (spread - group_means(spread, places)[places])[coupling.copies]


def _unless_negligible(offsets: Tensor) -> Tensor | None:
    return offsets if offsets.abs().max() > 1e-7 else None
