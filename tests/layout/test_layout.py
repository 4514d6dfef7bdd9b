import pytest
import torch
from sharp.layout.affinities import tapered_graph

from sharp.hardware import CPU
from sharp.layout.attraction import Attraction
from sharp.layout.mesh import MeshRepulsion
from sharp.layout.repulsion import ExactRepulsion, sampled_repulsion
from sharp.layout.tethers import Tethers
from sharp.neighbors.exact import blended, nearest, neighbour_graph
from sharp.neighbors.graph import blended_graph, plain_graph
from sharp.neighbors.inverted_file import near_rows
from sharp.randomness import seeded


def normal(*shape, seed=0):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


TERMS = {
    "tethers": lambda dims: Tethers(normal(dims, 300, seed=2), 0.1, normal(dims, 300, seed=3)),
    "attraction": lambda _: Attraction(*tapered_graph(normal(300, 5), 6)),
    "exact": lambda _: ExactRepulsion(),
    "mesh": lambda _: MeshRepulsion(),
}


@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("name", TERMS)
def test_force_and_curvature_are_the_derivatives_of_the_energy(name, dims):
    term, state, shift = TERMS[name](dims), 3 * normal(dims, 300), normal(dims, 300, seed=1)
    (high, ahead), (low, behind) = (term.energy_and_force(state + h * shift) for h in (1e-5, -1e-5))
    force = term.energy_and_force(state)[1]
    assert (low - high) / 2e-5 == pytest.approx(float((force * shift).sum()), rel=1e-5)
    assert torch.allclose((behind - ahead) / 2e-5, term.curvature(state)(shift), atol=1e-6)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_the_mesh_pushes_as_all_pairs_do(dims):
    state = 3 * normal(dims, 1500)
    exact, mesh = (term().energy_and_force(state)[1] for term in (ExactRepulsion, MeshRepulsion))
    assert torch.cosine_similarity(exact.flatten(), mesh.flatten(), dim=0) > 0.95
    assert 0.7 < mesh.norm() / exact.norm() < 1.1


@pytest.mark.parametrize("n_rows", [5, 1500, 1507])
def test_nearest_is_exact(n_rows):
    rows = normal(n_rows, 8)
    queries = rows[-40:] + 0.1
    assert torch.equal(nearest(queries, rows, 9), torch.cdist(queries, rows).argsort(1)[:, :9])


def test_the_search_by_cells_finds_nearly_all_neighbours():
    rows = (normal(13_000, 5) @ normal(5, 20, seed=1)).float()
    with seeded(0):
        found = near_rows(rows, rows, 10)[:500]
    exact = nearest(rows[:500], rows, 10)
    assert (found[:, :, None] == exact[:, None]).any(1).double().mean() > 0.97


def test_neighbours_are_found_inside_a_tiny_distant_clump():
    rows = torch.cat([normal(100, 4), 50 + 1e-3 * normal(100, 4, seed=1)])
    wanted = (rows[:, None] - rows).norm(dim=2).argsort(1)[:, 1:8]
    assert torch.equal(tapered_graph(rows, 4)[0], wanted)
    assert torch.equal(neighbour_graph(rows, 7), wanted)


def test_the_pull_does_not_jump_when_neighbours_change_places():
    rows, state = normal(400, 6), normal(2, 400, seed=1)
    graphs = [tapered_graph(rows * torch.tensor([s, 1, 1, 1, 1, 1]), 5) for s in (1, 1.002)]
    assert (graphs[0][0].sort().values != graphs[1][0].sort().values).any()
    before, after = (Attraction(*graph).force(state) for graph in graphs)
    assert (after - before).abs().max() < 0.01


@pytest.mark.parametrize("n_rows", [1, 5, 40])
def test_sampled_pushes_average_to_the_exact_ones(n_rows):
    state = normal(2, n_rows)
    with seeded(0):
        pushes = torch.stack([sampled_repulsion(state) for _ in range(1500)])
    assert pushes.sum(2).abs().max() < 1e-12
    assert torch.allclose(pushes.mean(0), ExactRepulsion().energy_and_force(state)[1], atol=0.005)


def test_blending_only_the_mixed_rows_gives_the_whole_blended_graph():
    rows = normal(300, 4)
    classes = (rows[:, 0] > 0).long() + (rows[:, 1] > 1)
    graph = blended_graph(rows, neighbour_graph(rows, 6), classes, 0.4, CPU)
    assert torch.equal(graph, neighbour_graph(blended(rows, classes, 0.4), 6))


def test_many_rows_that_cells_would_search_badly_are_searched_exactly():
    rows = normal(12_500, 24)
    with seeded(0):
        found = plain_graph(rows, 5, CPU)[:300]
    exact = torch.cdist(rows[:300], rows).topk(6, largest=False).indices[:, 1:]
    assert (found[:, :, None] == exact[:, None]).any(1).double().mean() > 0.995
