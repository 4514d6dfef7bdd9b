import numpy as np
import pytest
import torch
from measures import normal
from scipy import sparse
from scipy.linalg import block_diag
from sklearn.metrics import adjusted_rand_score

from sharp.clusters.communities import Cloud, natural_clusters
from sharp.clusters.group import discriminant, groups_of
from sharp.clusters.louvain import louvain
from sharp.clusters.matching import extended, inherited
from sharp.clusters.valleys import quantile
from sharp.data.labels import Labels
from sharp.neighbors.graph import knn_graph
from sharp.randomness import seeded


def cliques(*sizes):
    """In a chain. The first row of each has an edge to the last of the one before."""
    edges = block_diag(*(np.ones((size, size)) - np.eye(size) for size in sizes))
    starts = np.cumsum(sizes)[:-1]
    edges[starts, starts - 1] = 1
    return sparse.csr_array(edges), np.repeat(np.arange(len(sizes)), sizes)


def test_louvain_finds_the_cliques_of_a_chain():
    edges, truth = cliques(8, 8, 8, 8)
    with seeded(0):
        assert adjusted_rand_score(truth, louvain(edges, np.ones(32, int), 1, 99)) == 1


@pytest.mark.parametrize(("least", "count"), [(5, 3), (6, 2)])
def test_an_island_is_spared_the_resolution_limit(least, count):
    with seeded(0):
        assert len(set(louvain(cliques(5, 5, 90)[0], np.ones(100, int), 1, least))) == count


@pytest.mark.parametrize(("apart", "count"), [(0, 1), (1.5, 1), (7, 2)])
def test_two_gaussians_are_split_only_where_a_valley_lies_between(apart, count):
    rows, side = normal(600, 2), torch.arange(600) % 2
    rows[:, 0] += apart * side
    with seeded(0):
        clusters = natural_clusters(Cloud(rows, knn_graph(rows, 16), torch.ones(600).long()))
    assert len(clusters.unique()) == count
    assert len((clusters + 2 * side).unique()) == 2


def found(*codes):
    return Labels(np.arange(max(codes) + 1), torch.tensor(codes))


def test_a_cluster_inherits_the_number_that_it_overlaps_most():
    labels = inherited(found(0, 0, 0, 1, 1, 2), np.array([5, 5, 1, 1, 1, 1]))
    assert labels.classes[labels.codes].tolist() == [5, 5, 5, 1, 1, 0]


def test_a_refit_adds_a_cluster_only_for_novel_rows():
    before = Labels(np.array(["a", "b"]), torch.tensor([0, 0, 0, 1, 1, 1, 1]))
    labels = extended(found(0, 0, 1, 2, 2, 2, 3), before, torch.arange(7) == 6)
    assert labels.classes[labels.codes].tolist() == [*"aaabbb", "new 1"]


@pytest.mark.parametrize("width", [3, 40])
def test_each_score_comes_from_a_discriminant_fitted_without_its_row(width):
    """Fitted with all the rows, it would put noise in two separate heaps."""
    rows = normal(24, width)
    sides = groups_of(rows, knn_graph(rows, 5).neighbours, torch.arange(24) % 2)
    first, second = discriminant(sides[0], sides[1])
    assert first.max() > np.median(second)


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.85, 1])
def test_the_quick_quantile_is_numpys(share):
    for values in (np.array([3.0]), normal(38, 1)[:, 0].numpy()):
        assert quantile(values, share) == pytest.approx(np.quantile(values, share))
