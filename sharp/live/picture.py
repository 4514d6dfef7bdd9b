"""The rows in their shapes, as they move from step to step.

A change heats the flow that fills the shapes, by as much as it changes the rows' neighbours. After
a large one, rows first follow the plain layout, which untangles better.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from sharp.data.groups import members
from sharp.layout.annealing import Flow
from sharp.live.context import Context
from sharp.live.following import Attachment, Following
from sharp.live.frames import NEW
from sharp.live.scene import Scene
from sharp.methods.reshaping import LEAST_SIZE, tightness_at
from sharp.shapes.fitted import ClusterShape
from sharp.shaping.noise import fit_noise_band

FOLLOWING_STEPS = 70
ANNEALING_STEPS = 120
"""Together, about as many as the plain layout takes to come to rest."""
FADING_STEPS = 24
"""Rows glide to another shape in this many. More are easier to follow, and lag longer."""
UPHEAVAL = 0.4
"""The share of changed edges from which the shapes are filled afresh. Less would stir often."""


class View(NamedTuple):
    """Every row's place at full strength, and each shape's outline by label."""

    places: Tensor
    outlines: dict[Any, Tensor]


@dataclass(frozen=True, eq=False)
class Picture:
    """
    Attributes:
        start: Each node's place in its region, unless the `flow` has taken it on from there.
        origin: The same as that flow's first state.
        shapes: Those of the scene, as the pins have moved them.
        left: The steps until the flow has cooled from this `heat`.
        before: The view that this one fades in from, for `fading` more steps.
    """

    scene: Scene
    following: Following
    attachment: Attachment
    start: Tensor
    shapes: dict[int, ClusterShape]
    flow: Flow | None = None
    origin: Flow | None = None
    heat: float = 0.0
    left: int = 0
    before: View | None = None
    fading: int = 0

    @classmethod
    def still(cls, scene: Scene, following: Following, places: Tensor, context: Context) -> Self:
        attachment = following.attached(places[scene.partition.nodes.copies])
        return cls(scene, following, attachment, places, scene.under_pins(context))

    @property
    def is_still(self) -> bool:
        return not (self.left or self.fading)

    @cached_property
    def places(self) -> Tensor:
        if self.flow is None:
            return self.start
        return self.start.index_copy(0, self.scene.filled, self.scene.filling.places(self.flow))

    @property
    def clusters(self) -> Tensor:
        """The one that each row is drawn in."""
        partition = self.scene.partition
        return partition.clusters[partition.nodes.copies][self.attachment.guides]

    def view(self, layout: Tensor, blend: float) -> View:
        """`layout` is every row's. Noise is drawn by it."""
        scene, tightness = self.scene, tightness_at(blend)
        places = self.attachment.placed(self.places[scene.partition.nodes.copies])
        shapes = {c: shape.scaled(max(tightness, LEAST_SIZE)) for c, shape in self.shapes.items()}
        # Usually the rows are where the flow has them: no pin, sample, noise or tightening acts.
        plain = (
            tightness == 1 and not scene.partition.nodes.is_sample and scene.grouping.noise is None
        )
        if not (plain and all(it is scene.regions[c].shape for c, it in shapes.items())):
            self._finish(places, layout, shapes, tightness)
        outlines = {scene.label(c): torch.from_numpy(shape.outline) for c, shape in shapes.items()}
        if self.before is None:
            return View(places, outlines)
        share = self.fading / FADING_STEPS
        for label, old in self.before.outlines.items():
            if label in outlines and outlines[label].shape == old.shape:
                outlines[label] = outlines[label].lerp(old, share)
        return View(places.lerp(self.before.places, share), outlines)

    def _finish(
        self, places: Tensor, layout: Tensor, shapes: dict[int, ClusterShape], tightness: float
    ) -> None:
        """Move the rows from their regions to these shapes, in place."""
        scene, clusters = self.scene, self.clusters
        for cluster, rows in members(clusters).items():
            if cluster not in shapes:
                places[rows] = fit_noise_band(clusters, layout, shapes)(layout[rows])
                continue
            region, centre = scene.regions[cluster], torch.from_numpy(shapes[cluster].centre)
            own = region.confined(places[rows]) if scene.partition.nodes.is_sample else places[rows]
            places[rows] = centre.lerp(region.shape.carried(own, self.shapes[cluster]), tightness)

    def stepped(self, layout: Tensor) -> Self:
        """`layout` is that of the nodes."""
        fading = max(self.fading - 1, 0)
        now = replace(self, fading=fading, before=self.before if fading else None)
        if not self.left:
            return now
        filling, filled = self.scene.filling, self.scene.filled
        if self.left > ANNEALING_STEPS:
            places = self.places[filled].lerp(filling.matched(layout[filled]), 0.1)
            now = replace(now, start=self.places.index_copy(0, filled, places), flow=None)
        else:
            origin = self.origin if self.flow and self.origin else filling.flow(self.start[filled])
            flow = filling.stepped(
                self.flow or origin, origin, self.heat, self.left / ANNEALING_STEPS
            )
            now = replace(now, flow=flow, origin=origin)
        if self.left > 1:
            return replace(now, left=self.left - 1)
        attachment = self.following.attached(now.places[self.scene.partition.nodes.copies])
        return replace(now, attachment=attachment, start=now.places, flow=None, heat=0.0, left=0)

    def finished(self, layout: Tensor) -> Self:
        picture = self
        while not picture.is_still:
            picture = picture.stepped(layout)
        return picture

    def fading_from(self, view: View) -> Self:
        return replace(self, before=view, fading=FADING_STEPS)

    def warmed(self, heat: float) -> Self:
        if heat < 1e-4:  # only ties have changed places
            return self
        heat = min(self.heat * min(self.left / ANNEALING_STEPS, 1) + heat, 1)
        left = ANNEALING_STEPS + FOLLOWING_STEPS * (heat == 1)
        if self.left > ANNEALING_STEPS:  # or a slider that is dragged would keep the detail away
            left = max(self.left, ANNEALING_STEPS + FOLLOWING_STEPS // 2)
        return replace(self, start=self.places, flow=None, heat=heat, left=left)

    def carried_to(
        self, scene: Scene, following: Following, sources: Tensor, layout: Tensor, context: Context
    ) -> tuple[Self, float]:
        """In another scene, whose nodes were these `sources`; and the heat that the change needs.

        A node that is new to its shape starts beside a neighbour that isn't.
        """
        old, neighbours = self.scene, scene.partition.within.neighbours
        places = torch.full_like(layout, torch.nan)
        numbers = {old.label(cluster): cluster for cluster in old.groups}
        for cluster, own in scene.groups.items():
            then, region = numbers.get(scene.label(cluster)), scene.regions[cluster]
            if then is not None and region.is_like(shape := old.regions[then].shape):
                own = own[(sources[own] != NEW) & (old.partition.clusters[sources[own]] == then)]
                places[own] = shape.carried(self.places[sources[own]], region.shape)
        seated = ~places[:, 0].isnan()
        sources = torch.where(seated, sources, NEW)
        guides = neighbours.gather(1, seated[neighbours].byte().argmax(1, keepdim=True))[:, 0]
        places = torch.where(seated[:, None], places, places[guides])
        if (unseated := places[scene.filled, 0].isnan()).any():
            places[scene.filled[unseated]] = scene.filling.matched(layout[scene.filled])[unseated]
        picture = self.still(scene, following, places.where(~places.isnan(), layout), context)
        picture = replace(picture, heat=self.heat, left=self.left)
        return picture, _changed_edges(old, scene, sources) / UPHEAVAL


def _changed_edges(old: Scene, new: Scene, sources: Tensor) -> float:
    """The share of the weight of the edges within shapes that is on new ones."""
    now, filled = new.partition.within, new.filled
    then = old.partition.neighbours_within[sources[filled]].long()
    ends = sources[now.neighbours[filled]]
    places = torch.searchsorted(then := then.sort().values, ends).clamp(max=then.shape[1] - 1)
    kept = (then.gather(1, places) == ends) & (sources[filled, None] != NEW)
    return float((now.weights[filled] * ~kept).sum(1).mean())
