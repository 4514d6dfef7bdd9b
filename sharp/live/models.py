"""Between a fitted `ShaRP` and a live projection, both ways."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sklearn.base import clone

from sharp.estimator import ShaRP
from sharp.layout.tethers import TETHER
from sharp.live.context import Context
from sharp.live.coupling import Coupling
from sharp.live.frames import Frame
from sharp.live.linear import instability
from sharp.live.membership import Membership
from sharp.live.memory import Memory
from sharp.live.picture import Picture
from sharp.live.pins import Holds
from sharp.live.scene import Scene
from sharp.live.state import State, pinned_rows
from sharp.live.steering import finished, regroup, resting
from sharp.methods.nodes import Nodes
from sharp.methods.reshaping import LEAST_SIZE
from sharp.methods.transport.compiling import compile_embedding, grouping_of, loose_shapes
from sharp.methods.transport.engine import Embedding
from sharp.model.operators.classification import Assignment, override_keys
from sharp.model.passes import over_rows
from sharp.saving import COLUMNS
from sharp.settings import CLUSTERERS
from sharp.shaping.region import Region

HEADROOM = 1.5
"""A given layout is held this much more firmly than would just keep it stable."""


def resumed(estimator: ShaRP, X: Any, y: Any, ids: Any) -> State:
    """The rows where the model puts them, in its clusters and its shapes."""
    fit = estimator._as_fit()
    if (model := fit.model).is_variational:
        raise ValueError("Only a model with method='transport' has a layout to steer.")
    template = _unfitted(estimator)
    if isinstance(template.clusterer, str) and template.clusterer not in CLUSTERERS:
        warnings.warn(
            f"A file doesn't hold {template.clusterer}, so clusters will be found by 'auto'.",
            stacklevel=3,
        )
        template.set_params(clusterer="auto")
    if y is None and fit.holdout:
        y = estimator.predict(X)
    context = Context.first(
        template, Frame.first(template, X, y, ids, reset=False), estimator._seed
    )

    nodes, grouping = Nodes(context.task, model.preparation), grouping_of(fit)
    membership = Membership.of(grouping, nodes)
    layout, places = over_rows(model, ["layout", "shaped"], context.frame.rows)
    regions = {cluster: Region(shape) for cluster, shape in loose_shapes(model).items()}
    for cluster, region in regions.items():
        own = membership.clusters == cluster
        places[own] = model.shapes[cluster].carried(places[own], region.shape)
    coupling = Coupling.of(membership.partition(nodes), context.blend, membership.clusters, layout)
    scene = Scene(coupling.partition, grouping, regions)
    picture = Picture.still(scene, coupling.following, places[nodes.rows], context)
    picture = replace(picture, attachment=picture.attachment.at(places, places[nodes.sampled]))
    if model.skeleton.tightness < LEAST_SIZE:  # its rows have no places inside their shapes yet
        picture = picture.warmed(1.0).finished(nodes.features[:, :1].expand_as(picture.start))
    now = resting(context, coupling.with_followers_at(layout), membership, picture, layout)
    labels = context.frame.labels
    if labels and not (fit.holdout and set(labels.classes.tolist()) <= set(fit.classes.tolist())):
        now = replace(finished(regroup(now.outdated())), age=now.age, calm=now.calm)
    return _held(now) if model.skeleton.given else now


def _held(now: State) -> State:
    """The user's own layout isn't at rest under X's neighbours, so a force must make it so."""
    force = now.system.cost.force(now.flow.state)
    strength = TETHER + HEADROOM * instability(now.system, now.flow.state)
    memory = Memory(now.layout, strength, balance=-force.T[now.coupling.copies])
    held = replace(now, context=replace(now.context, memory=memory)).on(now.coupling, now.layout)
    return replace(held, age=now.age, calm=now.calm)


def fitted(now: State) -> ShaRP:
    """The state, compiled as a fit's is."""
    now = finished(regroup(now) if now.pending else now)
    context, picture, estimator = now.context, now.picture, _unfitted(now.context.model)
    if isinstance(estimator.shape, Mapping):  # it may name a class that has left the data
        shapes = {picture.scene.label(c): each.shape for c, each in picture.shapes.items()}
        estimator.set_params(shape=shapes)
    fit = compile_embedding(_embedding(now))
    return estimator._adopt(fit, context.frame.labels, picture.clusters, context.seed)


def _embedding(now: State) -> Embedding:
    context, picture, rows = now.context, now.picture, now.context.frame.rows
    partition = picture.scene.partition.under(context.task)
    nodes, scene = partition.nodes, replace(picture.scene, partition=partition)
    regions = {cluster: Region(shape) for cluster, shape in picture.shapes.items()}
    skeleton = scene.sited(now.layout[nodes.rows], regions)
    skeleton = replace(skeleton, given=None if context.memory.balance is None else "layout")

    drawn = now.view.places
    pushed = Holds.of(pinned_rows(context, None), *drawn.shape).imposed(drawn) - drawn
    places = skeleton.layout.clone()
    for cluster, own in scene.groups.items():
        places[own] = scene.regions[cluster].shape.carried(
            picture.places[own], regions[cluster].shape
        )
        places[own] += pushed[nodes.rows[own]] / max(skeleton.tightness, LEAST_SIZE)

    # A row that a close call has left in its old cluster becomes an override.
    grouping, clusters = scene.grouping.restricted(partition.clusters.unique()), picture.clusters
    differs = clusters != grouping.logits(rows).argmax(1)
    overrides = Assignment.overriding(override_keys(rows[differs.numpy()]), clusters[differs])
    grouping, neighbours = replace(grouping, assignment=overrides), nodes.usual_neighbours
    return Embedding(
        partition,
        grouping,
        skeleton,
        lambda: (regions, places),
        neighbours,
        partition.connectivity(classifier=grouping.classifier),
    )


def _unfitted(estimator: ShaRP) -> ShaRP:
    """With the same options, and for the same columns."""
    copy = clone(estimator)
    vars(copy).update({name: vars(estimator)[name] for name in COLUMNS if name in vars(estimator)})
    return copy
