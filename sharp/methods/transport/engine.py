"""The engine's state, and the stages that lead to it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from sharp.clusters.communities import NEIGHBOURS
from sharp.clusters.connectivity import LINKED
from sharp.clusters.pseudo_labels import pseudo_labels
from sharp.data.groups import group_means
from sharp.data.labels import Labels
from sharp.data.rows import chunks
from sharp.layout.annealing import lay_out, normalized, refine
from sharp.layout.attraction import Attraction, edge_weights
from sharp.layout.cost import Cost, cohesion_of
from sharp.layout.tethers import Tethers
from sharp.methods.nodes import Nodes, Partition
from sharp.methods.reshaping import shape_nodes, tightness_at, with_edges
from sharp.methods.task import Task
from sharp.methods.transport.grouping import Grouping, fit_grouping
from sharp.model.model import Skeleton
from sharp.neighbors.graph import Graph, graph_width, graph_within, knn_graph
from sharp.shaping.arrangement import arrange, arrange_in_order
from sharp.shaping.region import Region
from sharp.threads import both, one_thread

ANNEALED_EDGES = 100
"""For each node. More would hardly change the pull, and would slow every step."""


@dataclass(frozen=True, eq=False)
class Embedding:
    """All that is known of the nodes. A fit compiles it, and live steering goes on from it.

    Attributes:
        skeleton: Their plain layout, their edges within clusters, and the shapes' sites.
        shaping: Gives each cluster's shape, and each node's place in its shape. That is put
            off, so that a fit can do other work meanwhile.
        neighbours: Those by which clusters count as joined or as divided.
    """

    partition: Partition
    grouping: Grouping
    skeleton: Skeleton
    shaping: Callable[[], tuple[dict[int, Region], Tensor]]
    neighbours: Tensor
    connectivity: Tensor


class Start(NamedTuple):
    """The nodes' layout before any label acts, and the user's own graph or that of their plot."""

    layout: Tensor
    guide: Graph | None = None
    is_final: bool = False


@one_thread()
def embed(task: Task) -> Embedding:
    nodes = Nodes(task)
    (grouping, clusters), start = _clusters_and_start(nodes)
    spaces = task.choice.assign(grouping.classes.tolist())
    partition = Partition(nodes, clusters, len(grouping.classes))
    graph = (task.graph is not None and _guide(start)) or nodes.usual_graph
    neighbours = graph.neighbours[:, :NEIGHBOURS]

    def laid_out() -> Skeleton:
        layout = start.layout if start.is_final else refined_layout(partition, start.layout)
        return skeleton_of(partition, grouping.noise, layout, start.guide)

    joins = partial(partition.connectivity, neighbours, grouping.classifier)
    skeleton, connectivity = both(laid_out, joins)
    if not task.given:
        skeleton = with_sites(skeleton, partition, connectivity)
    shaping = partial(shape_nodes, skeleton, spaces, task.settings, task.seed)
    return Embedding(partition, grouping, skeleton, shaping, neighbours, connectivity)


def _clusters_and_start(nodes: Nodes) -> tuple[tuple[Grouping, Tensor], Start]:
    """Labels and automatic clusters need no layout, and it needs them only if they are to pull."""
    task, settings = nodes.task, nodes.task.settings

    def grouped(start: Start | None = None) -> tuple[Grouping, Tensor]:
        return fit_grouping(nodes, None if task.labels else find_clusters(nodes, start))

    def laid_out() -> Start:
        if task.blend:
            return first_layout(nodes)
        whole = Partition(nodes, torch.zeros(len(nodes), dtype=torch.long), 1)
        return Start(refined_layout(whole, first_layout(nodes).layout), is_final=True)

    automatic = settings.clusterer == "auto" and settings.n_clusters is None
    if task.given or not (task.labels or automatic):
        return grouped(start := first_layout(nodes)), start
    _ = nodes.graph  # which both read
    return both(grouped, laid_out)


def first_layout(nodes: Nodes) -> Start:
    task, settings, dims = nodes.task, nodes.task.settings, nodes.task.choice.layout_dims
    layout, guide = task.layout, None if task.graph is None else Graph.of_ranks(task.graph)
    if layout is None and guide is None:
        # The outer edges weigh little and cost as much as any, so this first stretch omits them.
        inner = nodes.graph.narrowed(settings.n_neighbors + 1)
        cost = cost_of(inner.thinned(ANNEALED_EDGES))
        with task.seeded():
            return Start(lay_out(nodes.features, cost, dims, settings))
    with task.seeded():
        if layout is None and guide is not None:
            # All rows are laid out, since a sample would lose most of the edges.
            leading = [nodes.preparation.features(part)[:, :16] for part in chunks(task.rows)]
            cost = cost_of(guide)
            layout = refine(lay_out(torch.cat(leading), cost, dims, settings), cost, settings)
        assert layout is not None
        layout = normalized(layout[nodes.rows])
        if guide is None or len(nodes) < len(task.ids):
            guide = knn_graph(layout, nodes.graph.neighbours.shape[1], settings.device)
    return Start(layout, guide, is_final=True)


def find_clusters(nodes: Nodes, start: Start | None = None, attempt: int = 0) -> Labels:
    """A given plot or graph decides which rows are together, whatever batches the features show."""
    task = nodes.task
    start = start or (first_layout(nodes) if task.given else None)
    guide = start and _guide(start)
    cloud = nodes.cloud
    if guide:
        cloud = cloud._replace(features=nodes.features, graph=guide, table=None)

    def layout() -> Tensor:
        return normalized((start or first_layout(nodes)).layout)

    with replace(task, seed=task.seed + attempt).seeded():
        return pseudo_labels(cloud, task.settings, layout)


def refined_layout(partition: Partition, layout: Tensor, tethers: Tethers | None = None) -> Tensor:
    """The plain layout, once class knowledge has acted."""
    task = partition.nodes.task
    merged = merged_nodes(partition, task.blend)
    cost = plain_cost(partition, task.blend, ANNEALED_EDGES)[1]
    cost = replace(cost, tethers=tethers if task.blend < 1 else None)
    with task.seeded():
        return refine(group_means(layout, merged), cost, task.settings)[merged]


def merged_nodes(partition: Partition, blend: float) -> Tensor:
    """Each node's number in the plain layout. At λ = 1 a class's rows are all the same input."""
    clusters = partition.clusters
    return clusters.unique(return_inverse=True)[1] if blend == 1 else torch.arange(len(clusters))


def plain_cost(partition: Partition, blend: float, width: int | None = None) -> tuple[Graph, Cost]:
    """The edges among the merged nodes, and J."""
    if blend == 1:  # no edge joins two classes, so each has only one to itself
        own = torch.arange(len(partition.clusters.unique()))[:, None]
        graph = Graph(own, torch.zeros_like(own, dtype=torch.float64))
    else:
        graph = partition.blended(blend)
        graph = graph.thinned(width) if width else graph
    cohesion = cohesion_of(partition.clusters, blend) if 0 < blend < 1 else None
    return graph, replace(cost_of(graph), cohesion=cohesion)


def cost_of(graph: Graph) -> Cost:
    return Cost(Attraction(graph.neighbours, edge_weights(graph)))


def skeleton_of(
    partition: Partition, noise: int | None, layout: Tensor, guide: Graph | None = None
) -> Skeleton:
    """Without sites. A given plot or graph keeps its own neighbours inside the shapes."""
    task, clusters = partition.nodes.task, partition.clusters
    if guide is None:
        edges = partition.within
    elif task.graph is not None and len(clusters) == len(task.ids):
        edges = guide.cut(clusters)
    else:
        with task.seeded():
            edges = graph_within(guide, layout, clusters)
    noise = noise if noise is not None and (clusters == noise).any() else None
    tightness = tightness_at(task.blend)
    bare = Skeleton(
        clusters, layout, partition.counts(), noise, tightness=tightness, given=task.given
    )
    return with_edges(bare, edges)


def with_sites(
    skeleton: Skeleton, partition: Partition, connectivity: Tensor, start: Tensor | None = None
) -> Skeleton:
    """With a site for each shape. The search starts from the nodes' earlier places, if given."""
    own, clusters = skeleton.shaped, skeleton.clusters
    task, joins = partition.nodes.task, connectivity[own][:, own]
    ranks = None if task.labels is None else task.labels.ranks
    if ranks is not None and len(ranks) == partition.n_classes:
        dims = skeleton.layout.shape[1]
        found, area = arrange_in_order(ranks[own], skeleton.counts[own], dims)
    else:
        with task.seeded():
            found, area = arrange(
                group_means(partition.nodes.features, clusters)[own],
                skeleton.counts[own],
                joins * (joins >= LINKED),
                group_means(skeleton.layout if start is None else start, clusters)[own],
                warm=start is not None,
            )
    sites = found.new_zeros(partition.n_classes, found.shape[1])
    sites[own] = found
    return replace(skeleton, sites=sites, area=area)


def _guide(start: Start) -> Graph | None:
    """If it has enough edges for the tests of gaps. Its last one is only the rim."""
    if start.guide is None or start.guide.neighbours.shape[1] <= NEIGHBOURS:
        return None
    return start.guide.narrowed(graph_width(NEIGHBOURS))
