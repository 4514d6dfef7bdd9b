import numpy as np
import pytest
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import make_blobs, make_s_curve
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from sharp import ShaRP


@pytest.mark.parametrize(("n_rows", "width"), [(100, 5), (1500, 2), (1500, 40)])
def test_five_blobs_give_five_shapes(n_rows, width):
    centres = 20 * np.arange(5)[:, None] ** [1, 2] @ np.eye(2, width)
    X, y = make_blobs(n_rows, centers=centres, random_state=0)
    model = ShaRP(random_state=0).fit(X)
    assert len(model.shapes_) == 5
    assert adjusted_rand_score(y, model.labels_) == 1
    assert model.holdout_accuracy_ is None


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.normal(size=(200, 3)),
        lambda rng: rng.normal(size=(1500, 2)),
        lambda rng: rng.normal(size=(1500, 100)),
        lambda rng: rng.uniform(size=(1500, 2)),
        lambda rng: rng.lognormal(size=(1500, 10)),
        lambda rng: make_s_curve(1500, random_state=0)[0],
        lambda rng: (3 * rng.normal(size=(3000, 2))).round(),
        lambda rng: rng.integers(1, 6, (2000, 3)),
        lambda rng: rng.normal(size=(150, 5)).repeat(12, axis=0),
    ],
    ids=["small", "flat", "wide", "uniform", "skewed", "curved", "rounded", "grid", "repeated"],
)
def test_data_without_clusters_gives_one_shape(make):
    assert len(ShaRP(random_state=0).fit(make(np.random.default_rng(0))).shapes_) == 1


def test_digits_are_found_without_labels(digits):
    assert adjusted_rand_score(digits[1], ShaRP(random_state=0).fit(digits[0]).labels_) > 0.75


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_clusters": 4},
        {"clusterer": "kmeans"},
        {"clusterer": "kmeans", "n_clusters": 4},
        {"clusterer": "agglomerative", "n_clusters": 4},
        {"clusterer": KMeans(2, n_init=5), "n_clusters": 4},
        {"clusterer": GaussianMixture(4, n_init=3)},
        {"clusterer": HDBSCAN(30, copy=True)},
    ],
    ids=str,
)
def test_every_clusterer_finds_the_blobs(quick, blobs, options):
    X, y = blobs
    model = quick(effort=1, **options).fit(X)
    assert adjusted_rand_score(y, model.labels_) > 0.9
    assert not hasattr(model.clusterer, "n_features_in_")


def test_the_asked_number_of_clusters_is_drawn(blobs):
    assert len(ShaRP(clusterer="kmeans", n_clusters=9, random_state=0).fit(blobs[0]).shapes_) == 9


def test_more_clusters_than_rows_is_an_error(blobs):
    with pytest.raises(ValueError, match="n_clusters=20"):
        ShaRP(n_clusters=20).fit(blobs[0][:10])


def test_a_few_extreme_rows_dont_hide_the_gaps_between_clusters(digits):
    X = digits[0][:600]
    extremes = 1e9 * np.random.default_rng(0).normal(size=(4, X.shape[1]))
    plain, spoilt = (ShaRP(random_state=0).fit(rows) for rows in (X, np.vstack([X, extremes])))
    assert adjusted_rand_score(plain.labels_, spoilt.labels_[:600]) > 0.9
