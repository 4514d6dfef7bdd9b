"""From one moment to the next: starting, stepping, settling and changing the options."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from sharp.layout.flow import Flow, lay_out, radius
from sharp.live.context import SHAPE_OPTIONS, Context
from sharp.live.equilibrium import Settling, by_descent, by_flow
from sharp.live.gains import COOLING, Gains
from sharp.live.graph import Graph
from sharp.live.grouping import Grouping, fit_grouping
from sharp.live.memory import Memory
from sharp.live.metric import Metric
from sharp.live.moment import CALM_STEPS, Moment, graph_of, parted, seated
from sharp.live.pins import Pin
from sharp.live.shapes import Shapes
from sharp.live.system import UNIT, residual
from sharp.randomness import seeded
from sharp.threads import one_thread

OPENING_STEPS = 2000
OPENING_WORK = 10**6
"""In nodes times steps: how long the opening goes on at full speed, before it cools."""
QUIET_STEPS = 40
"""Clusters are learned again once the context has held still this long, or the layout has."""
STALE_STEPS = 240
"""Or after this long in any case, for a context that never holds still."""
BLEND_NUDGE = 0.005
"""More than a nudge of the metric asks for another view, so the tethers are cut."""


def opened(context: Context) -> Moment:
    """Lay the rows out as a fit does, and let them come to rest."""
    metric = Metric(context)
    grouping = None if context.frame.labels is None else fit_grouping(metric, None)
    graph = graph_of(context, metric, grouping)
    layout = laid_out(graph.unblended())
    if grouping is None:
        grouping = fit_grouping(metric, layout)
        graph = graph_of(context, metric, grouping) if context.blend else graph
    moment = started(context, graph, grouping, layout)
    brisk = min(OPENING_STEPS, OPENING_WORK // len(graph.nodes))
    while not moment.is_calm and moment.steps < brisk + OPENING_STEPS:
        moment = moment.stepped() if moment.steps > brisk else replace(moment.stepped(), age=0)
    shapes = Shapes.about(context, grouping, moment.layout)
    return replace(moment, shapes=shapes, origins=moment.layout, steps=0, age=COOLING[1])


def started(context: Context, graph: Graph, grouping: Grouping, layout: Tensor) -> Moment:
    context.choice.assign(grouping.classes.tolist())
    layout = parted(layout, graph)
    shapes = Shapes.about(context, grouping, layout)
    holds, flow, offsets = seated(context, graph, grouping, layout)
    return Moment(context, graph, holds, flow, offsets, grouping, shapes, layout)


def advanced(moment: Moment, gains: Gains | None = None) -> Moment:
    moment = moment.stepped(gains)
    if moment.stale is None:
        return moment
    due = moment.age >= QUIET_STEPS or moment.steps >= moment.stale + STALE_STEPS
    return regrouped(moment) if due or moment.is_calm else moment


def settled(
    moment: Moment, tolerance: float, max_steps: int, flowing: bool
) -> tuple[Moment, Settling]:
    first = moment.steps
    while moment.stale is not None and moment.steps - first < max_steps:
        moment = advanced(moment)
    system, left = moment.system, max_steps - (moment.steps - first)
    state, gains = moment.flow.state, moment.gains or Gains().under(moment.tethers)
    with one_thread():
        if flowing:
            state, steps = by_flow(system, state, gains, tolerance, left)
        else:
            state, steps = by_descent(system, state, tolerance, left)
    force = residual(system.force(state))
    converged = force <= tolerance and moment.stale is None
    moment = replace(moment, flow=Flow.still(state), offsets=None, steps=moment.steps + steps)
    rests = moment.rests + (steps > 0 or not moment.is_calm)
    moment = replace(moment, calm=CALM_STEPS * converged, rests=rests)
    return moment, Settling(converged, force, tolerance, moment.steps - first)


def regrouped(moment: Moment) -> Moment:
    context, metric, layout = moment.context, moment.graph.metric, moment.layout
    following, tracking = moment.graph.following, moment.tethers is not None
    grouping = fit_grouping(metric, layout, moment.grouping, tracking=tracking)
    shapes = moment.shapes.kept_for(context, grouping, layout)
    moment = replace(moment, grouping=grouping, shapes=shapes, stale=None)
    if context.blend or following.is_sample:
        earlier = (following, torch.arange(len(layout))) if tracking else None
        graph = graph_of(context, metric, grouping, earlier=earlier)
        return replace(moment.under(graph), age=moment.age)
    return moment.under(moment.graph) if any(pin.ids is None for pin in context.pins) else moment


def with_options(moment: Moment, options: dict[str, Any]) -> Moment:
    before, context = moment.context, moment.context.with_options(**options)
    reweighted = bool((context.weights != before.weights).any())
    moment = replace(moment, context=context)
    if options.keys() & SHAPE_OPTIONS:
        context.choice.assign(moment.grouping.classes.tolist())
        moment = replace(moment, shapes=Shapes.about(context, moment.grouping, moment.layout))
        _ = moment.shapes.moulds  # a faulty shape must fail here, and not when it is drawn
    size = context.settings.n_neighbors
    if not reweighted and (context.blend, size) == (moment.graph.blend, moment.graph.size):
        return moment
    metric = Metric(context) if reweighted else moment.graph.metric
    drifted = reweighted and metric.weights_drifted(moment.grouping.preparation)
    if drifted:
        moment = moment.outdated()
    if drifted or size != moment.graph.size or abs(context.blend - before.blend) > BLEND_NUDGE:
        context = replace(context, memory=Memory())
    moment = replace(moment, context=context).changed(moment.layout)
    return moment.under(graph_of(context, metric, moment.grouping, moment.graph.following))


def with_pins(moment: Moment, pins: tuple[Pin, ...]) -> Moment:
    context = replace(moment.context, pins=pins, memory=moment.context.memory.pinned())
    return replace(moment, context=context).under(moment.graph)


def laid_out(graph: Graph) -> Tensor:
    context, settings = graph.metric.context, graph.metric.context.settings
    neighbours = graph.edges[0][:, : settings.n_neighbors]
    with seeded(context.seed):
        nodes = lay_out(
            graph.nodes, neighbours, settings.n_components, settings.effort, settings.progress
        )
    nodes -= nodes.mean(0)
    return graph.placed(nodes / max(radius(nodes), UNIT))
