"""From one moment to the next: starting, stepping, and changing the options or the data."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from sharp.layout.flow import Flow, lay_out, radius
from sharp.layout.neighbours import nearest
from sharp.live.context import SHAPE_OPTIONS, Context
from sharp.live.equilibrium import Gains, Settling, by_descent, by_flow
from sharp.live.frames import NEW, Frame
from sharp.live.graph import Graph
from sharp.live.grouping import Grouping, fit_grouping
from sharp.live.metric import Metric
from sharp.live.moment import CALM_STEPS, Moment, graph_of, parted, seated
from sharp.live.pins import Pin, released
from sharp.live.shapes import Shapes
from sharp.live.system import UNIT, residual
from sharp.randomness import seeded

OPENING_STEPS = 2000
OPENING_WORK = 10**7
"""In rows times steps: a large projection opens before it is quite at rest."""
QUIET_STEPS = 60
"""Clusters are learned again once the context has held still this long, or the layout has."""
STALE_STEPS = 240
"""Or after this long in any case, for a context that never holds still."""
GUIDES = 3


def opened(context: Context) -> Moment:
    """Lay the rows out as a fit does, and let them come to rest."""
    plain = graph_of(context, Metric(context), None)
    layout = _laid_out(plain, context)
    grouping = fit_grouping(plain.metric, layout)
    graph = graph_of(context, plain.metric, grouping) if context.blend else plain
    moment = started(context, graph, grouping, layout)
    for _ in range(min(OPENING_STEPS, OPENING_WORK // len(layout))):
        if (moment := moment.stepped(moment.gains)).is_calm:
            break
    shapes = Shapes.about(context, grouping, moment.layout)
    return replace(moment, shapes=shapes, origins=moment.layout, steps=0)


def started(context: Context, graph: Graph, grouping: Grouping, layout: Tensor) -> Moment:
    context.choice.assign(grouping.classes.tolist())
    layout = parted(layout, graph, context)
    shapes = Shapes.about(context, grouping, layout)
    holds, flow, offsets = seated(context, graph, grouping, layout)
    return Moment(context, graph, holds, flow, offsets, grouping, shapes, layout)


def advanced(moment: Moment, gains: Gains) -> Moment:
    moment = moment.stepped(gains)
    if moment.stale is None:
        return moment
    since, changed = moment.stale
    due = moment.steps >= min(changed + QUIET_STEPS, since + STALE_STEPS)
    return regrouped(moment) if due or moment.is_calm else moment


def settled(
    moment: Moment, tolerance: float, max_steps: int, flowing: bool
) -> tuple[Moment, Settling]:
    first = moment.steps
    while moment.stale and moment.steps - first < max_steps:
        moment = advanced(moment, moment.gains)
    system, left = moment.system, max_steps - (moment.steps - first)
    if flowing:
        state, steps = by_flow(system, moment.flow.state, moment.gains, tolerance, left)
    else:
        state, steps = by_descent(system, moment.flow.state, tolerance, left)
    force = residual(system.force(state))
    converged = force <= tolerance and moment.stale is None
    moment = replace(moment, flow=Flow.still(state), offsets=None, steps=moment.steps + steps)
    moment = replace(moment, calm=CALM_STEPS if converged else 0)
    return moment, Settling(converged, force, tolerance, moment.steps - first)


def regrouped(moment: Moment) -> Moment:
    context, metric, layout = moment.context, moment.graph.metric, moment.layout
    grouping = fit_grouping(metric, layout, moment.grouping)
    shapes = moment.shapes.kept_for(context, grouping, layout)
    moment = replace(moment, grouping=grouping, shapes=shapes, stale=None)
    if context.blend:
        return moment.under(graph_of(context, metric, grouping))
    return moment.under(moment.graph) if any(pin.ids is None for pin in context.pins) else moment


def with_options(moment: Moment, options: dict[str, Any]) -> Moment:
    before, context = moment.context, moment.context.with_options(**options)
    reweighted = bool((context.weights != before.weights).any())
    moment = replace(moment, context=context)
    if options.keys() & SHAPE_OPTIONS:
        context.choice.assign(moment.grouping.classes.tolist())
        moment = replace(moment, shapes=Shapes.about(context, moment.grouping, moment.layout))
        moment.shapes.place()
    size = context.settings.n_neighbors
    if not reweighted and (context.blend, size) == (moment.graph.blend, moment.graph.size):
        return moment
    metric = Metric(context) if reweighted else moment.graph.metric
    if reweighted:
        drifted = metric.weights_drifted(moment.grouping.preparation)
        moment = _outdated(moment) if drifted or moment.stale else moment
    moment = replace(moment, origins=moment.layout, gains=moment.gains.safe())
    return moment.under(graph_of(context, metric, moment.grouping))


def with_data(moment: Moment, X: Any, y: Any, ids: Any) -> Moment:
    before = moment.context
    frame, sources = before.frame.next(before.model, X, y, ids)
    context = replace(before, frame=frame, pins=_followed_pins(before, frame))
    metric = Metric(context, moment.graph.metric.preparation)
    if drifted := metric.data_drifted():
        context = replace(context, reference=frame)
        metric = Metric(context)
    stayed = sources != NEW
    layout = moment.layout[sources]
    if not stayed.any():
        layout = _laid_out(graph_of(context, metric, None), context)
    elif not stayed.all():
        guides = nearest(metric.features[~stayed], metric.features[stayed], GUIDES)
        layout[~stayed] = layout[stayed][guides].median(1).values

    grouping = moment.grouping.applied_to(frame.rows)
    if _relabelled(before.frame, frame, sources):
        grouping = fit_grouping(metric, layout, grouping)
        moment = replace(moment, stale=None)
    elif drifted:
        moment = _outdated(moment)
    shapes = moment.shapes.kept_for(context, grouping, layout)
    moment = replace(moment, context=context, grouping=grouping, shapes=shapes, origins=layout)
    graph = graph_of(context, metric, grouping)
    return replace(moment, gains=moment.gains.safe()).on(graph, parted(layout, graph, context))


def _laid_out(graph: Graph, context: Context) -> Tensor:
    settings = context.settings
    neighbours = graph.edges[0][:, : settings.n_neighbors]
    with seeded(context.seed):
        nodes = lay_out(
            graph.nodes, neighbours, settings.n_components, settings.effort, settings.progress
        )
    nodes -= nodes.mean(0)
    return nodes[graph.copies] / max(radius(nodes), UNIT)


def _outdated(moment: Moment) -> Moment:
    since = moment.stale[0] if moment.stale else moment.steps
    return replace(moment, stale=(since, moment.steps))


def _followed_pins(context: Context, frame: Frame) -> tuple[Pin, ...]:
    """A row that leaves takes its pin along."""
    return released(context.pins, context.frame.ids[~context.frame.ids.isin(frame.ids)])


def _relabelled(before: Frame, now: Frame, sources: Tensor) -> bool:
    if before.labels is None or now.labels is None:
        return before.labels is not now.labels
    if before.labels.classes.tolist() != now.labels.classes.tolist():
        return True
    stayed = sources != NEW
    return not torch.equal(before.labels.codes[sources[stayed]], now.labels.codes[stayed])
