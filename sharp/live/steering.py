"""From one state to the next: starting, stepping, settling and changing the options."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from sharp.layout.annealing import Flow
from sharp.live.context import SHAPE_OPTIONS, Context
from sharp.live.coupling import Coupling
from sharp.live.equilibrium import Settling, by_descent, by_flow
from sharp.live.frames import NEW
from sharp.live.gains import COOLING, Gains
from sharp.live.membership import Membership
from sharp.live.memory import DRIFT, NUDGE, Memory
from sharp.live.picture import Picture
from sharp.live.pins import Pin
from sharp.live.scene import Scene
from sharp.live.state import CALM_STEPS, State, node_flow, untied
from sharp.live.system import residual
from sharp.methods.nodes import Nodes
from sharp.methods.transport.engine import embed
from sharp.shaping.stages import fill_shapes
from sharp.threads import one_thread

QUIET_STEPS = 40
"""The picture takes up new clusters once the context or the layout has held still this long."""
STALE_STEPS = 240
"""Or after this long in any case, for a context that never holds still."""


def open_state(context: Context) -> State:
    """The engine's state as a fit leaves it."""
    embedding = embed(context.task)
    partition, nodes = embedding.partition, embedding.partition.nodes
    membership, (regions, places) = Membership.of(embedding.grouping, nodes), embedding.shaping()
    layout = embedding.skeleton.layout.new_empty(len(context.frame.ids), places.shape[1])
    layout[nodes.sampled] = embedding.skeleton.layout[nodes.copies]
    coupling = Coupling.of(partition, context.blend, membership.clusters, layout)
    scene = Scene(partition, embedding.grouping, regions)
    scene = replace(scene, like=scene.filling)  # now, so that the first change shows sooner
    picture = Picture.still(scene, coupling.following, places, context)
    return resting(
        context, coupling, membership, picture, coupling.placed(coupling.by_node(layout))
    )


def resting(
    context: Context, coupling: Coupling, membership: Membership, picture: Picture, layout: Tensor
) -> State:
    layout = untied(layout, coupling)
    holds, flow, offsets = node_flow(context, coupling, membership, layout)
    now = State(context, coupling, holds, flow, offsets, membership, picture, layout)
    return replace(now, age=COOLING[1], calm=CALM_STEPS)


def advance(now: State, gains: Gains | None = None) -> State:
    now = now.stepped(gains)
    if now.pending is None:
        return now
    due = now.age >= QUIET_STEPS or now.steps >= now.pending.since + STALE_STEPS
    return regroup(now) if due or now.is_calm else now


def settled(now: State, tolerance: float, max_steps: int, flowing: bool) -> tuple[State, Settling]:
    first = now.steps
    while now.pending and now.steps - first < max_steps:
        now = advance(now)
    system, left = now.system, max_steps - (now.steps - first)
    state, gains = now.flow.state, now.gains or Gains().paced(system.cost.pace)
    with one_thread():
        if flowing:
            state, steps = by_flow(system, state, gains, tolerance, left)
        else:
            state, steps = by_descent(system, state, tolerance, left)
    force = residual(system.force(state))
    converged = force <= tolerance and now.pending is None
    now = replace(now, flow=Flow.still(state), offsets=None, steps=now.steps + steps)
    now = replace(finished(now) if converged else now, calm=CALM_STEPS * converged)
    return now, Settling(converged, force, tolerance, now.steps - first)


@one_thread()
def finished(now: State) -> State:
    """With the picture where its flow will leave it."""
    return replace(now, picture=now.picture.finished(now.layout[now.nodes.rows]))


def regroup(now: State) -> State:
    """With the clusters that are due, and their shapes where the data now puts them."""
    membership, layout, age = now.due_membership, now.layout, now.age
    partition = membership.partition(now.nodes)
    coupling = Coupling.of(partition, now.context.blend, membership.clusters, layout)
    picture = redraw(now, now.context, coupling, membership, layout, rearrange=True)
    now = replace(now, membership=membership, picture=picture.fading_from(now.view), pending=None)
    if now.context.blend or now.nodes.is_sample or now.context.pins:
        return replace(now.under(coupling), age=age)
    return replace(now, coupling=coupling)  # the clusters then have no effect on the plain layout


def redraw(
    now: State,
    context: Context,
    coupling: Coupling,
    membership: Membership,
    layout: Tensor,
    sources: Tensor | None = None,
    *,
    rearrange: bool = False,
) -> Picture:
    """The picture, going on under this coupling. `sources` are the rows' numbers now, or `NEW`."""
    old, nodes = now.picture, coupling.partition.nodes
    rows, layout = nodes.rows if sources is None else sources[nodes.rows], layout[nodes.rows]
    sources = torch.where(rows == NEW, NEW, now.nodes.copies[old.attachment.guides][rows])
    scene = Scene(coupling.partition, membership.grouping, {}).with_regions_of(old.scene)
    if rearrange or scene.is_outgrown:
        start = torch.where(sources[:, None] == NEW, layout, old.places[sources])
        scene = scene.rearranged(context, layout, start)
    picture, heat = old.carried_to(scene, coupling.following, sources, layout, context)
    if context.memory.balance is not None:  # the user's own layout still holds
        return picture
    if now.context.memory.balance is not None:
        return picture.warmed(1.0)
    # Over time, rows should move no more than they must.
    return picture.warmed(heat / 2 if context.memory.places is not None else heat)


def with_options(now: State, options: dict[str, Any]) -> State:
    before, context = now.context, now.context.with_options(**options)
    if options.keys() & SHAPE_OPTIONS:
        now = _reshaped(now, context)
    reweighted = bool((context.weights != before.weights).any())
    resized = context.settings.n_neighbors != before.settings.n_neighbors
    if not (reweighted or resized or context.blend != before.blend):
        return replace(now, context=context)
    partition = now.coupling.partition
    if reweighted or resized:
        nodes = context.nodes() if reweighted else Nodes(context.task, now.nodes.preparation)
        partition = now.membership.partition(nodes)
    drifted = reweighted and _drifted(partition.nodes, now.membership)
    if drifted or resized or abs(context.blend - before.blend) > NUDGE:
        context = replace(context, memory=Memory())
    coupling = replace(now.coupling, partition=partition, blend=context.blend)
    picture = redraw(now, context, coupling, now.membership, now.layout)
    if (
        now.picture.fading
        or context.blend != before.blend
        or len(partition.nodes) != len(now.nodes)
    ):
        picture = picture.fading_from(now.view)
    now = replace(now.changed(now.layout), context=context, picture=picture).under(coupling)
    return now.outdated() if drifted or (reweighted and now.pending) else now


def with_pins(now: State, pins: tuple[Pin, ...]) -> State:
    context = replace(now.context, pins=pins, memory=now.context.memory.pinned())
    picture = replace(now.picture, shapes=now.picture.scene.under_pins(context))
    return replace(now, context=context, picture=picture).under(now.coupling)


def _reshaped(now: State, context: Context) -> State:
    """At once, and as `reshape` does it."""
    context.choice.assign(now.membership.grouping.classes.tolist())
    layout, old = now.layout[now.nodes.rows], now.picture
    scene = old.scene.reshaped(context, layout)
    with context.task.seeded():
        places = fill_shapes(scene.skeleton(layout), scene.regions, context.settings)
    picture = Picture.still(scene, old.following, places, context)
    return replace(now, picture=replace(picture, heat=old.heat, left=old.left))


def _drifted(nodes: Nodes, membership: Membership) -> bool:
    """Whether the weights are in other proportions than when the clusters were learned."""
    ratios = (nodes.preparation.factor / membership.grouping.preparation.factor).square()
    ratios = ratios[~ratios.isnan()]  # a weight that is still 0
    return bool(ratios.max() > (1 + 2 * DRIFT) * ratios.min())
