import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from sklearn import manifold
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from toy_shapes import Ring
from zadu import ZADU

from sharp import ShaRP, metrics
from sharp.metrics import comparison

LINE = np.array([[0.0], [1], [3], [7], [15]])


@pytest.fixture(scope="module")
def plot():
    X, y = make_blobs(600, 12, centers=5, cluster_std=5, random_state=0)
    return X, PCA(2).fit_transform(X), y


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_trustworthiness_is_scikit_learns(plot, metric):
    X, Z, _ = plot
    wanted = manifold.trustworthiness(X, Z, n_neighbors=12, metric=metric)
    found = metrics.trustworthiness(X, Z, n_neighbors=12, metric=metric)
    assert found == pytest.approx(wanted, abs=1e-6)


def test_continuity_is_trustworthiness_backwards(plot):
    X, Z, _ = plot
    wanted = manifold.trustworthiness(Z, X, n_neighbors=7)
    assert metrics.continuity(X, Z) == pytest.approx(wanted, abs=1e-6)


def test_evaluate_agrees_with_zadu(plot):
    X, Z, y = plot
    names = ["tnc", "srho", "stress", "sn_stress", "nh", "dsc"]
    spec = [{"id": name, "params": {"k": 7} if name in {"tnc", "nh"} else {}} for name in names]
    theirs = {key: value for part in ZADU(spec, X).measure(Z, y) for key, value in part.items()}
    wanted = {
        "trustworthiness": theirs["trustworthiness"],
        "continuity": theirs["continuity"],
        "shepard": theirs["spearman_rho"],
        "stress": theirs["stress"] ** 2,  # ZADU takes the root
        "scaled_stress": theirs["scale_normalized_stress"] ** 2,
        "neighborhood_hit": theirs["neighborhood_hit"],
        "distance_consistency": theirs["distance_consistency"],
    }
    quality = metrics.evaluate(X, Z, y)
    assert {name: quality[name] for name in wanted} == pytest.approx(wanted, abs=1e-5)
    assert quality.note == ""
    assert json.loads(json.dumps(quality)) == quality


def test_ranks_worked_by_hand():
    # The last point moves to the other end. Its nearest is now row 0, its fourth in the data, and
    # row 3, its nearest in the data, is now its fourth. The divisor is k(2n − 3k − 1)/2 = 3.
    Z = np.array([[0.0], [1], [3], [7], [-5]])
    for measure in (metrics.trustworthiness, metrics.continuity):
        assert measure(LINE, Z, n_neighbors=1, per_row=True).tolist() == [1, 1, 1, 1, 0]
        assert measure(LINE, Z, n_neighbors=1) == pytest.approx(0.8)


def test_distances_worked_by_hand():
    X, Z = np.array([[0, 0], [3, 0], [0, 4]]), np.array([[0], [2], [-1]])
    # The distances are 3, 4, 5 and 2, 1, 3.
    assert metrics.stress(X, Z) == pytest.approx((1 + 9 + 4) / 50)
    assert metrics.stress(X, Z, scaled=True) == pytest.approx(1 - 25**2 / (50 * 14))
    assert metrics.shepard(X, Z) == pytest.approx(0.5)


def test_classes_worked_by_hand():
    y = list("aabab")  # with centroids at 8/3 and 9
    hits = metrics.neighborhood_hit(LINE, y, n_neighbors=2, per_row=True)
    assert hits.tolist() == [0.5, 0.5, 0, 0.5, 0.5]
    assert metrics.distance_consistency(LINE, y, per_row=True).tolist() == [1, 1, 0, 0, 1]
    published = metrics.evaluate(LINE, LINE, y)["neighborhood_hit_as_published"]
    assert published == pytest.approx((2 + 2 + 1 + 2 + 2) / 15)
    new = [[0.4], [14], [2.9], [6]], ["a", "b", "never seen", None]
    assert metrics.unseen_accuracy(LINE, y, *new, n_neighbors=1) == pytest.approx(2 / 3)


def test_unseen_accuracy_is_a_neighbour_classifiers(plot):
    _, Z, y = plot
    wanted = KNeighborsClassifier(7).fit(Z[:400], y[:400]).score(Z[400:], y[400:])
    assert metrics.unseen_accuracy(Z[:400], y[:400], Z[400:], y[400:]) == pytest.approx(wanted)


def by_definition(X, Z, count):
    orders = []
    for points in (X, Z):
        distances = squareform(pdist(points))
        np.fill_diagonal(distances, -1)
        orders.append(distances.argsort(kind="stable"))
    ranks = np.take_along_axis(orders[0].argsort(), orders[1][:, 1 : count + 1], axis=1)
    return 1 - 2 * (ranks - count).clip(0).sum() / (len(X) * count * (2 * len(X) - 3 * count - 1))


@given(cells=arrays(float, (30, 5), elements=st.integers(0, 3), fill=st.nothing()))
def test_ties_and_duplicates_are_ranked_alike_in_both_spaces(cells):
    X, Z = cells[:, :3], cells[:, 3:]
    assert metrics.trustworthiness(X, Z) == pytest.approx(by_definition(X, Z, 7))
    assert metrics.continuity(X, Z) == pytest.approx(by_definition(Z, X, 7))
    perfect = metrics.evaluate(Z * 0.3 + 0.1, Z)
    assert perfect["trustworthiness"] == perfect["continuity"] == 1


def test_a_collapsed_plot_scores_as_chance(plot):
    X, Z, y = plot
    quality = metrics.evaluate(X, 0 * Z, y)
    # Every point has the same few neighbours, so the luck of those rows shows.
    assert quality["trustworthiness"] == pytest.approx(0.5, abs=0.1)
    assert quality["continuity"] == pytest.approx(0.5, abs=0.1)
    assert (quality["shepard"], quality["scaled_stress"]) == (0, pytest.approx(1))
    assert quality["neighborhood_hit"] == pytest.approx(0.2, abs=0.02)


def test_a_point_is_not_its_own_neighbour_among_twins():
    Z = np.repeat(np.arange(20.0), 2)[:, None]
    assert metrics.neighborhood_hit(Z, np.arange(40) % 2, n_neighbors=1) == 0


@pytest.mark.parametrize(
    "change", [sparse.csr_array, pd.DataFrame, lambda X: X * 1e-40, lambda X: X * 1e40 + 1e46]
)
def test_the_form_and_units_of_the_data_dont_matter(plot, change):
    X, Z, y = plot
    wanted, found = metrics.evaluate(X, Z, y), metrics.evaluate(change(X), Z, y)
    del wanted["stress"], found["stress"]
    assert found == pytest.approx(dict(wanted), abs=1e-5)


def test_rows_without_a_label_take_no_part(plot):
    X, Z, y = plot
    quality = metrics.evaluate(X, Z, [*y[:300], *[None] * 300])
    assert quality["neighborhood_hit"] == pytest.approx(metrics.neighborhood_hit(Z[:300], y[:300]))
    assert np.isnan(quality.per_row["distance_consistency"][300:]).all()
    assert "neighborhood_hit" not in metrics.evaluate(X, Z)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_sample_says_so_and_is_close(plot, monkeypatch, form):
    X, Z, y = plot
    exact = metrics.evaluate(X, Z, y)
    for name, value in {"MAX_PAIRS": 1, "MIN_QUERIES": 250, "REFERENCE_ROWS": 300}.items():
        monkeypatch.setattr(comparison, name, value)
    estimate = metrics.evaluate(form(X), Z, y)
    assert "estimated from 250 of the 600 rows" in estimate.note
    assert estimate == pytest.approx(dict(exact), abs=0.015)
    with pytest.warns(UserWarning, match="estimate"):
        by_row = metrics.trustworthiness(form(X), Z, per_row=True)
    assert spearmanr(by_row, exact.per_row["trustworthiness"]).statistic > 0.97


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.evaluate(LINE, LINE[:4]), "5 rows, but Z has 4"),
        (lambda: metrics.evaluate(LINE, LINE * np.nan), "Z contains NaN"),
        (lambda: metrics.evaluate(LINE, LINE, [0, 1]), "one label for each"),
        (lambda: metrics.evaluate(LINE[:2], LINE[:2]), "too few rows"),
        (lambda: metrics.evaluate(LINE, LINE, metric="cosin"), "Did you mean 'cosine'"),
        (lambda: metrics.evaluate(LINE, LINE, n_neighbors=0), "n_neighbors"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_each_shape_is_most_faithful_to_itself_under_any_affine_map():
    random = np.random.default_rng(0)
    square, normal = random.uniform(-1, 1, (3000, 2)), random.normal(size=(1500, 2))
    radii = np.linalg.norm(square, axis=1)
    clouds = {
        "square": square[:1500],
        "ellipse": normal[np.linalg.norm(normal, axis=1) < 2.45],
        "triangle": square[square.sum(1) < 0],
        Ring: square[(radii > 0.5) & (radii < 1)],
    }
    for own, cloud in clouds.items():
        Z, clusters = cloud @ [[3, 1], [-1, 0.2]] + 40, np.zeros(len(cloud))
        scores = {shape: metrics.shape_fidelity(Z, clusters, shape) for shape in clouds}
        assert scores.pop(own) > 0.9 > 0.85 > max(scores.values())


def test_fidelity_in_three_dimensions_and_for_tiny_clusters():
    Z, clusters = np.random.default_rng(0).uniform(size=(2000, 3)), np.zeros(2000)
    cube, ball = (metrics.shape_fidelity(Z, clusters, name) for name in ("square", "ellipse"))
    assert cube > 0.88 > ball
    assert np.isnan(metrics.shape_fidelity(Z[:20], clusters[:20], "square"))


def test_an_option_goes_to_the_shapes_that_have_it():
    Z, clusters = np.random.default_rng(0).uniform(size=(900, 2)), np.repeat([0, 1], [600, 300])
    square = metrics.shape_fidelity(Z, clusters, {0: "square"}, {"omega": 3})
    triangle = metrics.shape_fidelity(Z, clusters, {1: "triangle"})
    both = metrics.shape_fidelity(Z, clusters, {0: "square", 1: "triangle"}, {"omega": 3})
    assert both == pytest.approx((2 * square + triangle) / 3)


def test_a_model_is_judged_on_training_and_unseen_rows(digits, digits_model):
    X, y = digits
    quality = metrics.evaluate_model(digits_model, X[:1400], y[:1400], X[1400:], y[1400:])
    errors = digits_model.inverse_transform(digits_model.transform(X)) - X
    assert quality["inverse_mse"] == pytest.approx(np.mean(errors[:1400] ** 2))
    assert quality["unseen_inverse_mse"] == pytest.approx(np.mean(errors[1400:] ** 2))
    assert quality["unseen_accuracy"] > 0.9
    scattered = np.random.default_rng(0).uniform(size=(1400, 2))
    by_chance = metrics.shape_fidelity(scattered, digits_model.labels_, "square")
    assert quality["shape_fidelity"] > by_chance + 0.02


def test_a_model_is_judged_in_the_units_that_it_uses(blobs):
    X, y = blobs
    scores = [
        ShaRP(scale="standard", unlabeled=3, effort=0.5, random_state=0).fit(rows, y).score(rows, y)
        for rows in (X, X * [1e6, 1, 1, 1, 1, 1])
    ]
    assert scores[1] == pytest.approx(scores[0], abs=0.01)


def test_grid_search_prefers_the_better_projection(blobs):
    grid = {"class_blend": [1.0, 0.2]}
    search = GridSearchCV(ShaRP(effort=0.3, random_state=0), grid, cv=2, refit=False).fit(*blobs)
    assert search.best_params_ == {"class_blend": 0.2}


def test_density_is_one_where_neighbours_are_half_as_far():
    cloud = np.random.default_rng(0).uniform(size=(400, 3))
    density = metrics.density(np.vstack([cloud, cloud / 2 + 10]))
    np.testing.assert_allclose(density[400:] - density[:400], 1, atol=1e-3)


def test_recall_of_four_points_on_a_line():
    X, Z = np.array([[0], [1], [3], [7]]), np.array([[0], [3], [1], [7]])
    assert metrics.recall(X, Z, n_neighbors=1, per_row=True).tolist() == [0, 0, 0, 0]
    assert metrics.recall(X, Z, n_neighbors=2, per_row=True).tolist() == [1, 1, 1, 1]
    assert metrics.recall(X, [[0], [1], [7], [3]], n_neighbors=1) == 0.5


def test_centroid_correlation_ranks_the_distances_between_class_means():
    X, y = np.array([[-1], [1], [1], [3], [99]]), ["a", "a", "b", "c", None]
    assert metrics.centroid_correlation(X, 2 * X, y) == pytest.approx(1)
    assert metrics.centroid_correlation(X, [[0], [0], [2], [3], [0]], y) == pytest.approx(0.5)
    with pytest.raises(ValueError, match="three classes"):
        metrics.centroid_correlation(X, X, [0, 0, 0, 1, 1])


def test_evaluate_holds_recall_and_centroid_correlation(blobs):
    X, y = blobs
    quality = metrics.evaluate(X, X[:, :2], y)
    assert quality["recall"] == metrics.recall(X, X[:, :2])
    assert quality["centroid_correlation"] == metrics.centroid_correlation(X, X[:, :2], y)
