"""Automatic clusters: communities of the neighbour graph, kept apart only by a real gap.

Community detection cuts up anything, a single blob too. So communities that touch are joined
again unless the density of the data has a valley between them.
"""

from functools import cache

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from sharp.data.groups import group_means
from sharp.data.outliers import without_extremes
from sharp.neighbors.exact import nearest
from sharp.neighbors.inverted_file import k_centres
from sharp.randomness import draw_seed
from sharp.threads import one_thread

CELLS = 200
"""Communities are sought among this many cells of the layout. More are finer, and slower."""
TOUCHING_SHARE = 0.1
"""Groups touch if this share of one's outgoing edges ends in the other."""
SMALL_PIECE = 100
"""Below this many rows a valley is hard to see, so such a piece can't join two others together."""

VALLEY_WIDTH = 0.3
VALLEY_DEPTH = 0.8
VALLEY_SIGMAS = 3.3
"""High, because communities are cut wherever chance left a gap."""
SATELLITE_SIGMAS = 2.0
SATELLITE_RATIO = 3
"""Chance cuts pieces of like size, so less evidence is asked of a much smaller neighbour."""
SEAM_REACH = 1.3
SEAM_GAP = 2.0
ADJOINING_SHARE = 0.25


class Gaps:
    def __init__(self, features: Tensor, neighbours: Tensor) -> None:
        self._features, self._neighbours = features, neighbours
        self._reach = (features - features[neighbours[:, -1]]).norm(dim=1)

    def between(self, first: Tensor, second: Tensor) -> bool:
        """Whether the data really thins out between the rows of two masks."""
        valley = _has_valley(*(without_extremes(self._features[side]) for side in (first, second)))
        return valley and not self._seamless(first, second) and not self._adjoining(first, second)

    def touching(self, first: Tensor, second: Tensor) -> bool | None:
        """Whether two groups come as close as chance leaves them along a line, if that shows."""
        if (inner := self._small_reach(first, second)) is None:
            return None
        own, other = self._features[first], self._features[second]
        return bool(
            (own - other[nearest(own, other, 1)[:, 0]]).norm(dim=1).min() < SEAM_GAP * inner
        )

    def _seamless(self, first: Tensor, second: Tensor) -> bool:
        """Whether two groups meet at full density. A bend looks like a valley from the side."""
        if (inner := self._small_reach(first, second)) is None:
            return False
        neighbours = self._neighbours
        seam = (first & second[neighbours].any(1)) | (second & first[neighbours].any(1))
        if seam.sum() >= neighbours.shape[1] / 2:
            return bool(self._reach[seam].median() < SEAM_REACH * inner)
        return bool(self.touching(first, second))

    def _adjoining(self, first: Tensor, second: Tensor) -> bool:
        """Whether many rows have no neighbour nearer than the other group, as on a lattice.

        There, the step between two values of a column looks like a valley.
        """
        fewer, more = sorted([first, second], key=torch.count_nonzero)
        seam = (fewer & more[self._neighbours].any(1)).nonzero()[:, 0]
        ends = self._neighbours[seam]
        lengths = (self._features[ends] - self._features[seam, None]).norm(dim=2)
        closest = lengths <= 1.001 * lengths.amin(1, keepdim=True)
        return bool((closest & more[ends]).any(1).sum() > ADJOINING_SHARE * fewer.sum())

    def _small_reach(self, first: Tensor, second: Tensor) -> Tensor | None:
        """The size of a neighbourhood, if small enough to show a seam, as in few dimensions."""
        distance = (self._features[first].mean(0) - self._features[second].mean(0)).norm()
        inner = torch.maximum(self._reach[first].median(), self._reach[second].median())
        return None if inner > VALLEY_WIDTH * distance else inner


@one_thread()
def natural_clusters(features: Tensor, layout: Tensor, neighbours: Tensor) -> Tensor:
    pieces = _communities(layout, neighbours)
    gaps = Gaps(features, neighbours)

    @cache
    def apart(first: frozenset[int], second: frozenset[int]) -> bool:
        return gaps.between(
            *(torch.isin(pieces, torch.tensor([*side])) for side in (first, second))
        )

    groups = [frozenset([piece]) for piece in range(int(pieces.max()) + 1)]
    clusters = pieces
    while True:
        joins = _affinities(features, clusters, neighbours)
        for first, second in joins.triu(1).nonzero().tolist():
            if apart(groups[first], groups[second]):
                joins[first, second] = joins[second, first] = 0
        sizes = clusters.bincount()
        small = ((sizes < SMALL_PIECE) & joins.any(1)).nonzero()[:, 0]
        if not len(small):
            return torch.from_numpy(connected_components(joins.numpy() > 0)[1]).long()[clusters]
        piece = int(small[sizes[small].argmin()])
        host = int(joins[piece].argmax())
        groups[host] |= groups[piece]
        del groups[piece]
        clusters = _renumbered(torch.where(clusters == piece, host, clusters))


def layout_cells(layout: Tensor, count: int) -> Tensor:
    """Cut the layout into at most `count` compact cells, by a few rounds of k-means."""
    centres = k_centres(layout, count, rounds=5)
    return _renumbered(nearest(layout, centres, 1)[:, 0])


def edge_counts(groups: Tensor, neighbours: Tensor) -> Tensor:
    """How many edges join each pair of groups, in either direction."""
    count = int(groups.max()) + 1
    pairs = (groups[:, None] * count + groups[neighbours]).flatten()
    counts = pairs.bincount(minlength=count**2).view(count, count)
    return (counts + counts.T).double()


def _communities(layout: Tensor, neighbours: Tensor) -> Tensor:
    import networkx as nx  # slow to import, and a fit with labels never needs it

    cells = layout_cells(layout, max(min(CELLS, len(layout) // 5), 1))
    counts = edge_counts(cells, neighbours)
    counts.diagonal().div_(2)
    graph = nx.from_numpy_array(counts.numpy())
    community = torch.empty(len(counts), dtype=torch.long)
    for number, members in enumerate(nx.community.louvain_communities(graph, seed=draw_seed())):
        community[list(members)] = number
    pieces = community[cells]
    # A cell can straddle a border, so each row follows its neighbours.
    for _ in range(2):
        pieces = torch.cat([pieces[:, None], pieces[neighbours]], dim=1).mode(1).values
    return _renumbered(pieces)


def _affinities(features: Tensor, groups: Tensor, neighbours: Tensor) -> Tensor:
    """Positive for groups that touch in the graph or are each other's nearest; larger if closer."""
    counts = edge_counts(groups, neighbours).fill_diagonal_(0)
    centres = group_means(features, groups)
    distances = torch.cdist(centres, centres).fill_diagonal_(torch.inf)
    touching = counts > TOUCHING_SHARE * counts.sum(1, keepdim=True)
    touching.scatter_(1, distances.argsort(1)[:, :2], True)
    return (counts + 1 / (1 + distances)) * (touching | touching.T)


def _has_valley(first: Tensor, second: Tensor) -> bool:
    """Whether the rows thin out between two groups, along the line that best tells them apart."""
    scores = _discriminant(first, second).numpy()
    low, high = np.median(scores[: len(first)]), np.median(scores[len(first) :])
    if high <= low:
        return False
    along = np.sort((scores - low) / (high - low))
    stops = np.linspace(-0.2, 1.2, 29)
    ends = np.searchsorted(along, [stops - VALLEY_WIDTH / 2, stops + VALLEY_WIDTH / 2])
    counts = ends[1] - ends[0]
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    # The square root of a count has a standard deviation of about ½.
    sigmas = np.sqrt(2) * (np.sqrt(peaks) - np.sqrt(counts))
    fewer, more = sorted([len(first), len(second)])
    needed = SATELLITE_SIGMAS if SMALL_PIECE <= fewer <= more / SATELLITE_RATIO else VALLEY_SIGMAS
    return bool(((sigmas > needed) & (counts < VALLEY_DEPTH * peaks)).any())


def _discriminant(first: Tensor, second: Tensor) -> Tensor:
    """Each row's score under a linear discriminant fitted without it, which can't invent a gap."""
    rows = torch.cat([first, second])
    rows = rows - rows.mean(0)
    if rows.shape[1] > len(rows):
        rows = torch.linalg.qr(rows.T, mode="r").R.T
    sides = torch.cat([rows.new_full((len(side),), 1 / len(side)) for side in (first, second)])
    sides[: len(first)] *= -1
    gram = rows.T @ rows
    gram.diagonal().add_(0.1 * gram.diagonal().mean() + 1e-12)
    solved = rows @ torch.linalg.inv(gram)
    leverage = (solved * rows).sum(1)
    return (solved @ (rows.T @ sides) - leverage * sides) / (1 - leverage)


def _renumbered(groups: Tensor) -> Tensor:
    return groups.unique(return_inverse=True)[1]
