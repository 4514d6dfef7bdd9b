"""Quality floors on real data, and the honesty of the picture."""

import numpy as np
import pytest
from measures import neighbourhood_hit
from scipy.spatial.distance import pdist
from sklearn.datasets import load_iris, make_blobs, make_circles
from sklearn.manifold import TSNE, trustworthiness

from sharp import LabelWarning, ShaRP, metrics


def shuffled(y, share, seed=0):
    rng = np.random.default_rng(seed)
    rows, y = rng.permutation(len(y))[: int(share * len(y))], y.copy()
    y[rows] = rng.permutation(y[rows])
    return y


def test_digits_keep_their_neighbours_and_new_ones_land_right(digits_model, digits):
    X, y = digits
    Z = digits_model.transform(X)
    assert trustworthiness(X[:1400], Z[:1400], n_neighbors=7) > 0.99
    assert metrics.recall(X[:1400], Z[:1400]) > 0.56
    assert neighbourhood_hit(Z[:1400], y[:1400], Z[1400:], y[1400:]) > 0.94
    assert (
        np.mean((digits_model.inverse_transform(Z[1400:]) - X[1400:]) ** 2) < 0.55 * X.var(0).mean()
    )


@pytest.mark.parametrize("n_rows", [50, 400])
def test_it_keeps_about_as_many_neighbours_as_t_sne(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 5)) * [3, 2, 1.5, 1, 1]
    ours, theirs = (it.fit_transform(X) for it in (ShaRP(random_state=0), TSNE(random_state=0)))
    assert metrics.recall(X, ours) > 0.93 * metrics.recall(X, theirs)
    assert metrics.trustworthiness(X, ours) > metrics.trustworthiness(X, theirs) - 0.01


@pytest.mark.parametrize("count", [2, 3])
def test_a_tiny_class_has_a_place_for_each_row_and_is_inverted_to_itself(count):
    X, y = make_blobs([100, 100, count], 10, center_box=(-20, 20), random_state=0)
    model = ShaRP(random_state=0)
    Z = model.fit_transform(X, y)
    assert pdist(Z[y == 2]).min() > 1e-3 * np.ptp(Z)
    assert np.linalg.norm(model.inverse_transform(Z[y == 2]) - X[y == 2], axis=1).max() < 4


def test_the_variational_method_separates_digits(digits):
    X, y = digits
    model = ShaRP(method="variational", random_state=0)
    assert neighbourhood_hit(model.fit_transform(X, y), y) > 0.8
    assert model.holdout_accuracy_ > 0.8


def test_shuffled_labels_give_mixed_colours_and_a_warning(method, digits):
    X, y = digits[0], shuffled(digits[1], 1)
    model = ShaRP(method=method, random_state=0)
    with pytest.warns(LabelWarning, match="can't predict the labels from X.*chance is 10%"):
        Z = model.fit_transform(X, y)
    assert neighbourhood_hit(Z, y) < 0.2
    assert model.holdout_accuracy_ < 0.2


def test_noisy_labels_arent_memorised(digits):
    order = np.random.default_rng(0).permutation(len(digits[0]))
    X, y = digits[0][order], shuffled(digits[1][order], 1 / 3)
    Z = ShaRP(random_state=0).fit(X[:1200], y[:1200]).transform(X)
    unseen = neighbourhood_hit(Z[:1200], y[:1200], Z[1200:], y[1200:])
    assert neighbourhood_hit(Z[:1200], y[:1200]) - unseen < 0.1


@pytest.mark.parametrize("n_rows", [200, 4000])
def test_holdout_accuracy_is_true_and_training_rows_look_little_better(n_rows):
    classes = n_rows // 20
    X, y = make_blobs(n_rows + 2000, 50, centers=classes, cluster_std=11, random_state=0)
    model = ShaRP(random_state=0).fit(X[:n_rows], y[:n_rows])
    unseen = np.mean(model.predict(X[n_rows:]) == y[n_rows:])
    assert 0.3 < unseen < 0.95
    assert model.holdout_accuracy_ == pytest.approx(unseen, abs=0.08)
    assert np.mean(model.labels_ == y[:n_rows]) < model.holdout_accuracy_ + 0.1


def test_probabilities_are_calibrated():
    X, y = make_blobs(4000, 4, centers=3, cluster_std=6, random_state=0)
    model = ShaRP(random_state=0).fit(X[:1500], y[:1500])
    confidence = model.predict_proba(X[1500:]).max(axis=1).mean()
    assert confidence == pytest.approx(np.mean(model.predict(X[1500:]) == y[1500:]), abs=0.04)


def test_an_absorbed_class_is_named_and_never_predicted(blobs):
    X, y = blobs
    y = np.where(np.arange(len(y)) % 100 == 0, 9, y)
    with pytest.warns(LabelWarning, match="Class 9 has no shape"):
        model = ShaRP(random_state=0).fit(X, y)
    assert 9 not in model.predict(np.random.default_rng(0).normal(size=(500, 6)) * 20)


def test_unlabelled_rows_help():
    X, y = make_circles(1000, factor=0.5, noise=0.03, random_state=0)
    partial = np.where(np.arange(1000) < 30, y, -1)
    model = ShaRP(unlabeled=-1, random_state=0).fit(X, partial)
    assert np.mean(model.labels_ == y) > 0.97


def test_at_zero_blend_labels_only_group_and_at_one_they_collapse():
    X = np.random.default_rng(0).normal(size=(600, 4))
    y = X[:, 0] > 0
    free, pulled = (
        ShaRP(class_blend=blend, shape_strength=0, random_state=0).fit_transform(X, y)
        for blend in (0, 0.7)
    )
    assert neighbourhood_hit(free, y) + 0.02 < neighbourhood_hit(pulled, y)
    model = ShaRP(class_blend=1, random_state=0)
    Z = model.fit_transform(X, y)
    assert np.ptp(Z[model.labels_], axis=0).max() < 1e-4 * np.ptp(Z)


def test_strange_rows_score_low(fitted, blobs):
    X, _ = blobs
    assert np.mean(fitted.score_samples(X) >= -1) >= 0.98
    assert fitted.score_samples(X[:20] + 30).max() < fitted.score_samples(X).min()


def test_strangeness_that_the_reduction_drops_still_counts():
    rng = np.random.default_rng(0)
    X = np.hstack([rng.normal(size=(300, 3)), np.zeros((300, 5))])
    model = ShaRP(pca_components=3, random_state=0).fit(X)
    assert model.score_samples(X + 10 * np.eye(8)[7]).max() < -1


def test_copies_of_a_row_dont_vouch_for_its_label(method):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1500, 20)).repeat(2, axis=0), rng.integers(4, size=1500).repeat(2)
    with pytest.warns(LabelWarning, match="can't predict"):
        model = ShaRP(method=method, random_state=0).fit(X, y)
    assert model.holdout_accuracy_ < 0.37


def test_a_pattern_seen_many_times_does():
    X = np.random.default_rng(0).integers(2, size=(800, 3))
    assert ShaRP(random_state=0).fit(X, X.sum(axis=1) % 2).holdout_accuracy_ == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_small_held_out_set_doesnt_cut_variational_training_short(seed):
    X, y = load_iris(return_X_y=True)
    assert ShaRP(method="variational", random_state=seed).fit(X, y).holdout_accuracy_ > 0.8


def test_sampling_keeps_the_shares_of_classes():
    y = np.arange(30_000) % 20 == 0
    X = np.random.default_rng(0).normal(size=(len(y), 4)) + y[:, None]
    model = ShaRP(max_rows=2000, random_state=0).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.05, abs=0.015)


def test_small_groups_within_large_classes_arent_novel():
    random = np.random.default_rng(0)
    groups = np.concatenate([np.repeat([3, 4, 5], 25), random.integers(3, size=6000)])
    X = 5 * random.normal(size=(6, 12))[groups] + random.normal(size=(len(groups), 12))
    model = ShaRP(random_state=0).fit(X, groups % 3)
    assert (model.labels_ == groups % 3).all()
    assert model.score_samples(X[:75]).min() > -1.5
