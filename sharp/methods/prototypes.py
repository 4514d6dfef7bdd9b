"""The prototypes that a model places rows among: one for each node, and never a row itself."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from sharp.data.groups import for_groups, members, ranks_within
from sharp.data.hashing import keyed_uniform
from sharp.methods.nodes import Partition
from sharp.model.operators.interpolation import InvertedFile, KnnSearch, ModalMean
from sharp.model.program import ByCluster
from sharp.neighbors.exact import nearest
from sharp.neighbors.inverted_file import CELL_ROWS, k_centres

OWN_SHARE = 0.55
"""Of a node's own features. With less, a training row would drift from the node's place."""
MIXED_NEIGHBOURS = 6
"""More hide a row better, and blur its prototype."""
NEAREST = 12
"""More place a new row slightly better, and take longer."""
SHARPNESS = 8
"""Of the choice among a row's neighbourhoods in the plot. With more, new rows form clumps."""
SOFTENING = 0.01
"""A higher one spreads new rows more evenly, and holds a training row less closely."""
INDEXED = 6 * CELL_ROWS
"""From this many prototypes in a cluster, an index saves time. It misses a few near ones."""


def mixing_matrix(partition: Partition) -> sparse.csr_array:
    """Each node mixed with its neighbours, in shares that only its own values tell."""
    nodes, count = partition.nodes, len(partition.nodes)
    lone = partition.clusters.bincount()[partition.clusters, None] == 1
    others = torch.where(lone, nodes.graph.neighbours, partition.within.neighbours)
    others = others[:, :MIXED_NEIGHBOURS]
    real = (others != torch.arange(count)[:, None]) | (count == 1)
    shares = keyed_uniform(nodes.keys, others.shape[1]).square() * real
    shares *= (1 - OWN_SHARE) / shares.sum(1, keepdim=True)
    starts = np.arange(count + 1) * others.shape[1]
    mixing = sparse.csr_array((shares.flatten(), others.flatten(), starts), shape=(count, count))
    return sparse.csr_array(mixing + OWN_SHARE * sparse.eye_array(count))


def node_search(partition: Partition, prototypes: Tensor) -> ByCluster:
    """From a row's cluster and features to the nodes that it is placed among."""
    nodes, neighbours = partition.nodes, partition.within.neighbours
    crowd = len(nodes.task.ids) / len(nodes.sampled)
    with nodes.task.seeded():
        return search_among(partition.clusters, nodes.features, prototypes, neighbours, crowd)


def search_among(
    clusters: Tensor, rows: Tensor, prototypes: Tensor, neighbours: Tensor, crowd: float
) -> ByCluster:
    """`crowd` rows will share each prototype."""
    groups, numbers = members(clusters), ranks_within(clusters, torch.arange(len(clusters)))

    def search(own: Tensor) -> KnnSearch:
        nodes, mixed = rows.index_select(0, own), prototypes.index_select(0, own)
        origin, edges = nodes.mean(0), numbers[neighbours[own]]
        nodes, mixed = nodes.sub_(origin), mixed.sub_(origin)
        return KnnSearch(
            origin,
            _narrowest(mixed, edges[:, 0]),
            own.int(),
            _hub_scales(nodes, mixed, edges, crowd),
            _index(nodes, edges) if len(own) > INDEXED else None,
            min(NEAREST, len(own)),
            NEAREST,
            SOFTENING,
        )

    return ByCluster(dict(zip(groups, for_groups(search, [*groups.values()]), strict=True)))


def mean_among(places: Tensor, clusters: Tensor) -> ModalMean:
    """From the nodes that a row is placed among to its place, when they have these."""
    reaches = places.new_ones(int(clusters.max()) + 1)
    for cluster, own in members(clusters).items():
        reaches[cluster] = _reach_in(places[own])
    return ModalMean(places, reaches, SHARPNESS)


def _reach_in(places: Tensor) -> Tensor:
    """The usual squared radius of a neighbourhood in a layout. Further places lie across a tear."""
    places = places - places.mean(0)
    probes = places[:: len(places) // 64 + 1]
    return (probes - places[nearest(probes, places, 16)[:, -1]]).square().sum(1).median() + 1e-18


def _hub_scales(rows: Tensor, prototypes: Tensor, neighbours: Tensor, crowd: float) -> Tensor:
    """In many dimensions a few prototypes are near to most rows, which would pile up on them.

    Local scaling evens that out. It costs true neighbours, so it acts only as rows come to crowd.
    """
    if crowd == 1:
        return torch.ones(len(rows), dtype=torch.float32)
    outer = [(rows[each] - prototypes).square().sum(1) for each in neighbours[:, -3:].T]
    radii = torch.stack(outer).sum(0)
    return (radii / radii.median()).nan_to_num(1.0).clamp(0.1, 10).pow(1 / crowd - 1).float()


def _narrowest(prototypes: Tensor, nearest_ones: Tensor) -> Tensor:
    """In the smallest floats whose rounding is, for nearly all, small beside the nearest one."""
    probes = slice(None, None, len(prototypes) // 1000 + 1)
    gaps = (prototypes[probes] - prototypes[nearest_ones[probes]]).norm(dim=1)
    for rounded in (prototypes.half(), prototypes.float()):
        errors = (rounded[probes] - prototypes[probes]).norm(dim=1)
        if (errors < gaps / 20).double().mean() > 0.99 and rounded.isfinite().all():
            return rounded
    return prototypes


def _index(rows: Tensor, neighbours: Tensor) -> InvertedFile:
    """A cell's candidates are its own nodes and their neighbours."""
    centres = k_centres(rows, len(rows) // CELL_ROWS)
    cells = nearest(rows, centres, 1)[:, 0]
    # A cell of very few nodes could offer too few candidates.
    centres = centres[cells.bincount(minlength=len(centres)) > NEAREST]
    cells = nearest(rows, centres, 1)
    listed = torch.cat([torch.arange(len(rows))[:, None], neighbours], dim=1)
    pairs = cells.expand_as(listed).flatten().numpy(), listed.flatten().numpy()
    table = sparse.csr_array((np.ones(listed.numel(), bool), pairs), (len(centres), len(rows)))
    return InvertedFile(
        centres, torch.from_numpy(table.indptr).long(), torch.from_numpy(table.indices).int()
    )
