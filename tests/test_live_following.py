"""Rows past `max_rows`, which follow a sample."""

import copy

import numpy as np
import pytest
from measures import moved
from sklearn.manifold import trustworthiness

from sharp import LiveProjection, ShaRP

OPTIONS = {"max_rows": 400, "random_state": 0}


@pytest.fixture(scope="module", params=["labels", "none"])
def y(request, digits):
    return digits[1] if request.param == "labels" else None


@pytest.fixture(scope="module")
def opened(digits, y):
    return LiveProjection(digits[0], y, **OPTIONS)


@pytest.fixture
def live(opened):
    return copy.copy(opened).reset()


def test_every_row_is_placed_as_well_as_by_a_fit_and_replays_alike(live, digits, y):
    X, weights = digits[0], np.arange(64) < 32
    state = live.set(weights=weights).run().state
    fresh = ShaRP(feature_weights=weights * 1.0, **OPTIONS).fit_transform(X, y)
    ours, theirs = (trustworthiness(X * weights, Z, n_neighbors=7) for Z in (live.positions, fresh))
    assert ours > theirs - 0.01
    assert len(np.unique(state, axis=0)) == len(np.unique(X * weights, axis=0))
    assert np.array_equal(live.replay().state, state)


def test_over_time_only_the_rows_that_changed_move(live, digits):
    X, ids = digits[0].copy(), np.random.default_rng(0).permutation(len(digits[0]))
    changed, twins = np.arange(5), np.arange(15, 20)
    X[changed] = X[twins] + 0.1
    live.update(X[ids], ids=ids).run()
    movement, state = live.movement[ids.argsort()], live.state[ids.argsort()]
    assert movement[5:].mean() < 0.01
    assert np.linalg.norm(state[changed] - state[twins], axis=1).max() < 0.25


def test_sensitivity_holds_for_all_rows(live):
    live.settle(1e-9)
    predicted, before = live.sensitivity(20), live.state
    live.set(weights={20: 1.0003}).settle(1e-9)
    assert np.linalg.norm(live.state - before - 3e-4 * predicted) < 5e-5 * np.linalg.norm(predicted)


def test_labels_have_no_effect_at_0_and_even_a_rare_class_is_a_point_at_1(blobs):
    X, y = blobs[0].copy(), blobs[1].copy()
    X[:3], y[:3] = X[:3] + 60, 9
    options = {"class_blend": 0, "max_rows": 100, "membership": "given", "random_state": 0}
    live = LiveProjection(X, y, **options)
    assert np.array_equal(live.state, LiveProjection(X, **options).state)
    live.set(class_blend=1).run()
    assert len(np.unique(np.c_[live.state.round(9), y], axis=0)) == 5
    assert len(np.unique(live.state.round(2), axis=0)) == 5


def test_a_model_of_a_sample_keeps_its_picture(blobs):
    model = ShaRP(max_rows=100, random_state=0).fit(*blobs)
    live = LiveProjection.from_model(model, *blobs).step(50)
    assert moved(model.transform(blobs[0]), live.positions) < 0.005
