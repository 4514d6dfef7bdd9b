"""Graphs and layouts that users bring, and refits from an earlier model."""

import numpy as np
import pytest
from measures import neighbourhood_hit
from scipy import sparse
from scipy.spatial import procrustes
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

import sharp
from sharp import ShaRP, metrics
from sharp.data.given import checked_graph


@pytest.fixture(scope="module")
def batches():
    """Three types in two batches, and a graph in which the batches are corrected."""
    clean, y = make_blobs(600, 10, centers=3, random_state=0)
    batch = np.arange(600) % 2
    X = np.column_stack([clean, 25.0 * batch])
    return X, y, batch, kneighbors_graph(clean, 12, mode="distance")


@pytest.mark.parametrize("max_rows", [20_000, 400])
@pytest.mark.parametrize("labelled", [True, False])
def test_a_batch_correction_in_the_graph_holds_for_new_rows_too(batches, labelled, max_rows):
    X, y, batch, graph = batches
    model = ShaRP(max_rows=max_rows, random_state=0)
    Z = model.fit_transform(X, y if labelled else None, graph=graph)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert neighbourhood_hit(Z, batch) < 0.65
    np.testing.assert_allclose(model.transform(X), Z, atol=1e-6)
    X_new = X + np.random.default_rng(0).normal(0, 0.2, X.shape)
    assert neighbourhood_hit(Z, batch, model.transform(X_new), batch) < 0.7
    assert np.abs(model.inverse_transform(Z) - X)[:, :10].mean() < 1


def test_without_the_graph_the_batches_stay_apart(batches):
    X, y, batch, _ = batches
    assert neighbourhood_hit(ShaRP(random_state=0).fit_transform(X, y), batch) > 0.9


def test_strengths_distances_and_row_numbers_are_one_graph(blobs):
    X = blobs[0]
    distances = kneighbors_graph(X, 6, mode="distance")
    strengths = sparse.csr_array((np.exp(-distances.data), distances.indices, distances.indptr))
    numbers = NearestNeighbors().fit(X).kneighbors(X, 7, return_distance=False)
    for graph in (distances, strengths, strengths.toarray(), numbers):
        np.testing.assert_array_equal(checked_graph(graph, X), numbers[:, 1:])


def test_distances_are_known_beside_a_column_in_large_units(blobs):
    X, random = blobs[0], np.random.default_rng(0)
    distances = pairwise_distances(X)
    drowned = np.column_stack([X, random.normal(0, 1e4, 400)])
    np.testing.assert_array_equal(checked_graph(distances, drowned), distances.argsort()[:, 1:51])
    with pytest.raises(ValueError, match="distances or strengths"):
        checked_graph(distances, random.normal(size=(400, 3)))


def test_a_row_without_edges_is_still_placed(blobs):
    graph = kneighbors_graph(blobs[0], 6).tolil()
    graph[:3], graph[:, :3] = 0, 0
    assert np.isfinite(ShaRP(effort=0.3).fit_transform(*blobs, graph=graph)).all()


@pytest.mark.parametrize("labelled", [True, False])
def test_a_given_layout_keeps_its_arrangement(labelled):
    X, y = make_blobs(600, 10, centers=5, random_state=0)
    corners = 8 * np.array([[0, 0], [1, 0], [2, 0], [2, 1], [2, 2]])
    layout = 1e3 + corners[y] + X[:, :2] - np.stack([X[y == c, :2].mean(0) for c in range(5)])[y]
    model = ShaRP("square", random_state=0)
    Z = model.fit_transform(X, y if labelled else None, layout=layout)
    assert procrustes(layout, Z)[2] < 0.05
    assert all(np.corrcoef(layout[y == 0, axis], Z[y == 0, axis])[0, 1] > 0.85 for axis in (0, 1))
    assert metrics.shape_fidelity(Z, model.labels_, "square") > 0.8
    np.testing.assert_allclose(model.transform(X), Z, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"graph": sparse.eye_array(7)}, r"graph has shape \(7, 7\), but X has 400"),
        ({}, {"graph": sparse.eye_array(400)}, "no edge"),
        ({}, {"graph": -np.ones((400, 400))}, "negative"),
        ({}, {"graph": np.full((400, 5), 400)}, "row numbers below 400"),
        ({}, {"graph": "neighbors"}, "graph must be"),
        ({}, {"graph": (np.ones((400, 5), dtype=int), np.ones((400, 5)))}, "graph must be"),
        ({}, {"layout": np.zeros((400, 3))}, "n_components=2"),
        ({}, {"layout": np.full((400, 2), np.nan)}, "layout must be"),
        ({"class_blend": 0.5}, {"layout": np.eye(400, 2)}, "class_blend"),
        ({"method": "variational"}, {"layout": np.eye(400, 2)}, "needs method='transport'"),
        ({}, {"init": ShaRP()}, "init must be a fitted"),
        ({"feature_weights": [1, 2]}, {}, "2 values, but X has 6"),
        ({"feature_weights": [0] * 6}, {}, "all zero"),
        ({"feature_weights": [-1] * 6}, {}, "Invalid feature_weights"),
        ({"feature_weights": {"mass": 1}}, {}, "Unknown column 'mass'"),
    ],
)
def test_a_bad_argument_is_named(blobs, options, arguments, message):
    with pytest.raises(ValueError, match=message):
        ShaRP(**options).fit(*blobs, **arguments)


def test_weights_decide_which_columns_count(blobs, tmp_path):
    X = np.column_stack([blobs[0], 100 * np.random.default_rng(0).normal(size=400)])
    ShaRP(feature_weights=np.array([4, 1, 1, 1, 1, 1, 0]), random_state=0).fit(X).save(
        tmp_path / "m"
    )
    model = sharp.load(tmp_path / "m")
    Z = model.transform(X)
    assert metrics.trustworthiness(blobs[0] * [2, 1, 1, 1, 1, 1], Z) > 0.97
    assert np.abs(model.inverse_transform(Z) - X)[:, :6].mean() < 0.7


def test_cosine_ignores_lengths_after_reduction_and_saving(digits, tmp_path):
    X = digits[0][:600]
    lengths = np.random.default_rng(0).lognormal(0, 2, (600, 1))
    ShaRP(metric="cosine", pca_components=20, random_state=0).fit(X * lengths).save(tmp_path / "m")
    model = sharp.load(tmp_path / "m")
    np.testing.assert_allclose(model.transform(X), model.transform(X * lengths), atol=1e-6)
    assert model.score(X * lengths) > 0.96


def shift(old, new, X):
    """The mean move of the rows, as a share of the plot's radius."""
    before = old.transform(X)
    radius = np.linalg.norm(before - before.mean(0), axis=1).max()
    return np.linalg.norm(new.transform(X) - before, axis=1).mean() / radius


@pytest.mark.parametrize("labelled", [True, False])
def test_a_refit_keeps_the_plot_and_gives_a_new_class_a_shape(digits, labelled):
    X, y = (each[np.random.default_rng(0).permutation(1797)[:1200]] for each in digits)
    known = (np.arange(1200) < 1080) & (y != 0)
    old = ShaRP("triangle", random_state=0).fit(X[known], y[known] if labelled else None)
    new = ShaRP("triangle", random_state=1).fit(X, y if labelled else None, init=old)
    assert shift(old, new, X[known]) < 0.05
    assert np.mean(new.labels_[known] == old.labels_) > 0.97
    np.testing.assert_allclose(new.reshape(shape_strength=1).transform(X), new.transform(X))
    (added,) = new.shapes_.keys() - old.shapes_.keys()
    assert np.mean(new.labels_[y == 0] == added) > 0.95
    for label, shape in old.shapes_.items():
        assert new.shapes_[label].params["angle"] == pytest.approx(shape.params["angle"], abs=1e-3)
        assert not shape.contains(new.transform(X[new.labels_ == added])).any()
    assert metrics.trustworthiness(X, new.transform(X)) > 0.96


def test_a_refit_of_one_blob_stays_still():
    X = np.random.default_rng(0).normal(size=(660, 15))
    old = ShaRP(random_state=0).fit(X[:600])
    assert shift(old, ShaRP(random_state=1).fit(X, init=old), X[:600]) < 0.05


def test_an_unfit_earlier_model_is_named(blobs):
    X, y = blobs
    old = ShaRP(effort=0.3).fit(X, y)
    for options, arguments, message in [
        ({}, (X[:, :5], y), "init was fitted on other columns"),
        ({}, (X, y + 10), "init has none of these classes"),
        ({"n_components": 3}, blobs, "init has n_components=2"),
    ]:
        with pytest.raises(ValueError, match=message):
            ShaRP(effort=0.3, **options).fit(*arguments, init=old)
