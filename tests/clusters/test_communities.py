import numpy as np
import pytest
import torch
from measures import normal

from sharp.clusters.communities import edge_counts, natural_clusters
from sharp.clusters.matching import extended, inherited
from sharp.data.labels import Labels
from sharp.neighbors.graph import knn_graph
from sharp.randomness import seeded


def test_edges_are_counted_in_both_directions():
    groups, neighbours = torch.tensor([0, 0, 1, 1]), torch.tensor([[1], [2], [3], [2]])
    assert edge_counts(groups, neighbours).tolist() == [[2, 1], [1, 4]]


@pytest.mark.parametrize(("apart", "count"), [(0, 1), (1.5, 1), (7, 2)])
def test_two_gaussians_are_split_only_where_a_valley_lies_between(apart, count):
    rows, side = normal(600, 2), torch.arange(600) % 2
    rows[:, 0] += apart * side
    with seeded(0):
        clusters = natural_clusters(rows, rows, knn_graph(rows, 10).neighbours)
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
