"""Steering: the options, pins, the control law, the history, and models."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from measures import hull_area, inside_hull, moved, neighbourhood_hit
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import StandardScaler, normalize

import sharp
from sharp import LabelWarning, LiveProjection, ShaRP

NAMES = list("abcdef")


@pytest.fixture(scope="module")
def opened(blobs):
    X, y = blobs
    live = LiveProjection(pd.DataFrame(X, columns=NAMES), y, shape="square", random_state=0)
    assert live.positions.shape == (400, 2)
    return live


@pytest.fixture
def live(opened):
    return copy.copy(opened).reset()


def trust(X, Z):
    return trustworthiness(X, Z, n_neighbors=7)


def test_it_starts_at_rest_with_each_class_in_its_shape(live, blobs):
    assert live.at_rest
    assert (live.labels == blobs[1]).all()
    assert live.confidence.min() > 0.5
    for label, outline in live.outlines.items():
        points = live.positions[live.labels == label]
        assert inside_hull(outline, points).all()
        assert hull_area(points) > 0.7 * hull_area(outline)


def test_a_plain_step_follows_the_force_and_lowers_the_cost(live):
    live.set(weights={"a": 0})
    state, force, cost = live.state, live.force, live.cost
    assert np.allclose(live.step(dt=0.1).state, state + 0.1 * force, atol=1e-12)
    assert live.cost < cost


def test_a_change_goes_on_from_the_present_state(live):
    state = live.state
    live.set(weights=[1, 0, 3, 1, 1, 1], n_neighbors=20, class_blend=0.2)
    assert np.allclose(live.state, state)
    assert not live.at_rest
    assert live.run().at_rest
    assert np.allclose(live.movement, np.linalg.norm(live.state - state, axis=1))


def test_points_keep_their_shapes_while_they_move(live):
    start = live.positions
    live.set(weights=[1, 1, 0, 0, 0, 0])
    for _ in range(30):
        positions = live.step().positions
        for label, outline in live.outlines.items():
            assert inside_hull(outline, positions[live.drawn.labels == label]).all()
    assert moved(start, positions) > 0.02


@pytest.mark.parametrize("labelled", [True, False])
def test_at_rest_it_is_as_trustworthy_as_a_fresh_fit(digits, labelled):
    X, y = digits[0][:900], digits[1][:900] if labelled else None
    weights = (np.arange(64) < 32).astype(float)
    live = LiveProjection(X, y, random_state=0).set(weights=weights).run()
    fresh = ShaRP(feature_weights=weights, random_state=0).fit_transform(X, y)
    assert trust(X * weights, live.positions) > trust(X * weights, fresh) - 0.01


def test_scale_and_cosine_hold_under_weights(blobs):
    X = blobs[0] * [1, 1e4, 1, 1e-4, 1, 1]
    live = LiveProjection(X, scale="standard", metric="cosine", random_state=0)
    live.set(weights=[4, 0, 1, 1, 0, 0]).run()
    seen = StandardScaler().fit_transform(X) * [2, 0, 1, 1, 0, 0]
    assert trust(normalize(seen), live.state) > max(0.99, trust(seen, live.state))


def test_classes_mix_once_the_weighted_features_cannot_tell_them_apart(blobs):
    X, y = blobs
    noisy = np.c_[X, np.random.default_rng(0).normal(size=(400, 3))]
    live = LiveProjection(noisy, y, random_state=0)
    assert neighbourhood_hit(live.positions, y) > 0.95
    live.set(weights=[0] * 6 + [1] * 3).run()
    assert neighbourhood_hit(live.positions, y) < 0.35
    assert live.holdout_accuracy < 0.35


@pytest.mark.parametrize("labelled", [True, False])
def test_what_is_read_after_a_change_belongs_to_it_without_a_step(blobs, labelled):
    X, y = np.c_[blobs[0], np.random.default_rng(0).normal(size=(400, 3))], blobs[1]
    weights = [0] * 6 + [1] * 3
    live = LiveProjection(X, y if labelled else None, random_state=0)
    before, unread = live.labels, copy.deepcopy(live.set(weights=weights)).run()
    fresh = ShaRP(feature_weights=weights, random_state=0).fit(X, y if labelled else None)
    assert live.holdout_accuracy == fresh.holdout_accuracy_
    assert adjusted_rand_score(live.labels, fresh.labels_) == 1
    np.testing.assert_allclose(live.confidence, fresh.place(X).confidence)
    assert np.array_equal(live.drawn.labels, before)
    assert np.array_equal(live.run().positions, unread.positions)
    assert np.array_equal(live.drawn.labels, live.labels)


def test_dropping_one_column_of_many_is_noticed_if_it_held_the_label():
    X, y = np.random.default_rng(0).normal(size=(300, 60)), np.arange(300) % 2
    X[:, 0] = 2.2 * y
    live = LiveProjection(X, y, random_state=0)
    assert live.holdout_accuracy > 0.9
    assert live.set(weights={0: 0}).holdout_accuracy < 0.65


@pytest.mark.parametrize("options", [{}, {"shape_strength": 0.3}, {"max_rows": 150}], ids=str)
@pytest.mark.parametrize("labelled", [True, False])
def test_it_starts_in_the_picture_that_a_fit_gives(blobs, labelled, options):
    data, options = blobs[: 1 + labelled], options | {"shape": "square", "random_state": 3}
    fitted, live = ShaRP(**options).fit_transform(*data), LiveProjection(*data, **options)
    # A model places a training row by its prototype, which is a little way off the row itself.
    assert moved(fitted, live.positions) < 2e-3


@pytest.mark.parametrize("strength", [0, 0.5, 1])
def test_a_model_is_the_picture_on_view(live, blobs, strength):
    live.pin(cluster=0, at=[1.5, 1.5]).pin([5], [[-2, 0]]).set(
        weights={"a": 3}, class_blend=0.7
    ).run()
    live.set(weights={"a": 3.05}, shape_strength=strength).run()
    model, X = live.to_model(), pd.DataFrame(blobs[0], columns=NAMES)
    assert np.abs(model.transform(X) - live.positions).max() < 0.03
    assert moved(live.positions, model.transform(X)) < 1e-3
    assert moved(live.positions, LiveProjection.from_model(model, X).positions) < 1e-3
    for label, shape in model.shapes_.items():
        np.testing.assert_allclose(shape.outline, live.outlines[label])


def test_class_knowledge_draws_the_classes_tighter_step_by_step(live):
    def spread(points):
        return np.mean([points[live.labels == c].std(0) for c in range(4)]) / points.std()

    states, pictures = [], []
    for blend in (0.3, 0.6, 0.75, 0.9, 0.99):
        states.append(spread(live.set(class_blend=blend).run().state))
        pictures.append(spread(live.positions))
    assert np.diff(np.log([states, pictures])).max() < -0.15
    assert live.state.std() == pytest.approx(live.set(class_blend=1).run().state.std(), rel=0.3)


def test_given_membership_draws_rows_in_their_own_class(blobs):
    X, y = blobs
    y = np.where(np.arange(400) < 10, (y + 1) % 4, y)
    assert (LiveProjection(X, y, membership="given", random_state=0).labels == y).all()
    assert (LiveProjection(X, y, random_state=0).labels == blobs[1]).all()


def test_labels_may_be_of_mixed_types_and_partly_missing(blobs):
    names = np.array([1, "a", 7, None], dtype=object)
    live = LiveProjection(blobs[0], names[blobs[1]], random_state=0)
    assert set(live.classes) == {1, "a", 7}


def test_noise_stays_outside_the_shapes(blobs):
    X, y = blobs
    y = np.where(np.arange(400) < 30, -1, y)
    live = LiveProjection(X, y, noise_label=-1, shape="square", random_state=0)
    live.set(weights={0: 9}).run()
    assert sorted(live.outlines) == [0, 1, 2, 3]
    for plot in (live.positions, live.to_model().transform(X)):
        assert (sum(inside_hull(edge, plot) for edge in live.outlines.values()) == (y >= 0)).all()


def test_shuffled_labels_warn(blobs):
    X, y = blobs
    with pytest.warns(LabelWarning, match="can't predict"):
        LiveProjection(X, np.random.default_rng(0).permutation(y), random_state=0)


def test_without_class_knowledge_labels_have_no_effect(blobs):
    X, y = blobs
    first, second = (
        LiveProjection(X, labels, class_blend=0, random_state=0)
        .set(weights=[5, 1, 0, 1, 1, 1])
        .run()
        for labels in (y, None)
    )
    assert np.array_equal(first.state, second.state)


def test_full_class_knowledge_makes_each_class_a_point_and_can_be_taken_back(live, blobs):
    X, y = blobs
    before = trust(X, live.positions)
    live.set(class_blend=1).run()
    for points in (live.state, live.positions):
        assert max(np.ptp(points[y == label], axis=0).max() for label in range(4)) < 1e-9
        assert len(np.unique(points.round(2), axis=0)) == 4
    assert trust(X, live.set(class_blend=0.5).run().positions) > before - 0.01


def test_shape_and_strength_change_only_the_picture(live):
    state = live.state
    live.set(shape="triangle")
    assert {len(outline) for outline in live.outlines.values()} == {3}
    shaped = live.positions
    assert np.allclose(live.set(shape_strength=0.5).positions, (state + shaped) / 2)
    assert np.array_equal(live.set(shape_strength=0).positions, state)
    assert live.at_rest


def test_pinned_rows_stay_and_draw_their_neighbours_along(live):
    places, free = np.array([[1.5, 1.5], [-1.5, 0.0]]), live.state
    assert live.pin([3, 7], places).settle()
    assert np.allclose(live.state[[3, 7]], places)
    assert np.allclose(live.positions[[3, 7]], places)
    assert moved(free, live.state) > 0.005
    live.unpin([3]).run()
    assert np.linalg.norm(live.state[3] - places[0]) > 0.1
    assert live.context["pins"] == [{"rows": [7], "at": [[-1.5, 0.0]]}]


def test_a_pinned_cluster_keeps_its_shape_and_others_make_room(live):
    place = live.positions[live.labels == 1].mean(0)
    live.pin(cluster=2, at=place).set(weights={"b": 3}).run()
    own = live.labels == 2
    assert np.allclose(live.state[own].mean(0), place)
    assert np.allclose(live.positions[own].mean(0), place, atol=0.02)
    assert (inside_hull(live.outlines[2], live.positions) == own).all()
    assert live.unpin().context["pins"] == []


def test_a_control_law_sets_the_context_at_each_step_and_is_one_change(live):
    live.control = lambda now: {"weights": {"a": 1 + now.steps}}
    live.step(5)
    assert live.weights[0] == 5
    state, live.control = live.state, None
    assert np.array_equal(live.replay().state, state)
    assert live.undo().weights[0] == 1
    assert not live.can_undo


def test_undo_returns_to_the_moment_before_the_change(live):
    live.set(weights={"a": 4}).step(7)
    state, context = live.state, live.context
    expected = copy.copy(live).replay().step(20).state
    live.set(class_blend=0.9).step(3).set(n_neighbors=5, amend=True).step(40).undo()
    assert np.array_equal(live.state, state)
    assert live.context == context
    assert np.array_equal(live.step(20).state, expected)


def test_after_a_regrouping_every_row_reaches_its_shape_while_the_layout_still_moves(live):
    labels = live.labels
    live.set(weights=[1, 0, 0, 0, 0, 0])
    for _ in range(120):
        positions = live.step().positions
    assert (live.labels != labels).any()
    for label, outline in live.outlines.items():
        assert inside_hull(outline, positions[live.labels == label]).all()


def test_a_history_replays_to_the_same_result_on_another_projection(live, blobs):
    X, y = pd.DataFrame(blobs[0], columns=NAMES), blobs[1]
    weights = np.array([1.0, 0, 0, 2, 1, 1])
    live.set(weights=weights).step(9).pin(cluster=0, at=[1, 1]).step(3).pin([5])
    weights[:] = 7
    live.set(n_neighbors=30).step(2).undo().update(X[20:], ids=range(20, 400)).step(70, dt=0.2)
    live.unpin(cluster=0).set(shape="ellipse").settle()
    other = LiveProjection(X, y, shape="square", random_state=0)
    other.replay(pickle.loads(pickle.dumps(live.history)))
    assert np.array_equal(other.state, live.state)
    assert np.array_equal(other.positions, live.positions)
    with pytest.raises(ValueError, match="doesn't belong here"):
        other.replay(live.history[2:])
    assert np.array_equal(other.state, live.state)


def test_the_context_is_plain_data(live):
    context = json.loads(json.dumps(live.set(weights={"c": 2}).pin([1, 2]).context))
    assert context["weights"] == [1, 1, 2, 1, 1, 1]
    assert (context["class_blend"], context["shape"]) == (0.5, "square")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda live: live.set(weights=[1, 1, 1, 1, 1, -1]), "weight.*'f'.*negative"),
        (lambda live: live.set(weights={"b": np.nan}), "weight.*'b'.*finite"),
        (lambda live: live.set(weights=np.full(6, np.inf)), "finite"),
        (lambda live: live.set(weights=np.zeros(6)), "all zero"),
        (lambda live: live.set(weights=[1, 2]), "6 columns"),
        (lambda live: live.set(weights={"z": 1}), "Unknown feature 'z'"),
        (lambda live: live.set(weights={"a": 2}, class_blend=1.5), "class_blend"),
        (lambda live: live.set(n_neighbors=0), "n_neighbors"),
        (lambda live: live.set(class_blend=0.1, shape="sqare"), "Did you mean 'square'"),
        (lambda live: live.set(shape={9: "square"}), "Unknown label 9"),
        (lambda live: live.set(state=np.zeros((3, 2))), "shape"),
        (lambda live: live.pin([400], [0, 0]), "No row has the id 400"),
        (lambda live: live.pin([1], [0, np.nan]), "finite"),
        (lambda live: live.pin(cluster=9), "Unknown cluster 9"),
        (lambda live: live.unpin(cluster=9), "Unknown cluster 9"),
        (lambda live: live.step(-1), "count"),
        (lambda live: live.step(dt=np.nan), "step size"),
        (lambda live: live.set(gains=3), "gains"),
        (lambda live: live.undo(), "no change"),
        (lambda live: LiveProjection([[0], [1]], noise_label=0, unlabeled=0), "must differ"),
    ],
)
def test_a_bad_change_is_refused_and_changes_nothing(live, change, message):
    state, context = live.state, live.context
    with pytest.raises(ValueError, match=message):
        change(live)
    assert np.array_equal(live.state, state)
    assert (live.context, live.history) == (context, ())


def test_to_model_gives_the_steered_view(live, blobs, tmp_path):
    X = pd.DataFrame(blobs[0], columns=NAMES)
    live.set(weights=[1, 1, 0, 0, 2, 0], shape="triangle", class_blend=0.3).run()
    live.to_model().save(tmp_path / "view.sharp")
    model = sharp.load(tmp_path / "view.sharp")
    assert list(model.feature_weights) == [1, 1, 0, 0, 2, 0]
    assert moved(live.positions, model.transform(X)) < 0.02
    assert np.allclose(model.transform(X.assign(c=99.0)), model.transform(X))


def test_to_model_keeps_classes_that_are_points(digits):
    X = digits[0][:600]
    live = LiveProjection(
        X, digits[1][:600], class_blend=1, weights=np.arange(64) < 24, random_state=0
    )
    model = live.to_model()
    assert pd.DataFrame(model.transform(X)).groupby(model.labels_).std().max(axis=None) < 1e-3


def test_to_model_keeps_the_clusters_that_were_found(blobs):
    live = LiveProjection(blobs[0], random_state=0)
    model = live.to_model()
    assert (model.predict(blobs[0]) == live.labels).all()
    assert model.holdout_accuracy_ is None


def test_a_model_starts_a_live_projection_at_its_own_picture(digits_model, digits):
    X = digits[0][:1400]
    live = LiveProjection.from_model(digits_model, X)
    assert moved(digits_model.transform(X), live.positions) < 0.005
    assert (live.labels == digits_model.labels_).all()
    assert live.at_rest
    assert moved(digits_model.transform(X), live.step(100).positions) < 0.005


@pytest.mark.parametrize("given", ["layout", "tight layout", "graph"])
def test_a_models_picture_holds_until_the_metric_really_changes(blobs, given):
    X, y = blobs
    noise = np.random.default_rng(0).normal(size=(400, 2))
    structure = {
        "layout": {"layout": noise},
        "tight layout": {"layout": np.c_[y, y % 2] + 0.01 * noise},
        "graph": {"graph": kneighbors_graph(noise, 10)},
    }
    live = LiveProjection.from_model(ShaRP(random_state=0).fit(X, y, **structure[given]), X)
    state, others = live.state, live.labels != 0
    assert live.step(100).settle()
    assert moved(state, live.state) < 1e-4
    assert moved(state, live.update(X).set(weights={0: 1.02}).run().state) < 0.01
    assert moved(state[others], live.pin(cluster=0, at=[2, 2]).run().state[others]) < 0.05
    weights = np.array([1, 1, 1, 0, 0, 0])
    assert trust(X * weights, live.unpin().set(weights=weights).run().state) > 0.97


def test_the_inverse_gives_the_rows_drawn_at_a_point(live, blobs):
    X, y = blobs
    assert np.allclose(live.inverse_transform(live.positions[:5]), X[:5])
    middle = live.inverse_transform(live.outlines[1].mean(0))
    assert np.linalg.norm(middle - X[y == 1].mean(0)) < 2
    assert np.isfinite(live.inverse_transform([[1e5, -1e5]])).all()


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (np.ones((1, 3)), {}),
        (np.ones((30, 3)), {}),
        (np.eye(2), {}),
        (np.random.default_rng(0).normal(size=(8, 300)), {}),
        (np.arange(60).reshape(-1, 1) * 1e12, {}),
        (make_blobs(100, 4, random_state=0)[0], {"n_components": 1}),
        (make_blobs(100, 4, random_state=0)[0], {"n_components": 3}),
        (sparse.random_array((120, 400), density=0.05, rng=0).tocsr(), {"metric": "cosine"}),
    ],
)
def test_odd_data_can_be_steered(X, options):
    live = LiveProjection(X, random_state=0, **options).set(weights={0: 3}, n_neighbors=4)
    assert live.settle()
    assert np.isfinite(live.positions).all()
    assert np.isfinite(live.sensitivity(0)).all()
    assert live.inverse_transform(live.positions[:1]).shape == (1, X.shape[1])


def test_rows_that_the_weights_make_equal_share_a_place(blobs):
    X = np.c_[blobs[0], np.arange(400) % 5]
    live = LiveProjection(X, n_clusters=8, random_state=0).set(weights=[0] * 6 + [1]).run()
    assert len(np.unique(live.positions.round(9), axis=0)) == 5


def test_the_callers_data_and_random_state_are_left_alone(blobs):
    X, before = blobs[0].copy(), torch.get_rng_state()
    with torch.inference_mode():
        live = LiveProjection(X, random_state=0)
        expected = copy.deepcopy(live).set(weights={0: 2}).step(5).state
        X[:] = 0
        live.state[:] = 0
        assert np.array_equal(live.set(weights={0: 2}).step(5).state, expected)
        assert np.isfinite(live.positions).all()
    assert torch.equal(torch.get_rng_state(), before)


def test_a_control_law_may_return_the_weights_alone(blobs):
    live = LiveProjection(*blobs, control=lambda _: np.arange(1.0, 7), random_state=0).step()
    assert live.weights.tolist() == [1, 2, 3, 4, 5, 6]
    with pytest.raises(ValueError, match="Invalid count"):
        live.linearize().modes(2.5)
    with pytest.raises(ValueError, match="shape"):
        live.linearize().response(weights={3: 1})
