"""Equilibria and the linear model, with the repulsion summed exactly and on the mesh."""

import copy

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_wine, make_blobs
from sklearn.exceptions import ConvergenceWarning

from sharp.live import Gains, LiveProjection

SMALL = 3e-4
"""A change that is unlikely to tip any row into another basin, which no linear model foresees."""


@pytest.fixture(scope="module", params=["exact", "mesh"])
def case(request):
    if request.param == "exact":
        X, y = load_wine(return_X_y=True)
        live = LiveProjection(X, y, scale="standard", random_state=0)
    else:
        X, y = make_blobs(900, 8, centers=4, cluster_std=6, random_state=0)
        live = LiveProjection(X, y, random_state=0)
    assert live.settle()
    return X, live


@pytest.fixture
def live(case):
    return copy.deepcopy(case[1])


def cosine(first, second):
    return np.vdot(first, second) / np.linalg.norm(first) / np.linalg.norm(second)


def error(found, wanted):
    return np.linalg.norm(np.ravel(found) - np.ravel(wanted)) / np.linalg.norm(wanted)


def normal(shape):
    return np.random.default_rng(0).normal(size=shape)


def test_settling_reaches_the_tolerance_or_says_that_it_did_not(live):
    live.set(weights={0: 3})
    with pytest.warns(ConvergenceWarning, match="No equilibrium"):
        assert not live.settle(max_steps=5)
    outcome = live.settle(1e-9)
    assert outcome.converged
    assert np.linalg.norm(live.force, axis=1).max() == pytest.approx(outcome.residual)
    assert outcome.residual <= 1e-9


def test_the_force_is_minus_the_gradient_of_the_cost(live):
    state = live.state + 0.01 * normal(live.state.shape)
    force = live.set(state=state).force
    high, low = (live.set(state=state + h * force).cost for h in (1e-4, -1e-4))
    assert (low - high) / 2e-4 == pytest.approx(np.vdot(force, force), rel=1e-5)


def test_a_matches_finite_differences(live):
    state, shift, A = live.state, normal(live.state.shape), live.linearize().A
    ahead, behind = (live.set(state=state + h * shift).force for h in (1e-6, -1e-6))
    assert error(A @ shift.ravel(), (ahead - behind) / 2e-6) < 1e-4


@pytest.mark.parametrize("part", ["weights", "class_blend", "data"])
def test_b_matches_finite_differences(case, live, part):
    X, B, h = case[0], live.linearize().B, 1e-7  # so small that no neighbour changes
    weights = normal(X.shape[1]) * (part == "weights")
    blend, data = float(part == "class_blend"), normal(X.shape) * X.std(0) * (part == "data")
    ahead, behind = (
        live.set(weights=1 + by * weights, class_blend=0.5 + by * blend).update(X + by * data).force
        for by in (h, -h)
    )
    assert error(B @ np.r_[weights, blend, data.ravel()], (ahead - behind) / (2 * h)) < 0.01


def test_the_modes_are_the_slowest_of_a_without_rigid_motions(live):
    modes, A, state = live.modes(4), live.linearize().A, live.state
    assert modes.stable
    assert (np.diff(modes.eigenvalues) <= 0).all()
    assert np.allclose(modes.time_constants, -1 / modes.eigenvalues)
    turn = (state - state.mean(0)) @ [[0, 1], [-1, 0]]
    for eigenvalue, shape in zip(modes.eigenvalues, modes.shapes, strict=True):
        assert error(A @ shape.ravel(), eigenvalue * shape) < 0.05
        assert np.abs([*shape.mean(0), cosine(shape, turn)]).max() < 1e-4


def test_the_eigenvalues_match_a_dense_solution():
    live = LiveProjection(normal((40, 5)), random_state=0)
    modes = live.modes(5)
    dense = np.linalg.eigvalsh(live.linearize().A @ np.eye(80))[::-1]
    rigid = [np.abs(dense - value).argsort()[:count] for value, count in ((0, 1), (-0.002, 2))]
    assert np.allclose(modes.eigenvalues, np.delete(dense, np.concatenate(rigid))[:5], atol=1e-6)
    assert modes.max_step == pytest.approx(-2 / dense[-1], rel=1e-3)


def test_a_perturbed_mode_decays_at_its_eigenvalue(live):
    live.settle(1e-10)
    modes, rest = live.modes(3), live.state
    live.state = rest + 1e-3 * modes.shapes[2]
    left = np.vdot(live.step(300, dt=0.3).state - rest, modes.shapes[2]) / 1e-3
    assert np.log(left) / (300 * 0.3) == pytest.approx(modes.eigenvalues[2], rel=0.03)


@pytest.mark.parametrize(("share", "grows"), [(0.95, False), (1.05, True)])
def test_the_largest_stable_step_is_the_edge_of_stability(live, share, grows):
    limit = live.modes(1).max_step
    live.state = live.state + 1e-6 * normal(live.state.shape)
    before = np.linalg.norm(live.force)
    assert (np.linalg.norm(live.step(100, dt=share * limit).force) > before) == grows


def test_a_saddle_is_reported_unstable():
    live = LiveProjection(normal((150, 5)), random_state=0)
    # By symmetry, no force leads off a line.
    live.state = live.state * [1, 0]
    modes = live.modes(2)
    assert modes.residual <= 1e-7
    assert not modes.stable
    assert np.abs(modes.shapes[0][:, 0]).max() < 1e-3


@pytest.mark.parametrize("feature", [0, 5])
def test_sensitivity_predicts_a_real_change_of_weight(live, feature):
    # Along the slowest mode, even a force of 1e-9 leaves a shift as large as the predicted one.
    live.settle(1e-11)
    predicted, before = live.sensitivity(feature), live.state
    assert live.set(weights={feature: 1 + SMALL}).settle(1e-11)
    assert cosine(predicted, live.state - before) > 0.95
    assert error(SMALL * predicted, live.state - before) < 0.15


@pytest.mark.parametrize("kind", ["zero weight", "pins", "repeats", "cosine", "wide", "sparse"])
def test_sensitivity_holds_in_other_contexts(kind):
    X = make_blobs(150, 120 if kind in ("wide", "sparse") else 6, cluster_std=4, random_state=0)[0]
    X = {"repeats": np.r_[X, X[:30]], "sparse": sparse.csr_array(X * (X > 0))}.get(kind, X)
    live = LiveProjection(X, metric="cosine" if kind == "cosine" else "euclidean", random_state=0)
    if kind == "zero weight":
        live.set(weights={1: 0})
    if kind == "pins":
        live.pin([0, 1]).pin(range(10, 30), [0.2, 0.2])
    live.settle(1e-9)
    predicted, before = live.sensitivity(1), live.state
    change = 10 * SMALL if kind in ("wide", "sparse") else SMALL  # above PCA's rounding
    assert live.set(weights={1: live.weights[1] + change}).settle(1e-9)
    assert cosine(predicted, live.state - before) > 0.95


def test_the_response_to_class_knowledge_and_to_data(case, live):
    live.settle(1e-10)  # or what is left of the settling would pass for a response
    X, before, model = case[0], live.state, live.linearize()
    assert live.set(class_blend=0.5 + SMALL).settle(1e-10)
    assert cosine(model.response(class_blend=1), live.state - before) > 0.95
    change = normal(X.shape) * X.std(0)
    assert live.undo().update(X + 1e-5 * change).settle(1e-10)
    assert cosine(model.response(data=change), live.state - before) > 0.95


def test_gains_from_the_spectrum_save_steps(live):
    limit = live.modes(1).max_step
    live.set(weights={0: 1.02})
    plain = copy.deepcopy(live).set(gains=Gains(0.9 * limit, 0))
    usual = copy.deepcopy(live)
    live.tune()
    tuned = live.settle(method="flow")
    assert tuned
    for rival, steps in ((usual, tuned.steps), (plain, 3 * tuned.steps)):
        with pytest.warns(ConvergenceWarning):
            assert not rival.settle(max_steps=steps, method="flow")
