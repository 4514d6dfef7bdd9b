"""Labels are found wherever they hide, and noise is neither separated nor flattered."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from measures import normal
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score

import sharp
from sharp import LiveProjection, ShaRP
from sharp.clusters.classifier import fit_classifier
from sharp.clusters.design import Design
from sharp.clusters.forest import fit_forest
from sharp.clusters.honesty import corrections
from sharp.clusters.logistic import _softmax_regression
from sharp.clusters.selection import CHOOSING_ROWS, Examples, best_candidate
from sharp.neighbors.graph import knn_graph
from sharp.randomness import stream

pytestmark = pytest.mark.filterwarnings("ignore::sharp.LabelWarning")

RULES = {
    "threshold": (150, lambda X: X[:, 9] > 0.4),
    "band": (40, lambda X: np.abs(X[:, 2]) < 0.7),
    "plane": (100, lambda X: X.sum(1) > 0),
    "sphere": (100, lambda X: np.square(X).sum(1) > 99),
    "steps": (90, lambda X: np.digitize(X[:, 5], [-0.5, 0.5])),
}


@pytest.mark.parametrize("rule", RULES)
def test_a_label_is_found_among_noise_and_its_figure_is_honest(rule, tmp_path):
    width, label = RULES[rule]
    X, X_new = np.random.default_rng(0).normal(size=(2, 1300, width))
    ShaRP(effort=0.3, random_state=0).fit(X, label(X)).save(tmp_path / "m")
    model = sharp.load(tmp_path / "m")
    accuracy = np.mean(model.predict(X_new) == label(X_new))
    assert accuracy > 0.9
    assert model.holdout_accuracy_ == pytest.approx(accuracy, abs=0.035)
    assert np.mean(model.predict(X) == label(X)) < accuracy + 0.09
    assert model.links_  # each of these rules cuts a continuum


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_faint_column_of_sparse_rows_is_found(metric):
    random, y = np.random.default_rng(0), np.arange(600) % 2
    X = random.random((600, 400)) * (random.random((600, 400)) < 0.1)
    X[:, 3] = y / 20
    model = ShaRP(metric=metric, effort=0.3, random_state=0).fit(sparse.csr_array(X), y)
    assert model.holdout_accuracy_ > 0.97
    np.testing.assert_allclose(model.transform(X), model.transform(sparse.csr_array(X)), atol=1e-6)


def test_a_forest_s_training_rows_are_drawn_as_unseen_ones_would_be():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 60))
    y = (np.abs(X[:, 0]) > 0.67) ^ (random.random(600) < 0.2)
    model = ShaRP(effort=0.3, random_state=0).fit(X, y)
    assert 0.68 < model.holdout_accuracy_ < 0.83
    assert np.mean(model.labels_ == y) < model.holdout_accuracy_ + 0.07
    np.testing.assert_array_equal(model.predict(X + 1e-6), model.labels_)


@pytest.mark.parametrize("classes", [2, 5])
def test_balanced_noise_scores_chance(classes):
    y, tables = np.arange(40) % classes, np.random.default_rng(0).normal(size=(5, 40, 1500))
    fits = [ShaRP(effort=0.2, random_state=0).fit(X, y) for X in tables]
    assert np.mean([it.holdout_accuracy_ for it in fits]) == pytest.approx(1 / classes, abs=0.12)
    assert np.mean([adjusted_rand_score(y, it.labels_) for it in fits]) < 0.08


def test_live_steering_scores_noise_at_chance():
    X, y = np.random.default_rng(0).normal(size=(400, 500)), np.arange(400) % 10
    assert LiveProjection(X, y, random_state=0).holdout_accuracy == pytest.approx(0.1, abs=0.04)


def test_the_variational_method_doesnt_flatter_noise():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 80)), random.integers(2, size=200)
    model = ShaRP(method="variational", effort=0.4, random_state=0).fit(X, y)
    assert np.mean(model.labels_ == y) < 0.66


def test_steering_goes_on_from_a_forest_and_loses_it_with_its_column():
    X = np.random.default_rng(0).normal(size=(300, 30))
    model = ShaRP(effort=0.3, random_state=0).fit(X, y := np.abs(X[:, 0]) > 0.67)
    live = LiveProjection.from_model(model, X, y)
    assert live.holdout_accuracy > 0.95
    np.testing.assert_array_equal(live.to_model().predict(X), model.labels_)
    assert live.set(weights={0: 0}).holdout_accuracy < 0.65


def test_a_fine_pattern_in_few_dimensions_has_no_holes():
    X, X_new = np.random.default_rng(0).random((2, 4000, 2))
    y, y_new = ((6 * each).astype(int).sum(1) % 2 for each in (X, X_new))
    graph, everyone = knn_graph(rows := torch.from_numpy(X), 11), torch.arange(len(X))
    with stream(0):
        network, _ = fit_classifier(rows, graph, everyone, torch.from_numpy(y), 0.3, given=True)
    assert np.mean(network(torch.from_numpy(X_new)).argmax(1).numpy() == y_new) > 0.92


def test_the_final_forest_keeps_a_weak_column_that_several_folds_use():
    X = np.random.default_rng(0).normal(size=(300, 6)).astype(np.float32)
    y = (X[:, 0] + X[:, 1] > 0).astype(np.int64)
    with stream(0):
        first = fit_forest(X, y, 2, 3)
        folds = [
            replace(first, columns=torch.tensor(it)) for it in ([0, 1, 4], [0, 1, 4], [0, 1, 5])
        ]
        assert set(fit_forest(X, y, 2, 18, folds).columns.tolist()) == {0, 1, 4}


def test_a_few_unlucky_rows_dont_rule_out_a_ridge():
    random, rows = np.random.default_rng(0), torch.arange(3000)
    X = torch.from_numpy(random.normal(size=(3000, 150)))
    codes = (X[:, 0] + torch.from_numpy(random.normal(size=3000)) > 0).long()
    examples = Examples.of(Design(X.__getitem__, rows), rows, codes)
    weak = best_candidate(examples, rows, [0.01], None, 1.0)
    flattered = (weak.fitted.argmax(1) == codes) & (weak.left_out.argmax(1) != codes)
    others = rows[weak.fitted.argmax(1) == weak.left_out.argmax(1)]
    count = round((weak.gap + 0.015) * CHOOSING_ROWS)
    first = torch.cat([rows[flattered][:count], others[: CHOOSING_ROWS - count]])
    judged = torch.cat([first, rows[~torch.isin(rows, first)]])
    chosen = best_candidate(examples, judged, [0.01, 500.0], None, weak.gap + 0.005)
    assert chosen.ridge.ridge == weak.ridge.ridge


def test_the_logistic_model_has_the_penalty_that_scikit_learn_s_has():
    X, y = make_blobs(200, 4, centers=3, cluster_std=5, center_box=(-5, 5), random_state=0)
    expected = LogisticRegression(alpha=100).fit(X, y)
    slopes, bias = _softmax_regression(X, y, 0.01, 100)
    np.testing.assert_allclose(softmax(X @ slopes + bias, 1), expected.predict_proba(X), atol=5e-3)


@pytest.mark.filterwarnings("error:::sklearn")
@pytest.mark.parametrize("classes", [3, 20, 32])
def test_challengers_provoke_no_warning(classes):
    X, y = np.random.default_rng(0).normal(size=(70, 9)), np.arange(70) % classes
    y[-10:] = np.arange(10) % 2
    assert ShaRP(effort=0.1, random_state=0).fit(X, y).holdout_accuracy_ < 0.55


def test_corrections_leave_unseen_rows_alone():
    """The components of very wide data put unseen rows near the middle."""
    features, unseen = normal(200, 80), normal(50, 80, seed=1) / 5
    nodes, changes = torch.arange(40), torch.ones(40, 1).double()
    network = corrections(features, knn_graph(features, 5), nodes, changes)
    assert torch.allclose(network(features[nodes]), changes, atol=1e-3)
    assert network(unseen).max() < 1e-3
