"""Each operator on numbers that can be checked by hand. A released one must keep these results."""

import math

import numpy as np
import pytest
import torch
from scipy import sparse

from sharp.data.hashing import row_keys
from sharp.model.operators import OPERATORS
from sharp.model.program import Step, run
from sharp.neighbors.distances import as_queries, as_references
from sharp.shapes.builtin.square import Square


def t(*values):
    return torch.tensor(values, dtype=torch.float64)


def op(name, *fields):
    return OPERATORS[name](*fields)


def close(found, *wanted):
    np.testing.assert_allclose(found, np.array(wanted, dtype=float), atol=1e-3)


FIRST_AXIS = op("prepare/1", t(1, 0), t(2, 1), False, 10.0, t([1], [0]))
IDENTITY = op("perceptron/1", [t([1])], [t(0)])


def test_prepare_and_restore():
    far = 10 * math.e
    features, residuals = FIRST_AXIS(np.array([[2.5, 4], [1 + far / 2, 0]]))
    close(features, [3], [20])  # e times the radius is drawn in to twice it
    close(residuals, 4, 0)
    close(op("restore/1", FIRST_AXIS)(features), [2.5, 0], [1 + far / 2, 0])
    cosine = op("prepare/1", t(0, 0), t(1, 1), True, 1.0, torch.eye(2).double())
    close(cosine(sparse.csr_array([[3.0, 4]]))[0], [0.6, 0.8])


def test_radial_basis_and_network():
    basis = op("radial_basis/1", t(1), t([0], [2]), t(1, 4))
    close(basis(t([1])), [1, 1 / math.e])
    close(op("radial_network/1", basis, t([2], [math.e]), t(5))(t([1])), [8])


def test_assign():
    rows = np.array([[1.0], [2]])
    assign = op("assign/1", row_keys(rows[1:], 0), torch.tensor([0]))
    assert assign(rows, t([0, 1], [0, 1])).tolist() == [1, 0]


def test_by_cluster():
    by_cluster = op("by_cluster/1", {2: torch.neg})
    close(by_cluster(torch.tensor([2, 0, 2]), t(1, 2, 3))[0], -1, 2, -3)


def test_knn_search():
    prototypes, nodes = t([-1], [1], [-1.2], [5]), torch.tensor([3, 5, 6, 9])
    search = op("knn_search/1", t(10), prototypes, nodes, t(1, 1, 1, 1), None, 4, 5, 0.01)
    near, weights = search(t([10.1]))
    shares = t(0.81, 1.21, 1.69, 24.01) / (1.001 * 24.01)
    assert near.tolist() == [[5, 3, 6, 9, 3]]
    close(weights[0], *((1 - shares) / (shares + 0.01) ** 2), 0)


def test_modal_mean():
    mean = op("modal_mean/1", t([0], [100], [0], [50]), t(1, 1e12), 8)
    near, weights = torch.arange(4).expand(3, 4), t([0, 1, 0, 0], [2, 2, 1, 0], [2, 2, 1, 0])
    # Across a tear it is on the heavier side. Within its cluster's reach it is the plain mean.
    found = mean(torch.tensor([0, 0, 1]), near, weights)
    np.testing.assert_allclose(found, [[100], [0], [40]], atol=0.1)


def test_inverted_file():
    index = op(
        "inverted_file/1", t([0], [10]), torch.tensor([0, 2, 4]), torch.tensor([0, 1, 1, 2]).int()
    )
    squares, near = index(as_queries(t([4], [6])), as_references(t([5.5], [1], [9])), 2)
    assert near.tolist() == [[0, 1], [2, 1]]  # the second row's cell doesn't list the nearest
    close(squares, [2.25, 9], [9, 25])


def test_wave_interpolate():
    waves = op(
        "wave_interpolate/1",
        t(0),
        t([0], [2], [9]),
        3,
        0,
        t([0], [4], [0]),
        t(1),
        t([math.pi / 2]),
        t([0.5]),
    )
    close(waves(t([1])), [2.499])


def test_entropic_map():
    carry = op("entropic_map/1", t(5), t([2]), t([-1], [1]), [t(0, 0)], t(4), t(10), t([3]))
    close(carry(t([5], [6])), [10], [10 + 3 * math.tanh(1)])


def test_confine():
    balls = op("confine/1", t([0, 0], [5, 0]), t(1, 3), 2)
    close(balls(t([0.5, 0], [1.9, 0], [0, -2])), [0.5, 0], [2, 0], [0, -1])


def test_noise_band():
    band = op("noise_band/1", t([0]), t([10]), t([[1], [-1]]), 1.0, 11.0, 0.5)
    close(band(t([0.5], [-1], [5])), [11.625], [8.25], [15])


def test_sphere_charts_and_blend():
    frames = torch.stack([torch.eye(3), torch.eye(3).flip(0)]).double()
    charts = op("sphere_charts/1", frames)
    close(
        charts(torch.tensor([0, 0, 1]), t([0, 0], [1, 0], [0, 0])), [0, 0, 1], [1, 0, 0], [1, 0, 0]
    )
    close(op("blend/1", 0.25)(t([0, 4]), t([4, 0])), [1, 3])
    close(op("blend/1", 0.5, 2.0)(t([0.5, 0]), t([0, 1, 0])), [0.5**0.5, 0.5**0.5, 0])


def test_novelty_and_parts():
    close(op("novelty/1", t(1), t([0], [10]), 2.0)(t([4], [11]), t(4, 0)), 2.5, 0)
    parts = op("parts/1", {1: t([0], [10])}, {1: torch.tensor([0, 1])})
    assert parts(torch.tensor([1, 1, 0]), t([2], [8], [8])).tolist() == [0, 1, 0]


def test_anchors():
    close(op("anchors/1", t([0], [1]), t(1, 1), t([0], [9]))(t([0], [0.5])), [1], [4.5])


def test_perceptron():
    close(op("perceptron/1", [t([1, -1]), t([1], [1])], [t(0, 0), t(5)])(t([-2], [3])), [7], [8])


def test_variational_encode_and_decode():
    network = op("perceptron/1", [t([0, -1, 1])], [t(0, 0, 0)])
    decoder = op("variational_decode/1", network, t(2), 4.0)
    close(decoder(t([7])), [4])
    head = op("perceptron/1", [t([3, 0])], [t(0, 1)])  # the centre is 3 times the hidden value
    both = torch.tensor([True, True])
    encoder = op(
        "variational_encode/1",
        IDENTITY,
        [head],
        IDENTITY,
        decoder,
        torch.tensor([0, 0]),
        [Square()],
        1,
        0.0,
        0,
        both,
        2.0,
    )
    points, logits, novelty = encoder(np.array([[6.0]]), t([6]), t(0))
    close(points, [3])
    close(logits, [-3, 3])
    close(novelty, 1)


def test_a_program_runs_only_the_steps_that_are_needed():
    steps = [Step.of(pytest.fail, "x", "y"), Step.of(abs, "y", "z"), Step.of(str, "z", "z")]
    assert run(steps, ["z", "y"], y=-2) == ["2", -2]


def test_a_forest_gives_each_class_its_share_of_the_votes():
    """One tree asks whether column 2 is above 1. The other is a leaf."""
    links, whole = torch.tensor([[1, 2], [1, 1], [2, 2], [3, 3]]), torch.tensor
    nodes = whole([0, 0, 0, 0]), t(1, 1, 1, 1), links, whole([0, 0, 1, 1])
    forest = op("forest/1", whole([2]), whole([0, 3]), *nodes, 1, 2)
    close(forest(t([9, 9, 1], [0, 0, 1.5])), [0.5, 0.5], [0, 1])


def test_a_logistic_model_adds_the_squared_length():
    close(op("logistic/1", t([1], [-1]), t(1, 0.5), t(2), t(10))(t([3, 2])), [1 + 2 * 11 + 10])


def test_a_column_classifier_adds_corrections_to_its_scores_of_the_scaled_columns():
    scorer = op("logistic/1", t([1], [1]), t(0, 0), t(0), t(0))
    bump = op("radial_network/1", op("radial_basis/1", t(0), t([0]), t(1)), t([7]), t(0))
    classifier = op("column_classifier/1", FIRST_AXIS, scorer, 10.0, bump)
    close(classifier(t([2, 3], [2, 3]), t([0], [9])), [57], [50])
