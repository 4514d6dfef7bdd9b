"""Noise, given classes, absorbed classes, and the joins and gaps that shapes would hide."""

import numpy as np
import pytest
from sklearn.cluster import DBSCAN, HDBSCAN
from sklearn.datasets import make_blobs, make_moons, make_swiss_roll

import sharp
from sharp import LabelWarning, ShaRP


@pytest.fixture(scope="module")
def topics(digits):
    X = digits[0][:900]
    return X, HDBSCAN(12, copy=True).fit_predict(X)


@pytest.mark.parametrize(
    "options",
    [
        {"shape": "square"},
        {"shape": "square", "max_rows": 500},
        {"shape": "triangle", "shape_params": {"translate": False}, "effort": 0.5},
        {"shape": "square", "n_components": 3},
    ],
    ids=str,
)
def test_noise_is_kept_and_is_never_inside_a_shape(topics, options, tmp_path):
    X, y = topics
    model = ShaRP(noise_label=-1, random_state=0, **options)
    Z = model.fit_transform(X, y)
    np.testing.assert_array_equal(model.labels_ == -1, y == -1)
    assert model.noise_label_ == -1
    assert set(model.shapes_) == set(y) - {-1}
    model.save(tmp_path / "m")
    np.testing.assert_allclose(sharp.load(tmp_path / "m").transform(X), Z, atol=1e-6)
    for each in (model, model.reshape("square", {"omega": 100})):
        noise = each.transform(X[y == -1])
        assert not any(shape.contains(noise).any() for shape in each.shapes_.values())


def test_a_clusterers_noise_gets_no_shape(blobs):
    model = ShaRP(clusterer=DBSCAN(0.03), random_state=0).fit(blobs[0])
    assert model.noise_label_ == -1
    assert -1 in model.labels_
    assert -1 not in model.shapes_


@pytest.mark.parametrize("refit", [False, True])
def test_outliers_are_noise_to_a_density_clusterer(refit):
    random = np.random.default_rng(0)
    X = np.vstack(
        [make_blobs(600, 6, centers=3, random_state=0)[0], random.uniform(-12, 12, (40, 6))]
    )
    old = ShaRP(random_state=0).fit(X[:600]) if refit else None
    model = ShaRP(clusterer=HDBSCAN(20, copy=True), random_state=0).fit(X, init=old)
    assert len(model.shapes_) == 3
    assert np.mean(model.labels_[600:] == model.noise_label_) > 0.9
    assert np.mean(model.labels_[:600] == model.noise_label_) < 0.02


def test_a_full_blend_draws_each_class_as_a_point(blobs):
    model = ShaRP("square", class_blend=1, random_state=0)
    Z = model.fit_transform(*blobs)
    assert max(np.ptp(Z[model.labels_ == label], axis=0).max() for label in range(4)) < 1e-6


def test_minus_one_is_a_class_unless_it_is_named_as_noise(blobs):
    model = ShaRP(effort=0.3).fit(blobs[0], blobs[1] - 1)
    assert model.noise_label_ is None
    assert -1 in model.shapes_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise_label": "0"}, "Unknown noise_label '0'"),
        ({"noise_label": 0, "unlabeled": 0}, "must differ"),
        ({"noise_label": 0, "method": "variational"}, "needs method='transport'"),
        ({"noise_label": 0, "shape": "sphere", "n_components": 3}, "sphere"),
        ({"clusterer": DBSCAN(1e-9), "unlabeled": 0}, "Every row is noise"),
        ({"noise_label": [0, 1]}, "expected one label"),
        ({"membership": "kept"}, "Invalid membership='kept'"),
    ],
)
def test_a_bad_option_is_named(blobs, options, message):
    X, y = blobs
    with pytest.raises(ValueError, match=message):
        ShaRP(effort=0.3, **options).fit(X, 0 * y if "clusterer" in options else y)


@pytest.mark.parametrize("max_rows", [20_000, 200])
def test_given_classes_are_kept_and_still_judged_on_held_out_rows(blobs, max_rows):
    X, y = blobs[0], np.random.default_rng(0).permutation(blobs[1])
    model = ShaRP("square", membership="given", max_rows=max_rows, random_state=0)
    with pytest.warns(LabelWarning, match="purer than the data"):
        Z = model.fit_transform(X, y)
    np.testing.assert_array_equal(model.labels_, y)
    np.testing.assert_array_equal(model.predict(X[::-1]), y[::-1])
    assert all(shape.contains(Z[y == label]).all() for label, shape in model.shapes_.items())
    assert model.holdout_accuracy_ < 0.4
    assert model.place(X).confidence.mean() < 0.4


def test_an_absorbed_class_is_named_with_its_recall():
    X, y = make_blobs([2500, 2500, 30], 6, centers=9 * np.eye(6)[[0, 1, 0]], random_state=0)
    with pytest.warns(LabelWarning, match="'rare'"):
        model = ShaRP(effort=0.3, random_state=0).fit(X, np.array(["a", "b", "rare"])[y])
    assert model.holdout_recall_["rare"] < 0.2
    assert min(model.holdout_recall_["a"], model.holdout_recall_["b"]) > 0.95


@pytest.mark.filterwarnings("error::sharp.LabelWarning")
def test_classes_that_hold_get_no_warning(fitted, blobs):
    assert fitted.holdout_recall_ == pytest.approx(dict.fromkeys(range(4), 1), abs=0.1)
    assert fitted.links_ == {}
    assert not fitted.place(blobs[0]).parts.any()


@pytest.mark.parametrize(("width", "blur"), [(3, 0.02), (20, 0.3), (50, 1.0)])
def test_the_stages_of_a_trajectory_are_linked_in_order(width, blur):
    random = np.random.default_rng(0)
    time = random.uniform(size=1000)
    curve = 8 * np.column_stack([np.cos(5 * time), np.sin(5 * time), time])
    X = curve @ np.eye(3, width) + random.normal(0, blur, (1000, width))
    model = ShaRP(random_state=0).fit(X, (5 * time).astype(int))
    assert list(model.links_) == [(0, 1), (1, 2), (2, 3), (3, 4)]
    np.testing.assert_array_equal(model.connectivity_, model.connectivity_.T)
    assert not model.place(X).parts.any()


@pytest.mark.parametrize("seed", [2, 4])
def test_a_chance_gap_in_a_thin_trajectory_makes_no_part(seed):
    random = np.random.default_rng(seed)
    time = random.uniform(size=400)
    curve = np.column_stack([np.cos(4 * time), np.sin(4 * time), time])
    X = curve @ random.normal(size=(3, 20)) + random.normal(0, 0.1, (400, 20))
    assert not ShaRP(random_state=0).fit(X, (5 * time).astype(int)).place(X).parts.any()


@pytest.mark.parametrize("width", [5, 50])
def test_a_hidden_subtype_is_a_part_of_its_own(width, tmp_path):
    X, y = make_blobs(900, width, centers=3, random_state=0)
    hidden = np.flatnonzero(y == 0)[:30]
    X[hidden] += 9 / np.sqrt(width)
    ShaRP(random_state=0).fit(X, y).save(tmp_path / "m")
    parts = sharp.load(tmp_path / "m").reshape("square").place(X).parts
    np.testing.assert_array_equal(np.flatnonzero(parts), hidden)


def test_a_real_subtype_is_found(digits):
    X, y = digits
    kept = (y == 7) | (y == 2) | (y == 4) | ((y == 0) & (np.cumsum(y == 0) <= 20))
    parts = ShaRP(random_state=0).fit(X[kept], np.maximum(y, 2)[kept]).place(X[kept]).parts
    assert parts[y[kept] == 0].all()


@pytest.mark.parametrize(
    ("X", "count"),
    [
        (make_moons(600, noise=0.05, random_state=0)[0], 2),
        (make_swiss_roll(1200, random_state=0)[0], 1),
        (np.random.default_rng(0).uniform(size=(1000, 1)), 1),
        (np.random.default_rng(0).lognormal(size=(1000, 4)), 1),
    ],
    ids=["moons", "sheet", "line", "skewed"],
)
def test_only_real_gaps_make_parts(X, count):
    assert ShaRP(random_state=0).fit(X, np.zeros(len(X))).place(X).parts.max() + 1 == count


def test_one_pass_gives_what_the_separate_calls_do(fitted, blobs):
    X = blobs[0]
    placed = fitted.place(X)
    np.testing.assert_allclose(placed.points, fitted.transform(X))
    np.testing.assert_array_equal(placed.labels, fitted.predict(X))
    np.testing.assert_allclose(placed.confidence, fitted.predict_proba(X).max(1))
    np.testing.assert_allclose(placed.novelty, -fitted.score_samples(X))


def test_part_zero_is_the_largest_even_if_it_is_made_of_smaller_islands():
    random = np.random.default_rng(0)
    long = random.uniform(size=(400, 2)) * [40, 1]
    X = np.vstack([long, random.normal([20, 60], 1, (250, 2))])
    parts = ShaRP(random_state=0).fit(X, np.zeros(len(X))).place(X).parts
    assert parts.tolist() == [0] * 400 + [1] * 250


@pytest.mark.parametrize("size", [1, 2, 5, 9])
def test_small_classes_that_lie_far_apart_get_no_bridge(size):
    X, y = make_blobs(5 * size, 8, centers=5, center_box=(-200, 200), random_state=0)
    assert ShaRP(effort=0.2, membership="given", random_state=0).fit(X, y).links_ == {}


@pytest.mark.parametrize("width", [2, 30])
def test_a_few_wrong_labels_make_no_bridge(width):
    X, y = make_blobs(200, centers=12 * np.eye(2, width), random_state=0)
    y[:12] = 1 - y[:12]
    assert ShaRP(effort=0.2, membership="given", random_state=0).fit(X, y).links_ == {}


def test_a_gap_that_noise_columns_hide_makes_no_bridge():
    X, y = np.random.default_rng(0).normal(size=(600, 120)), np.arange(600) % 3
    X[:, 4] += 12 * y
    assert ShaRP(scale="standard", effort=0.3, random_state=0).fit(X, y).links_ == {}


def test_given_classes_survive_float32():
    X, y = make_blobs(300, 5, centers=np.zeros((2, 5)), random_state=0)
    with pytest.warns(LabelWarning):
        model = ShaRP(membership="given", effort=0.2, random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.predict(X.astype(np.float32)), y)
