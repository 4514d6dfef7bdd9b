import numpy as np
import pytest
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import make_blobs, make_s_curve
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from sharp import ShaRP
from sharp.metrics import cluster_stability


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
        lambda rng: 1.0 * (rng.random((1000, 40)) < 0.05),
        lambda rng: rng.poisson(0.04, (1200, 120)),
    ],
    ids=[
        "small",
        "flat",
        "wide",
        "uniform",
        "skewed",
        "curved",
        "rounded",
        "grid",
        "repeated",
        "bits",
        "counts",
    ],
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


def groups(sizes, width, apart, seed=0):
    random, y = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    centres = random.normal(0, apart / (2 * width) ** 0.5, (len(sizes), width))
    return centres[y] + random.normal(size=(len(y), width)), y


@pytest.mark.parametrize(
    ("sizes", "width", "apart"),
    [([400, 400, 5], 3, 40), ([400, 400, 6], 40, 15), ([800, 12], 100, 14), ([6] * 120, 8, 300)],
)
def test_a_small_group_that_stands_apart_gets_a_shape(sizes, width, apart):
    X, y = groups(sizes, width, apart)
    assert adjusted_rand_score(y, ShaRP(effort=0.3, random_state=0).fit(X).labels_) == 1


@pytest.mark.parametrize("copies", [8, 500])
def test_equal_rows_count_as_a_group(copies):
    X, y = groups([200, 200, copies], 6, 30)
    X[y == 2] = X[-1]
    model = ShaRP(effort=0.3, random_state=0).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert (model.place(X).novelty[y == 2] < 1).all()


def test_groups_are_found_among_far_more_columns_than_rows():
    X, y = groups([40] * 3, 20_000, 36)
    assert adjusted_rand_score(y, ShaRP(effort=0.3, random_state=0).fit(X).labels_) > 0.95


def test_resolution_goes_from_families_to_their_members_and_on():
    random, y = np.random.default_rng(0), np.repeat(np.arange(6), 150)
    X = 60 * np.eye(8)[y // 3] + 6 * np.eye(8)[y + 2] + random.normal(size=(900, 8))
    found = [ShaRP(resolution=it, effort=0.3, random_state=0).fit(X).labels_ for it in (0.12, 1, 4)]
    assert adjusted_rand_score(y // 3, found[0]) == 1
    assert adjusted_rand_score(y, found[1]) > 0.98
    assert len(set(found[2])) > 6


def test_a_real_cluster_is_stable_and_an_arbitrary_cut_is_not():
    X, y = groups([300, 100], 6, 30)
    model = ShaRP(clusterer=KMeans(4), effort=0.2, random_state=0).fit(X)
    stability = cluster_stability(model, X, n_resamples=4)
    real = model.labels_[-1]
    assert set(model.labels_[y == 1]) == {real}
    assert stability.pop(real) == 1
    assert max(stability.values()) < 0.8


@pytest.mark.parametrize("seed", range(3))
def test_a_plain_gap_decides_where_noise_leads_edges_across_it(seed):
    X, y = np.random.default_rng(seed).normal(size=(600, 4)), np.arange(600) % 3
    X[:, 0] += 10 * y
    for options in ({}, {"n_clusters": 3}):
        model = ShaRP(scale="standard", effort=0.5, random_state=0, **options).fit(X)
        assert adjusted_rand_score(y, model.labels_) > 0.97
