"""Everything about a live projection at one step. It is immutable, so undo only has to keep it."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from sharp.layout.cost import Cost
from sharp.layout.flow import Flow, principal_start
from sharp.layout.neighbours import class_means
from sharp.layout.tethers import Tethers
from sharp.live.context import Context
from sharp.live.following import Following, fit_following
from sharp.live.gains import Gains
from sharp.live.graph import Graph
from sharp.live.grouping import Grouping
from sharp.live.metric import Metric
from sharp.live.pins import Holds
from sharp.live.shapes import Shapes
from sharp.live.system import UNIT, System
from sharp.randomness import seeded
from sharp.threads import one_thread

MERGING = 0.25
"""The rate at which a row closes in on its node."""
PARTING = 0.01
"""How far apart coincident rows are set once they differ, since nothing would tip them."""
RESTING_SPEED = 2e-4
"""The mean move in a step, in the plot's units, under which the eye sees no motion."""
STRAY_SPEED = 5e-3
CALM_STEPS = 10


@dataclass(frozen=True, eq=False)
class Moment:
    """A row is at its node's place in `flow`, plus an offset that it has had since they merged.

    Attributes:
        origins: The rows' places at the last change of the data or the metric.
        gains: The user's, if any.
        age: The steps since the layout was last disturbed.
        speed: The rows' mean move in the last step.
        calm: For how many of the last steps it has hardly moved.
        rests: How often it has come to rest.
        stale: While the grouping is out of date, the step at which it became so.
    """

    context: Context
    graph: Graph
    holds: Holds
    flow: Flow
    offsets: Tensor | None
    grouping: Grouping
    shapes: Shapes
    origins: Tensor
    gains: Gains | None = None
    steps: int = 0
    age: int = 0
    speed: float = 0.0
    calm: int = 0
    rests: int = 0
    stale: int | None = None
    tethers: Tethers | None = None

    @property
    def system(self) -> System:
        return System(Cost(self.graph.attraction, self.tethers), self.holds)

    @property
    def layout(self) -> Tensor:
        """Each row's place in the plot's units: (rows, dims)."""
        layout = self.graph.placed((self.flow.state / UNIT).T.contiguous())
        return layout if self.offsets is None else layout + self.offsets

    @property
    def force(self) -> Tensor:
        force = self.system.force(self.flow.state).T[self.graph.copies] / UNIT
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
        return self.gains or Gains.scheduled(self.age, self.speed).under(self.tethers)

    def stepped(self, given: Gains | None = None) -> Self:
        gains = given or self.present_gains
        system = self.system  # this may search for neighbours, which more threads do speed up
        with one_thread():
            force = system.force(self.flow.state, rough=not (given or self.gains))
            flow = self.flow.stepped(force, gains.step_size, gains.momentum)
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
            rests=self.rests + (calm == CALM_STEPS),
        )

    def on(self, graph: Graph, layout: Tensor, velocity: Tensor | None = None) -> Self:
        """With the rows at `layout`, under another graph or under the context's present pins."""
        holds, flow, offsets = seated(self.context, graph, self.grouping, layout)
        if velocity is not None:
            moving = holds.free(graph.by_node(velocity))
            flow = Flow(flow.state, moving.T.contiguous())
        tethers = self.context.memory.tethers(graph.by_node)
        moment = replace(self, graph=graph, holds=holds, flow=flow, offsets=offsets)
        return replace(moment, tethers=tethers, age=0, calm=0)

    def under(self, graph: Graph) -> Self:
        """Going on from here, at the same speed, under another graph."""
        velocity = self.flow.velocity.T[self.graph.copies]
        layout = self.layout if graph is self.graph else parted(self.layout, graph)
        return self.on(graph, layout, velocity)

    def changed(self, origins: Tensor) -> Self:
        """For another cost, which gains that were tuned to this one may be too bold for."""
        return replace(self, origins=origins, gains=self.gains and self.gains.safe())

    def outdated(self) -> Self:
        return replace(self, stale=self.steps) if self.stale is None else self

    def shelved(self) -> Self:
        """Without the features and the edges, which are large and can be worked out again."""
        graph = graph_of(self.context, Metric(self.context), self.grouping, self.graph.following)
        return replace(self, graph=graph)


def graph_of(
    context: Context,
    metric: Metric,
    grouping: Grouping | None,
    following: Following | None = None,
    earlier: tuple[Following, Tensor] | None = None,
) -> Graph:
    """Rows are given leaders anew, as near as can be to the `earlier`, unless `following` suits."""
    clusters = grouping.clusters if grouping is not None and context.blend else None
    if following is None or following.by_class != (clusters is not None):
        following = fit_following(metric, clusters, earlier)
    return Graph(metric, following, clusters, context.blend, context.settings.n_neighbors)


def seated(
    context: Context, graph: Graph, grouping: Grouping, layout: Tensor
) -> tuple[Holds, Flow, Tensor | None]:
    """Each node at the mean of its rows, unless it is pinned elsewhere."""
    nodes = graph.by_node(layout)
    offsets = _unless_negligible(layout - graph.placed(nodes))
    held = [(graph.copies[rows], UNIT * at) for rows, at in pinned_rows(context, grouping)]
    holds = Holds.of(held, *nodes.shape)
    return holds, Flow.still(holds.imposed(UNIT * nodes).T.contiguous()), offsets


def pinned_rows(context: Context, grouping: Grouping | None) -> list[tuple[Tensor, Tensor]]:
    """The rows and the place of each pin: clusters first, unless `grouping` is None."""
    held = []
    for pin in context.pins:
        at = torch.from_numpy(pin.at)
        if pin.ids is not None:
            held.append((torch.from_numpy(context.frame.ids.get_indexer(pin.ids)), at))
        elif grouping is not None and pin.cluster in (classes := grouping.classes.tolist()):
            held.insert(0, ((grouping.clusters == classes.index(pin.cluster)).nonzero()[:, 0], at))
    return held


def parted(layout: Tensor, graph: Graph) -> Tensor:
    """Nodes that share a place are set a little apart, along the data's main axes."""
    nodes = graph.by_node(layout)
    keys = (nodes / 1e-7).round() @ nodes.new_tensor([1, 2**0.5, 3**0.5])[: nodes.shape[1]]
    places = keys.unique(return_inverse=True)[1]
    if int(places.max()) + 1 == len(nodes):
        return layout
    with seeded(graph.metric.context.seed):
        spread = principal_start(graph.nodes, nodes.shape[1]) / 3
    return layout + PARTING * (spread - class_means(spread, places)[places])[graph.copies]


def _unless_negligible(offsets: Tensor) -> Tensor | None:
    return offsets if offsets.abs().max() > 1e-7 else None
