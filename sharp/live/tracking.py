"""From one frame of data to the next."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from sharp.data.features import Preparation
from sharp.live.coupling import Coupling
from sharp.live.frames import NEW, Frame
from sharp.live.memory import DRIFT
from sharp.live.pins import released
from sharp.live.state import State, untied
from sharp.live.steering import finished, redraw, regroup
from sharp.live.system import residual
from sharp.methods.nodes import Nodes
from sharp.methods.transport.engine import first_layout
from sharp.neighbors.exact import nearest

LEAP = 0.3
"""A row leaps if its data has moved by this share of the spread, and its like are this far off."""


def with_data(now: State, X: Any, y: Any, ids: Any, inertia: float, regroup: bool) -> State:
    frame, sources = now.context.frame.next(now.context.model, X, y, ids)
    return _with_frame(now, frame, sources, inertia, regroup)


def with_labels(now: State, y: Any, options: dict[str, Any]) -> State:
    """`options` say how the labels are used."""
    context = now.context.with_options(**options)
    frame = context.frame.relabelled(context.model, y)
    now = replace(now, context=replace(context, reference=frame)).outdated()
    return _with_frame(now, frame, torch.arange(len(frame.ids)), 1.0, regroup=True)


def caught_up(now: State, fill: bool) -> State:
    """With every row in the shape of its due cluster, though the layout has taken no step."""
    now = regroup(now) if now.pending else now
    return (
        finished(now) if fill else replace(now, picture=replace(now.picture, before=None, fading=0))
    )


def _with_frame(now: State, frame: Frame, sources: Tensor, inertia: float, regroup: bool) -> State:
    before = now.context
    gone = before.frame.ids[~before.frame.ids.isin(frame.ids)]
    context = replace(before, frame=frame, pins=released(before.pins, gone))
    nodes = Nodes(context.task, now.nodes.preparation)
    features = nodes.preparation.features(frame.rows)
    moves, change = _moves(features, frame, before.frame, nodes.preparation)
    if drifted := _moves(features, frame, before.reference, nodes.preparation)[1] > DRIFT:
        context = replace(context, reference=frame)
        nodes = context.nodes()

    arrived, origins = sources == NEW, now.layout[sources]
    if arrived.all():
        layout, inertia = (
            first_layout(nodes).layout[nearest(features, features[nodes.rows], 1)[:, 0]],
            0,
        )
    else:
        layout = _beside_their_like(origins, features, arrived, moves > LEAP)
    origins[arrived] = layout[arrived]
    # A layout that only looks at rest would go on creeping, and that would pass for change.
    creeping = now.is_calm and not now.tethers and _force(now) > 1e-6
    leapt = arrived | (layout != origins).any(1)
    memory = before.memory.after(1.0 if creeping else change, sources, leapt, layout, inertia)
    context = replace(context, memory=memory)

    membership = now.membership.applied_to(nodes, sources)
    relabelled, outdated = _relabelled(before.frame, frame, sources), drifted or bool(now.pending)
    if at_once := regroup and outdated:
        # Close calls go to the clusters that were drawn, not to an outdated classifier's.
        drawn = torch.where(arrived, membership.clusters, now.membership.clusters[sources])
        membership = replace(membership, clusters=drawn)
    if relabelled or at_once:
        membership = membership.relearned(nodes, tracking=not relabelled)
    coupling = Coupling.of(membership.partition(nodes), context.blend, membership.clusters, layout)
    kept = torch.where(leapt, NEW, sources)
    picture = redraw(now, context, coupling, membership, layout, kept, rearrange=at_once)
    following = replace(now, context=context, membership=membership, picture=picture)
    following = following.changed(origins).on(coupling, untied(layout, coupling))
    if at_once:
        places = torch.where(arrived[:, None], following.view.places, now.view.places[sources])
        following = replace(
            following, picture=picture.fading_from(now.view._replace(places=places))
        )
    if relabelled or at_once:
        following = replace(following, pending=None)
    elif outdated:
        following = following.outdated()
    # The same data again must not wake a layout that has cooled.
    same = change < 1e-12 and not (relabelled and context.blend)
    return replace(following, age=now.age) if same else following


def _moves(
    features: Tensor, frame: Frame, earlier: Frame, preparation: Preparation
) -> tuple[Tensor, float]:
    """How much each row has changed, as a share of the rows' spread: 1 at most, or if it is new.

    And the mean of that, where each row that has left adds 1.
    """
    sources = torch.from_numpy(earlier.ids.get_indexer(frame.ids))
    before = preparation.features(earlier.rows)
    spread = (before - before.mean(0)).norm(dim=1).median().clamp(min=1e-30)
    moves = ((features - before[sources]).norm(dim=1) / spread).clamp(max=1)
    moves = torch.where(sources == NEW, 1.0, moves)
    return moves, float(moves.sum() + (~earlier.ids.isin(frame.ids)).sum()) / len(moves)


def _beside_their_like(
    layout: Tensor, features: Tensor, arrived: Tensor, changed: Tensor
) -> Tensor:
    """Seat the arrivals, and the few rows whose way to their new neighbours is long.

    On that way, a row could be caught behind another cluster.
    """
    movers = changed if 2 * changed.sum() < len(changed) else arrived
    if not movers.any():
        return layout.clone()
    guides = nearest(features[movers], features[~movers], 3)
    seats = layout.clone()
    seats[movers] = layout[~movers][guides].median(1).values
    return torch.where((arrived | ((seats - layout).norm(dim=1) > LEAP))[:, None], seats, layout)


def _force(now: State) -> float:
    return residual(now.system.force(now.flow.state))


def _relabelled(before: Frame, now: Frame, sources: Tensor) -> bool:
    if before.labels is None or now.labels is None:
        return before.labels is not now.labels
    if before.labels.classes.tolist() != now.labels.classes.tolist():
        return True
    stayed = sources != NEW
    return not torch.equal(before.labels.codes[sources[stayed]], now.labels.codes[stayed])
