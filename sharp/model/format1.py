"""The migration from format 1, which held a tree of records, to a list of operators.

The numbers in this file were constants of the release that wrote that format.
"""

from types import SimpleNamespace
from typing import Any

import torch

from sharp.data.features import Preparation
from sharp.model.model import AnchorSeeds, Model, Skeleton
from sharp.model.operators.classification import (
    NO_OVERRIDES,
    Assignment,
    RadialBasis,
    RadialNetwork,
)
from sharp.model.operators.entropic import EntropicMap, WaveInterpolation
from sharp.model.operators.finishing import Blend, Confinement, NoiseBand, SphereCharts
from sharp.model.operators.inverse import Anchors, Restoration
from sharp.model.operators.marks import Novelty, Parts
from sharp.model.operators.perceptron import Perceptron
from sharp.model.operators.variational import VariationalDecoder, VariationalEncoder
from sharp.model.program import ByCluster, Step
from sharp.neighbors.exact import nearest
from sharp.shapes.fitted import ClusterShape


def old_record(kind: str, fields: dict[str, Any]) -> Any:
    kept = {"ClusterShape": ClusterShape, "Perceptron": Perceptron}
    return kept.get(kind, SimpleNamespace)(**fields)


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    fitted = dict(content["fitted"])
    old = fitted.pop("_projection")
    anchors, variational = old.anchors, hasattr(old.encoder, "network")
    forward, inverse = (_variational if variational else _transport)(old.encoder)
    if old.shaping is None:
        forward.append(Step.of(Blend(0.0), "layout layout", "points"))
        inverse.insert(0, Step.of(Blend(0.0), "points points", "layout"))
    else:
        forward += _shaping(old.shaping, old.noise, len(fitted["classes_"]))
        inverse.insert(0, Step.of(_anchors(anchors), "points", inverse[0].inputs[0]))
    points, numbers = (
        {cluster: getattr(parts, name) for cluster, parts in old.parts.items()}
        for name in ("points", "numbers")
    )
    forward.append(Step.of(Parts(points, numbers), "clusters layout", "parts"))
    seeds = AnchorSeeds(anchors.clusters, anchors.positions, anchors.codes)
    model = Model(forward, inverse, old.shapes, _skeleton(old, len(fitted["classes_"])), seeds)
    return {"options": content["options"], "fitted": fitted, "model": model}


def _transport(encoder: Any) -> tuple[list[Step], list[Step]]:
    preparation, old = _preparation(encoder.preparation), encoder.classifier
    network = RadialNetwork(RadialBasis(**vars(old.bumps)), old.weights, old.bias)
    novelty = Novelty(encoder.landmarks.origin, encoder.landmarks.centres, encoder.usual_distance)
    locators = {
        cluster: WaveInterpolation(
            it.origin, it.centres, 12, 3, it.positions, it.reach, it.waves, it.amplitudes
        )
        for cluster, it in encoder.locators.items()
    }
    forward = [
        Step.of(preparation, "rows", "features residuals"),
        Step.of(network, "features", "logits"),
        Step.of(Assignment(**vars(encoder.exceptions)), "rows logits", "clusters"),
        Step.of(novelty, "features residuals", "novelty"),
        Step.of(ByCluster(locators), "clusters features", "layout"),
    ]
    return forward, [Step.of(Restoration(preparation), "features", "rows")]


def _variational(old: Any) -> tuple[list[Step], list[Step]]:
    preparation, network = _preparation(old.inputs.preparation), vars(old.network)
    decoder = VariationalDecoder(network["decoder"], old.inputs.low, old.inputs.span)
    own = {name: value for name, value in vars(old).items() if name not in {"inputs", "network"}}
    encoder = VariationalEncoder(**network | own | {"decoder": decoder})
    forward = [
        Step.of(preparation, "rows", "features residuals"),
        Step.of(encoder, "rows features residuals", "layout logits novelty"),
        Step.of(NO_OVERRIDES, "rows logits", "clusters"),
    ]
    restoration = Step.of(Restoration(preparation), "features", "rows")
    return forward, [Step.of(decoder, "layout", "features"), restoration]


def _preparation(old: Any) -> Preparation:
    offset, factor = torch.tensor(old.offset), torch.tensor(old.factor)
    return Preparation(offset, factor, old.cosine, old.radius, old.components)


def _shaping(old: Any, noise: int | None, n_classes: int) -> list[Step]:
    maps = {
        cluster: NoiseBand(**vars(it), clearance=0.3)
        if cluster == noise
        else EntropicMap(**vars(it) | {"potentials": list(it.potentials)})
        for cluster, it in old.maps.items()
    }
    steps = [Step.of(ByCluster(maps), "clusters layout", "shaped")]
    if balls := {c: Confinement(it.centres, it.radii, 8) for c, it in old.interiors.items()}:
        steps.append(Step.of(ByCluster(balls), "clusters shaped", "shaped"))
    if old.frames:
        frames = [old.frames.get(c, torch.eye(3, dtype=torch.float64)) for c in range(n_classes)]
        steps.append(Step.of(SphereCharts(torch.stack(frames)), "clusters shaped", "shaped"))
    blend = Blend(old.strength, 1.5 if old.frames else None)
    return [*steps, Step.of(blend, "layout shaped", "points")]


def _anchors(old: Any) -> Anchors:
    beside = old.places[nearest(old.places, old.places, 2)[:, -1]]
    spacing = (old.places - beside).square().sum(1).median().clamp(min=1e-12)
    return Anchors(old.places, spacing.repeat(len(beside)), old.codes)


def _skeleton(old: Any, n_classes: int) -> Skeleton:
    """The sketch left noise out, so the anchors stand in for that."""
    points = dict(zip(old.sketch.clusters, old.sketch.points, strict=True))
    counts = torch.zeros(n_classes, dtype=torch.float64)
    counts[old.sketch.clusters] = old.sketch.counts.double()
    if old.noise is not None and (noisy := old.anchors.clusters == old.noise).any():
        points[old.noise] = old.anchors.positions[noisy]
    clusters = torch.cat([torch.full((len(own),), cluster) for cluster, own in points.items()])
    return Skeleton(clusters, torch.cat(list(points.values())), counts, old.noise, given="layout")
