"""The estimator behaves as scikit-learn's users expect, and the same way every time."""

import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sharp import ShaRP, progress


@pytest.mark.filterwarnings("ignore::sharp.LabelWarning")
@parametrize_with_checks([ShaRP(effort=0.3), ShaRP(method="variational", effort=0.03)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("max_rows", [100, 20_000])
def test_transform_of_the_training_rows_equals_fit_transform(quick, blobs, max_rows):
    model = quick("triangle", max_rows=max_rows)
    np.testing.assert_array_equal(model.fit_transform(*blobs), model.transform(blobs[0]))
    np.testing.assert_array_equal(model.labels_, model.predict(blobs[0]))


def test_so_it_does_for_wide_rows_in_several_chunks(quick, monkeypatch):
    monkeypatch.setattr("sharp.model.passes.CHUNK_ROWS", (50, 101))
    X, model = make_blobs(500, 2000, random_state=0)[0], quick("ellipse")
    np.testing.assert_array_equal(model.fit_transform(X), model.transform(X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_rows_position_doesnt_depend_on_the_others(fitted, blobs, dtype):
    X = blobs[0].astype(dtype)
    Z = fitted.transform(X)
    order = np.random.default_rng(0).permutation(len(X))
    np.testing.assert_allclose(fitted.transform(X[order]), Z[order], atol=1e-6)
    np.testing.assert_allclose([fitted.transform([row])[0] for row in X[:20]], Z[:20], atol=1e-6)


def test_a_row_with_a_little_noise_lands_beside_the_original(digits_model, digits):
    X = digits[0]
    noisy = X + 1e-3 * X.std() * np.random.default_rng(0).normal(size=X.shape)
    Z = digits_model.transform(X)
    assert np.quantile(
        np.linalg.norm(digits_model.transform(noisy) - Z, axis=1), 0.995
    ) < 0.005 * np.ptp(Z)


def global_state():
    numpy_state = np.random.get_state()  # noqa: NPY002
    return (
        torch.get_rng_state().tolist(),
        (numpy_state[1].tolist(), numpy_state[2]),
        random.getstate(),
        torch.get_num_threads(),
        torch.is_grad_enabled(),
    )


def test_a_seed_repeats_the_result_and_global_state_is_untouched(quick, blobs):
    X, before = blobs[0], global_state()
    first, second, other, _ = (
        quick("triangle", random_state=seed, effort=0.1).fit(X).reshape("square").transform(X)
        for seed in (1, 1, 2, None)
    )
    assert global_state() == before
    np.testing.assert_array_equal(first, second)
    assert not np.allclose(first, other)


def test_fits_in_threads_dont_disturb_each_other(quick, blobs):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: quick().fit_transform(*blobs), range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    "mode", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")]
)
def test_the_callers_torch_mode_doesnt_matter(quick, blobs, mode):
    with mode():
        Z = quick().fit_transform(*blobs)
    np.testing.assert_array_equal(Z, quick().fit_transform(*blobs))


def test_the_callers_default_dtype_doesnt_matter(quick, blobs):
    torch.set_default_dtype(torch.float64)
    try:
        model = quick("triangle").fit(blobs[0])
        assert torch.get_default_dtype() == torch.float64
        Z = model.transform(blobs[0])
    finally:
        torch.set_default_dtype(torch.float32)
    np.testing.assert_allclose(model.transform(blobs[0]), Z, atol=1e-5)


def test_clone_and_pickle(fitted, blobs):
    Z = fitted.transform(blobs[0])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).transform(blobs[0]), Z)
    with pytest.raises(NotFittedError):
        clone(fitted).transform(blobs[0])


def test_grid_search_over_a_pipeline_in_two_processes(blobs):
    pipeline = make_pipeline(StandardScaler(), ShaRP(random_state=0), KNeighborsClassifier())
    search = GridSearchCV(pipeline, {"sharp__shape": ["square", "triangle"]}, cv=2, n_jobs=2)
    assert search.fit(*blobs).cv_results_["mean_test_score"].min() > 0.95


def test_pandas_output_keeps_the_index(quick, blobs):
    frame = pd.DataFrame(blobs[0], columns=[*"abcdef"], index=np.arange(400) + 1000)
    model = quick().set_output(transform="pandas")
    for Z in (model.fit_transform(frame, blobs[1]), model.reshape("square").transform(frame)):
        assert Z.columns.tolist() == ["sharp0", "sharp1"]
        assert Z.index.equals(frame.index)
    assert model.inverse_transform(Z).shape == frame.shape


def test_the_inverse_is_finite_far_outside_the_plot(fitted, blobs):
    restored = fitted.inverse_transform([[1e3, -1e3], [1e30, 1e30], [-1e300, 0]])
    assert np.abs(restored).max() < 3 * np.abs(blobs[0]).max()


def test_a_failed_fit_leaves_the_earlier_one_whole(quick, blobs):
    model = quick()
    Z = model.fit_transform(*blobs)
    with pytest.raises(ValueError, match="identifier"):
        model.fit(blobs[0][:, :3], blobs[0][:, 0].astype(str))
    np.testing.assert_array_equal(model.transform(blobs[0]), Z)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "umap"},
        {"shape_strength": 2},
        {"shape_strength": float("nan")},
        {"class_blend": -0.1},
        {"n_neighbors": 0},
        {"n_clusters": 2.5},
        {"clusterer": "dbscan"},
        {"metric": "manhattan"},
        {"scale": "unit"},
        {"pca_components": 0},
        {"regularizer_weights": {"scale": -1}},
        {"device": "cuda:99"},
        {"n_components": 4},
    ],
    ids=str,
)
def test_a_bad_option_is_named(blobs, options):
    with pytest.raises(ValueError, match=f"Invalid {next(iter(options))}="):
        ShaRP(**options).fit(*blobs)


def test_options_can_be_numpy_numbers(blobs):
    model = ShaRP(n_neighbors=np.int64(5), shape_strength=np.float32(0.5), random_state=np.int64(1))
    assert len(model.fit(*blobs).shapes_) == 4


@pytest.mark.parametrize(
    ("verbose", "patience", "terminal", "shown"),
    [
        ("auto", 1e6, True, False),
        ("auto", 0, True, True),
        ("auto", 0, False, False),
        (True, 1e6, False, True),
        (False, 0, True, False),
    ],
)
def test_progress_shows_once_a_fit_is_long(
    quick, blobs, capsys, monkeypatch, verbose, patience, terminal, shown
):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", patience)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    quick(verbose=verbose, effort=0.05).fit(*blobs)
    output = capsys.readouterr()
    assert ("%|" in output.err, output.out) == (shown, "")
