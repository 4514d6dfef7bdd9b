import pytest
import torch
from measures import normal

from sharp.data.groups import group_means
from sharp.neighbors.exact import nearest
from sharp.neighbors.graph import blended_graph, graph_within, knn_graph
from sharp.neighbors.inverted_file import approximate_nearest
from sharp.randomness import seeded

LINE = torch.tensor([[0.0], [1], [3], [7], [12]], dtype=torch.float64)


def test_a_graph_of_five_points_on_a_line():
    graph = knn_graph(LINE, 3)
    assert graph.neighbours.tolist() == [[1, 2, 3], [0, 2, 3], [1, 0, 3], [2, 4, 1], [3, 2, 1]]
    assert graph.lengths[0].tolist() == [1, 9, 49]
    assert graph.weights[0].tolist() == pytest.approx([48 / 88, 40 / 88, 0], abs=1e-5)


def test_within_a_small_cluster_a_row_fills_up_with_itself():
    within = graph_within(knn_graph(LINE, 3), LINE, torch.tensor([0, 1, 0, 1, 2]))
    assert within.neighbours.tolist() == [[2, 0, 0], [3, 1, 1], [0, 2, 2], [1, 3, 3], [4, 4, 4]]


@pytest.mark.parametrize("n_rows", [5, 1500, 1507])
def test_nearest_is_exact(n_rows):
    rows = normal(n_rows, 8)
    queries = rows[-40:] + 0.1
    assert torch.equal(nearest(queries, rows, 9), torch.cdist(queries, rows).argsort(1)[:, :9])


@pytest.mark.parametrize("dims", [1, 2, 5])
def test_the_search_by_cells_finds_nearly_all_neighbours(dims):
    rows = (normal(13_000, dims) @ normal(dims, 20, seed=1)).float()
    with seeded(0):
        found = approximate_nearest(rows, torch.arange(len(rows)), 10)[:500]
    exact = nearest(rows[:500].double(), rows.double(), 10)
    assert (found[:, :, None] == exact[:, None]).any(1).double().mean() > 0.97


def test_neighbours_are_found_inside_a_tiny_distant_clump():
    rows = torch.cat([normal(100, 4), 50 + 1e-3 * normal(100, 4, seed=1)])
    wanted = (rows[:, None] - rows).norm(dim=2).argsort(1)[:, 1:8]
    assert torch.equal(knn_graph(rows, 7).neighbours, wanted)


def test_the_blended_graph_is_that_of_each_row_beside_its_class_mean():
    rows = normal(300, 4)
    classes, graph = (rows[:, 0] > 0).long() + (rows[:, 1] > 1), knn_graph(rows, 6)
    found = blended_graph(graph, graph_within(graph, rows, classes), rows, classes, 0.4)
    wanted = knn_graph(torch.cat([0.6 * rows, 0.4 * group_means(rows, classes)[classes]], 1), 6)
    same = (found.neighbours == wanted.neighbours).all(1)
    assert same.double().mean() > 0.98
    assert torch.allclose(found.lengths[same], wanted.lengths[same])


def test_many_rows_that_cells_would_search_badly_are_searched_exactly():
    rows = normal(12_500, 24)
    with seeded(0):
        found = knn_graph(rows, 5).neighbours[:300]
    exact = torch.cdist(rows[:300], rows).topk(6, largest=False).indices[:, 1:]
    assert (found[:, :, None] == exact[:, None]).any(1).double().mean() > 0.995
