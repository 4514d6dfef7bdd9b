"""A model's steps from its clusters to the plot: after a fit, and again for other shapes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn.functional import embedding_bag

from sharp.data.groups import members
from sharp.data.sampling import stratified_sample
from sharp.methods.prototypes import mean_among, search_among
from sharp.model.model import AnchorSeeds, Model, Skeleton
from sharp.model.operators.finishing import Blend, SphereCharts
from sharp.model.operators.inverse import Anchors
from sharp.model.program import ByCluster, Step, run
from sharp.neighbors.graph import Graph, graph_width, graph_within, knn_graph
from sharp.randomness import stream
from sharp.settings import Settings
from sharp.shapes.parameters import ParameterSpace
from sharp.shaping.globe import SPHERE_SCALE
from sharp.shaping.noise import fit_noise_band
from sharp.shaping.region import Region
from sharp.shaping.stages import fill_shapes, place_shapes

MAX_EDGES = 32
"""For each node inside a shape. Further ones would add to the file, and not to the detail."""
MAX_ANCHORS = 2048
"""More give the inverse more detail, and take longer."""
LEAST_SIZE = 0.05
"""Of a shape whose rows have drawn together to a point, so that it still has an outline."""


def with_edges(skeleton: Skeleton, graph: Graph) -> Skeleton:
    """In the narrow types that the file holds, so that a loaded model is shaped as this one is."""
    graph = graph.narrowed(MAX_EDGES)
    neighbours = graph.neighbours.numpy().astype(np.min_scalar_type(len(skeleton.clusters)))
    return replace(skeleton, neighbours=neighbours, weights=graph.weights.half())


def shape_nodes(
    skeleton: Skeleton, spaces: list[ParameterSpace], settings: Settings, seed: int
) -> tuple[dict[int, Region], Tensor]:
    """Seeded afresh, so that reshaping a model gives what fitting that shape would have."""
    with stream(seed):
        regions = place_shapes(skeleton, spaces, settings)
        return regions, fill_shapes(skeleton, regions, settings)


def reshaped(model: Model, spaces: list[ParameterSpace], settings: Settings, seed: int) -> Model:
    skeleton, clusters, layout = model.skeleton, model.skeleton.clusters, model.skeleton.layout
    if skeleton.neighbours is None:
        with stream(seed):
            graph = knn_graph(layout, graph_width(settings.n_neighbors))
            skeleton = with_edges(skeleton, graph := graph_within(graph, layout, clusters))
            crowd = max(float(skeleton.counts.sum()) / len(layout), 1)
            search = search_among(clusters, layout, layout, graph.neighbours, crowd)
        step = Step.of(search, "clusters layout", "near weights")
        model = _with_steps(model, {"near"}, [step])
    regions, places = shape_nodes(skeleton, spaces, settings, seed)
    return with_shaping(model, regions, places, settings.shape_strength)


def with_shaping(
    model: Model, regions: Mapping[int, Region], places: Tensor, strength: float
) -> Model:
    """The model with these shapes, and with its nodes at these places."""
    skeleton = model.skeleton
    regions, places = tighten(regions, skeleton.clusters, places, skeleton.tightness)
    shapes = {cluster: region.shape for cluster, region in regions.items()}
    steps = [Step.of(mean_among(places, skeleton.clusters), "clusters near weights", "shaped")]
    finishes: dict[int, object] = {c: it.confinement for c, it in regions.items() if it.confinement}
    if skeleton.noise is not None:
        finishes[skeleton.noise] = fit_noise_band(skeleton.clusters, skeleton.layout, shapes)
    if finishes:
        steps.append(Step.of(ByCluster(finishes), "clusters shaped", "shaped"))
    if frames := {c: it.frame for c, it in regions.items() if it.frame is not None}:
        every = [frames.get(c, torch.eye(3).double()) for c in range(len(skeleton.counts))]
        steps.append(Step.of(SphereCharts(torch.stack(every)), "clusters shaped", "shaped"))
    steps.append(Step.of(Blend(1.0, SPHERE_SCALE if frames else None), "layout shaped", "points"))
    model = _with_steps(model, {"shaped", "points"}, steps)
    return at_strength(replace(model, shapes=shapes), strength)


def _with_steps(model: Model, outdated: set[str], steps: list[Step]) -> Model:
    """With these steps at the end, and without those that gave the `outdated` values."""
    kept = [step for step in model.forward if outdated.isdisjoint(step.outputs)]
    return replace(model, forward=[*kept, *steps])


def at_strength(model: Model, strength: float) -> Model:
    """The shapes stay where they are, which a refit or steering may have chosen."""
    blend, seeds = replace(model.operator("points"), strength=strength), model.seeds
    # At full strength the plain layout counts for nothing, so no row need be placed in it.
    step = Step.of(blend, "shaped shaped" if strength == 1 else "layout shaped", "points")
    model = _with_steps(model, {"points"}, [step])
    if model.skeleton.neighbours is None:
        given = {"layout": seeds.inputs.double()}
    else:
        near = seeds.inputs[:, None]
        given = {"near": near, "weights": torch.ones_like(near, dtype=torch.float64)}
    (places,) = run(model.forward, ["points"], clusters=seeds.clusters, **given)
    gaps = KDTree(places).query(places, [min(2, len(places))])[0]
    spacings = torch.from_numpy(gaps[:, 0] ** 2)
    for own in members(seeds.clusters).values():
        spacings[own] = spacings[own].median().clamp(min=1e-12)
    rest = [step for step in model.inverse if "points" not in step.inputs]
    first = Step(Anchors(places, spacings, seeds.codes), ("points",), rest[0].inputs)
    return replace(model, inverse=[first, *rest])


def anchor_seeds(clusters: Tensor, values: Tensor, neighbours: Tensor) -> AnchorSeeds:
    """Some of the nodes, each with the mean of the values around it. A small table averages few."""
    chosen = stratified_sample(clusters, MAX_ANCHORS)
    around = torch.cat([chosen[:, None], neighbours[chosen, : min(len(values) // 100, 8)]], dim=1)
    means = embedding_bag(around, values.contiguous(), mode="sum") / around.shape[1]
    return AnchorSeeds(clusters[chosen], chosen, means.float())


def tightness_at(blend: float) -> float:
    """Up to the usual λ shapes keep their size. From there they shrink, to points at 1."""
    return min(2 * (1 - blend), 1.0)


def tighten(
    regions: Mapping[int, Region], clusters: Tensor, places: Tensor, tightness: float
) -> tuple[Mapping[int, Region], Tensor]:
    if tightness == 1:
        return regions, places
    groups, places, smaller = members(clusters), places.clone(), dict(regions)
    for cluster, region in regions.items():
        centre = region.centre
        if region.frame is None:  # a patch on the sphere can't be scaled, so only its rows shrink
            smaller[cluster] = Region(region.shape.scaled(max(tightness, LEAST_SIZE)))
            centre = torch.from_numpy(region.shape.centre)
        places[groups[cluster]] = centre.lerp(places[groups[cluster]], tightness)
    return smaller, places
