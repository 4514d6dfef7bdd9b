"""Between a fitted `ShaRP` and a live projection, both ways."""

import copy
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
import torch
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from sharp.clusters.pseudo import NOISE
from sharp.errors import LabelWarning
from sharp.estimator import ShaRP
from sharp.live.context import Context
from sharp.live.frames import Frame
from sharp.live.gains import COOLING
from sharp.live.grouping import Grouping
from sharp.live.linear import instability
from sharp.live.memory import TETHER, Memory
from sharp.live.metric import Metric
from sharp.live.moment import CALM_STEPS, Moment, graph_of
from sharp.live.shapes import Shapes
from sharp.live.steering import regrouped, started
from sharp.methods.encoder import LayoutEncoder
from sharp.methods.projection import Projection
from sharp.networks.classifier import confidence_in
from sharp.networks.holdout import Holdout
from sharp.progress import Progress
from sharp.randomness import seeded
from sharp.settings import CLUSTERERS
from sharp.shaping.moulds import Mould

HEADROOM = 1.5
"""A model's picture is held this much more firmly than would just keep it stable."""
_COLUMNS = ("_column_names", "feature_names_in_", "n_features_in_")
_BORROWED = ("class_blend", "unlabeled", "noise_label", "random_state")


def resumed(model: ShaRP, X: Any, y: Any, ids: Any) -> Moment:
    """The rows where the model puts them, in its clusters and its shapes."""
    check_is_fitted(model)
    projection, encoder = model._projection, model._projection.encoder
    if not isinstance(encoder, LayoutEncoder) or projection.shaping is None:
        raise ValueError("Only a model with method='transport' has a layout to steer.")
    template = clone(model)
    if isinstance(model.clusterer, str) and model.clusterer not in CLUSTERERS:
        warnings.warn(
            f"A file doesn't hold {model.clusterer}, so clusters will be found by 'auto'.",
            stacklevel=3,
        )
        template.set_params(clusterer="auto")
    vars(template).update({name: vars(model)[name] for name in _COLUMNS if name in vars(model)})
    accuracy = model.holdout_accuracy_
    if y is None and accuracy is not None:
        y = model.predict(X)
    frame = Frame.first(template, X, y, ids, reset=False)
    context = Context.first(template, frame, model._seed)
    reading = encoder.read(frame.rows)
    clusters, layout = reading.clusters, reading.positions
    # Only the accuracy of a model's holdout is saved.
    holdout = None if accuracy is None else Holdout(accuracy, torch.empty(0, 0))
    confidence = confidence_in(clusters, reading.logits)
    grouping = Grouping(
        model.classes_,
        projection.noise,
        encoder.preparation,
        encoder.classifier,
        holdout,
        clusters,
        confidence,
    )
    moment = started(context, graph_of(context, Metric(context), grouping), grouping, layout)
    moment = replace(moment, shapes=Shapes.given(context, grouping, layout, projection.shapes))
    known = frame.labels is None or (
        holdout is not None and set(frame.labels.classes.tolist()) <= set(model.classes_.tolist())
    )
    return _held(moment if known else regrouped(moment))


def _held(moment: Moment) -> Moment:
    """At rest where it is, which the live cost alone wouldn't leave it."""
    context, graph, layout = moment.context, moment.graph, moment.layout
    graph = graph.with_followers_at(layout)
    force = moment.system.cost.force(moment.flow.state)
    strength = TETHER + HEADROOM * instability(moment.system, moment.flow.state)
    memory = Memory(layout, strength, balance=-force.T[graph.copies])
    moment = replace(moment, context=replace(context, memory=memory)).on(graph, layout)
    return replace(moment, age=COOLING[1], calm=CALM_STEPS)


def fitted(moment: Moment, shifts: dict[Any, Tensor]) -> ShaRP:
    """`shifts` say where each cluster's shape is drawn."""
    context, frame = moment.context, moment.context.frame
    model = clone(context.model).set_params(class_blend="auto", random_state=context.seed)
    X = frame.rows
    if names := context.model._column_names:
        X = X if sparse.issparse(X) else pd.DataFrame(X, columns=names)
    if isinstance(model.shape, Mapping):  # it may name a class that has left the data
        classes = moment.grouping.classes.tolist()
        spaces = zip(classes, context.spaces(classes), strict=True)
        model.set_params(shape={c: space.shape for c, space in spaces if c in shifts})
    y, layout = frame.y, moment.layout.numpy()
    with warnings.catch_warnings():
        if frame.labels is None:
            # The clusters on view stand in for labels, so that they aren't sought a second time.
            y = moment.grouping.labels
            model.set_params(unlabeled=None, noise_label=NOISE)
            warnings.simplefilter("ignore", LabelWarning)
        model.fit(X, y, layout=layout)
        if context.blend == 1:
            # A row that the model puts in another class must be at that class's point.
            model.fit(X, y, layout=pd.DataFrame(layout).groupby(model.labels_).transform("median"))
    if frame.labels is None:
        model.holdout_accuracy_ = model.holdout_recall_ = None
    if not hasattr(context.model, "feature_names_in_"):
        vars(model).pop("feature_names_in_", None)
    moulds = {label: moment.shapes.moulds[label].moved(shift) for label, shift in shifts.items()}
    with seeded(context.seed):
        model._projection = _in_moulds(model._projection, model.classes_.tolist(), moulds)
    options = {name: getattr(context.model, name) for name in _BORROWED}
    return model.set_params(**copy.deepcopy(options))


def _in_moulds(projection: Projection, classes: list[Any], moulds: dict[Any, Mould]) -> Projection:
    """With the shapes that are on view, unless the model sees a class that has none there."""
    sketch = projection.sketch
    if projection.shaping is None or any(classes[c] not in moulds for c in sketch.clusters):
        return projection
    own = {cluster: moulds[classes[cluster]] for cluster in sketch.clusters}
    return projection.filling(own, projection.shaping.strength, Progress())
