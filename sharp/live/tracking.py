"""From one frame of data to the next."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from sharp.layout.neighbours import nearest
from sharp.live.frames import NEW, Frame
from sharp.live.grouping import fit_grouping
from sharp.live.memory import DRIFT
from sharp.live.metric import Metric
from sharp.live.moment import Moment, graph_of, parted
from sharp.live.pins import released
from sharp.live.steering import laid_out
from sharp.live.system import residual

GUIDES = 3
LEAP = 0.3
"""A row leaps if its data has moved by this share of the spread, and its like are this far off."""
SETTLED_FORCE = 1e-6


def with_data(moment: Moment, X: Any, y: Any, ids: Any, inertia: float) -> Moment:
    before = moment.context
    frame, sources = before.frame.next(before.model, X, y, ids)
    gone = before.frame.ids[~before.frame.ids.isin(frame.ids)]
    context = replace(before, frame=frame, pins=released(before.pins, gone))
    metric = Metric(context, moment.graph.metric.preparation)
    moves, change = metric.moves_since(before.frame), metric.change_since(before.frame)
    if drifted := metric.change_since(before.reference) > DRIFT:
        context = replace(context, reference=frame)
        metric = Metric(context)

    arrived, origins = sources == NEW, moment.layout[sources]
    if arrived.all():
        layout, inertia = laid_out(graph_of(context, metric, None)), 0
    else:
        layout = _beside_their_like(origins, metric.features, arrived, moves > LEAP)
    origins[arrived] = layout[arrived]
    # A layout that only looks at rest would go on creeping, and that would pass for change.
    creeping = moment.is_calm and not moment.tethers and _force(moment) > SETTLED_FORCE
    leapt = arrived | (layout != origins).any(1)
    memory = before.memory.after(1.0 if creeping else change, sources, leapt, layout, inertia)
    context = replace(context, memory=memory)

    grouping = moment.grouping.applied_to(context, sources)
    if relabelled := _relabelled(before.frame, frame, sources):
        grouping = fit_grouping(metric, layout, grouping)
        moment = replace(moment, stale=None)
    elif drifted:
        moment = moment.outdated()
    shapes = moment.shapes.kept_for(context, grouping, layout)
    graph = graph_of(context, metric, grouping, earlier=(moment.graph.following, sources))
    following = replace(moment, context=context, grouping=grouping, shapes=shapes)
    following = following.changed(origins).on(graph, parted(layout, graph))
    # The same data again must not wake a layout that has cooled.
    same = change < 1e-12 and not (relabelled and context.blend)
    return replace(following, age=moment.age) if same else following


def _beside_their_like(
    layout: Tensor, features: Tensor, arrived: Tensor, changed: Tensor
) -> Tensor:
    """Seat the arrivals, and the few rows whose way to their new neighbours is long.

    On that way, a row could be caught behind another cluster.
    """
    movers = changed if 2 * changed.sum() < len(changed) else arrived
    if not movers.any():
        return layout.clone()
    guides = nearest(features[movers], features[~movers], GUIDES)
    seats = layout.clone()
    seats[movers] = layout[~movers][guides].median(1).values
    return torch.where((arrived | ((seats - layout).norm(dim=1) > LEAP))[:, None], seats, layout)


def _force(moment: Moment) -> float:
    return residual(moment.system.force(moment.flow.state))


def _relabelled(before: Frame, now: Frame, sources: Tensor) -> bool:
    if before.labels is None or now.labels is None:
        return before.labels is not now.labels
    if before.labels.classes.tolist() != now.labels.classes.tolist():
        return True
    stayed = sources != NEW
    return not torch.equal(before.labels.codes[sources[stayed]], now.labels.codes[stayed])
