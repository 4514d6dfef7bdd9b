"""The terms of both costs, against their definitions."""

import math

import pytest
import torch
from measures import normal

from sharp.layout.attraction import Attraction, edge_weights
from sharp.layout.cost import cohesion_of
from sharp.layout.energy_distance import EnergyDistance
from sharp.layout.mesh import MeshRepulsion
from sharp.layout.repulsion import ExactRepulsion, sampled_repulsion
from sharp.layout.tethers import Tethers
from sharp.neighbors.graph import knn_graph
from sharp.randomness import seeded


def attraction_of(rows, width):
    graph = knn_graph(rows, width)
    return Attraction(graph.neighbours, edge_weights(graph))


TERMS = {
    "tethers": lambda dims: Tethers(normal(dims, 300, seed=2), 0.1, normal(dims, 300, seed=3)),
    "attraction": lambda _: attraction_of(normal(300, 5), 10),
    "cohesion": lambda _: cohesion_of(torch.arange(300) % 3, 0.8),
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


@pytest.mark.parametrize("n_rows", [1, 5, 40])
def test_sampled_pushes_average_to_the_exact_ones(n_rows):
    state, order = normal(2, n_rows), normal(1, n_rows, seed=1)[0].argsort()
    with seeded(0):
        pushes = torch.stack([sampled_repulsion(state, order) for _ in range(1500)])
    assert pushes.sum(2).abs().max() < 1e-12
    assert torch.allclose(pushes.mean(0), ExactRepulsion().energy_and_force(state)[1], atol=0.005)


def test_the_pull_does_not_jump_when_neighbours_change_places():
    rows, state = normal(400, 6), normal(2, 400, seed=1)
    tables = [rows * torch.tensor([stretch, 1, 1, 1, 1, 1]) for stretch in (1, 1.002)]
    before, after = (knn_graph(table, 9).neighbours.sort().values for table in tables)
    assert (before != after).any()
    before, after = (attraction_of(table, 9).force(state) for table in tables)
    assert (after - before).abs().max() < 0.01


def test_an_edge_pulls_as_its_formula_says_and_pushes_under_its_rest_length():
    one_edge = Attraction(torch.tensor([[1], [1]]), torch.tensor([[3.0, 0.0]]))
    assert one_edge.force(torch.tensor([[0.0, 2]])).tolist()[0] == pytest.approx([1.2, -1.2])
    assert one_edge.force(torch.tensor([[0.0, 0.3]]), rest=0.5)[0, 0] < 0


@pytest.mark.parametrize("end", [-1, 2])
def test_an_edge_that_leads_off_the_rows_is_refused(end):
    with pytest.raises(ValueError, match="edges to rows that it doesn't hold"):
        Attraction(torch.tensor([[1], [end]]), torch.ones(1, 2))


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_the_energy_distances_force_is_coulombs(dims):
    width = {1: 40, 2: 5, 3: 3}[dims]
    rows, draws = (width * (7 + normal(dims, count, seed=count)) for count in (12, 24))
    draws += rows.mean(1, keepdim=True) - draws.mean(
        1, keepdim=True
    )  # no dipole to feel its images
    mesh = EnergyDistance(draws.float(), torch.full((24,), 0.5), torch.full((dims,), 14.0 * width))
    offsets = rows[:, :, None] - torch.cat([rows, draws], dim=1)[:, None]
    lengths, charges = offsets.norm(dim=0), torch.tensor([1.0] * 12 + [-0.5] * 24)
    # The flux through a sphere about a unit charge is 2π.
    fields = math.tau / {1: 2, 2: math.tau, 3: 2 * math.tau}[dims] * offsets / lengths**dims
    exact = (charges * fields.nan_to_num()).sum(2)
    clear = lengths.where(lengths > 0, 9).amin(1) > 1  # of the softening
    assert clear.sum() >= 3
    error = (mesh.force(rows.float()) - exact)[:, clear]
    assert error.norm() < 0.15 * exact[:, clear].norm()


@pytest.mark.parametrize("width", [3, 10, 16, 24])
def test_edges_that_take_turns_pull_as_all_do_on_average(width):
    attraction, state = attraction_of(normal(300, 5), width), normal(2, 300)
    turns = torch.stack([attraction.force(state, turn=turn) for turn in range(6)])
    assert torch.allclose(turns.mean(0), attraction.force(state))
