"""Rows past `max_rows`, which follow a sample."""

import copy

import numpy as np
import pandas as pd
import pytest
from measures import inside_hull, moved, neighbourhood_hit
from scipy import sparse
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
    live.settle(1e-11)
    predicted, before = live.sensitivity(20), live.state
    live.set(weights={20: 1.0003}).settle(1e-11)
    assert np.linalg.norm(live.state - before - 3e-4 * predicted) < 5e-5 * np.linalg.norm(predicted)


def test_a_rare_class_is_in_the_sample_and_is_a_point_at_1(blobs):
    X, y = blobs[0].copy(), blobs[1].copy()
    X[:3], y[:3] = X[:3] + 60, 9
    options = {"class_blend": 0, "max_rows": 100, "membership": "given", "random_state": 0}
    live = LiveProjection(X, y, **options)
    assert inside_hull(live.outlines[9], live.positions[:3]).all()
    live.set(class_blend=1).run()
    assert len(np.unique(np.c_[live.state.round(9), y], axis=0)) == 5
    assert len(np.unique(live.state.round(2), axis=0)) == 5


def test_a_model_of_a_sample_keeps_its_picture(blobs):
    model = ShaRP(max_rows=100, random_state=0).fit(*blobs)
    live = LiveProjection.from_model(model, *blobs).step(50)
    assert moved(model.transform(blobs[0]), live.positions) < 0.005


@pytest.mark.parametrize("dims", [1, 3])
def test_frames_may_be_sparse_and_cross_the_limit_either_way(blobs, dims):
    X, y = sparse.csr_array(blobs[0]), blobs[1]
    ids = pd.Index([(number, "a") if number % 2 else number for number in range(400)], object)
    live = LiveProjection(
        X[:90], y[:90], ids=ids[:90], max_rows=100, n_components=dims, random_state=0
    )
    for rows in (slice(300), slice(50, 400), slice(40), slice(200, 400)):
        live.update(X[rows], y[rows], ids=ids[rows]).step(45)
        assert neighbourhood_hit(live.positions, y[rows]) > 0.9


def test_equal_rows_share_a_place_and_a_pinned_follower_stays(blobs):
    X = np.tile(blobs[0][:150], (3, 1))
    live = LiveProjection(X, max_rows=100, random_state=0)
    assert np.allclose(live.state[:150], live.state[150:300], atol=1e-5)
    for row in range(5):
        assert np.allclose(live.unpin().pin([row], [2, 2]).step(3).positions[row], 2)
        assert np.allclose(live.state[row], 2, atol=0.1)
