"""Tables as users really have them."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from measures import moved, neighbourhood_hit
from scipy import sparse
from sklearn.manifold import trustworthiness

from sharp import ShaRP

pytestmark = pytest.mark.filterwarnings("ignore::sharp.LabelWarning")
RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "X",
    [
        RNG.normal(size=(8, 300)),
        RNG.normal(size=(190, 3)),
        RNG.normal(size=(100, 1)),
        RNG.normal(size=(2, 2)),
        RNG.normal(size=(1, 4)),
        RNG.normal(size=(100, 3)) * [1, 0, 1] + 7,
    ],
    ids=["8x300", "190x3", "one column", "two rows", "one row", "constant column"],
)
@pytest.mark.parametrize("labelled", [False, True])
def test_odd_sizes_give_a_finite_result(quick, X, labelled):
    model = quick("triangle", effort=0.1)
    Z = model.fit_transform(X, np.arange(len(X)) % 2 if labelled else None)
    assert Z.shape == (len(X), 2)
    assert np.isfinite(Z).all()
    assert np.isfinite(model.inverse_transform(Z)).all()
    assert np.isfinite(model.score_samples(X)).all()


@pytest.mark.parametrize(("distinct", "copies"), [(100, 2), (5, 60), (1, 100)])
@pytest.mark.parametrize("width", [4, 200])
def test_equal_rows_get_equal_positions(quick, distinct, copies, width):
    X = np.tile(RNG.normal(size=(distinct, width)), (copies, 1))
    Z = quick(effort=0.1).fit_transform(X).reshape(copies, distinct, 2)
    assert np.abs(Z).max() < 20
    assert np.abs(Z - Z[0]).max() < 1e-6


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * 1e-12,
        lambda X: X * 1e12,
        lambda X: (X * 1e30).astype(np.float32),
        lambda X: X + 1e9,
        lambda X: np.vstack([X, 1e9 * RNG.normal(size=(4, X.shape[1]))]),
    ],
    ids=["tiny", "huge", "huge float32", "offset", "outliers"],
)
@pytest.mark.parametrize("kept", [None, 30])
def test_units_and_outliers_dont_spoil_the_picture(digits, change, kept):
    X, y = digits[0][:600], digits[1][:600]
    Z = ShaRP(pca_components=kept, random_state=0).fit_transform(change(X))[:600]
    assert trustworthiness(X, Z, n_neighbors=7) > 0.97
    assert neighbourhood_hit(Z, y) > 0.93


def test_units_and_outliers_dont_spoil_the_variational_picture(blobs):
    X, y = blobs
    X = np.vstack([1e12 * X[:-3] + 1e15, 1e22 * X[-3:]])
    assert (
        neighbourhood_hit(ShaRP(method="variational", random_state=0).fit_transform(X, y), y) > 0.9
    )


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(
    ("form", "name"),
    [
        (np.asarray, "2"),
        (sparse.csr_array, "2"),
    ],
)
def test_a_non_finite_cell_is_an_error_that_names_its_column(blobs, value, form, name):
    X = blobs[0].copy()
    X[7, 2] = value
    with pytest.raises(ValueError, match=f"NaN or infinity in column {name}"):
        ShaRP().fit(form(X))


def test_new_rows_are_checked_too(fitted):
    with pytest.raises(ValueError, match="NaN or infinity in column 5"):
        fitted.transform([[0, 0, 0, 0, 0, np.nan]])
    with pytest.raises(ValueError, match="Z has 3 columns"):
        fitted.inverse_transform([[0, 0, 0]])


def test_changed_columns_are_named(quick, blobs):
    frame = pd.DataFrame(blobs[0], columns=[*"abcdef"])
    model = quick(effort=0.05).fit(frame)
    with pytest.raises(ValueError, match=r"(?s)unseen at fit time:\n- g.*now missing:\n- f"):
        model.transform(frame.rename(columns={"f": "g"}))


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "form",
    [
        read_only,
        np.asfortranarray,
        lambda X: X.astype(np.int32),
        lambda X: X.astype(np.float32),
        lambda X: X[::-1].copy()[::-1],
        lambda X: torch.tensor(X, requires_grad=True),
        lambda X: torch.tensor(X).to_sparse(),
        sparse.csc_matrix,
        sparse.coo_array,
        pd.DataFrame,
        np.ndarray.tolist,
    ],
)
def test_every_kind_of_array_gives_the_same_result_and_isnt_modified(quick, blobs, form):
    X, y = blobs[0][:120].round(), blobs[1][:120]
    given = form(X.copy())
    Z = quick(effort=0.15).fit_transform(given, torch.tensor(y))
    assert moved(quick(effort=0.15).fit_transform(X, y), Z) < 1e-4
    if isinstance(given, torch.Tensor):
        given = given.detach().to_dense()
    np.testing.assert_array_equal(given.toarray() if sparse.issparse(given) else given, X)


def test_wide_sparse_input_is_never_made_dense():
    n_rows, width, filled = 100_000, 50_000, 12
    topics = RNG.integers(4, size=n_rows)
    common = 30 * topics[:, None] + RNG.integers(30, size=(n_rows, filled // 2))
    columns = np.hstack([common, RNG.integers(width, size=(n_rows, filled // 2))]).ravel()
    starts = np.arange(0, len(columns) + 1, filled)
    X = sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(n_rows, width))
    model = ShaRP(max_rows=2000, effort=0.3, random_state=0, verbose=False)
    tracemalloc.start()
    Z = model.fit_transform(X, topics)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6
    assert neighbourhood_hit(Z, topics) > 0.95
    with pytest.raises(ValueError, match="too many to use unreduced"):
        ShaRP(pca_components=None).fit(X)


@pytest.mark.parametrize("scale", [None, "standard", "minmax"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_row_lands_in_one_place_whether_dense_or_sparse(quick, digits, scale, metric):
    X, y = digits[0][:200], digits[1][:200]
    for form in (np.asarray, sparse.csr_array):
        model = quick(pca_components=20, scale=scale, metric=metric, effort=0.05).fit(form(X), y)
        np.testing.assert_allclose(
            model.transform(sparse.csr_array(X)), model.transform(X), atol=1e-5
        )


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_scaling_evens_out_units_and_the_inverse_restores_them(quick, blobs, scale):
    X, y = blobs
    X = np.hstack([X, 1e6 * RNG.normal(size=(len(X), 1))]) + 50
    model = quick(scale=scale, effort=1)
    restored = model.inverse_transform(model.fit_transform(X, y))
    assert model.holdout_accuracy_ > 0.9
    assert np.mean((restored - X)[:, :6] ** 2) < 0.2 * X[:, :6].var()


@pytest.mark.parametrize("kept", [None, 20])
def test_cosine_ignores_a_rows_length(digits, kept):
    X = digits[0][:400]
    model = ShaRP(metric="cosine", pca_components=kept, random_state=0)
    Z = model.fit_transform(X * RNG.lognormal(sigma=3, size=(400, 1)))
    assert trustworthiness(X, Z, n_neighbors=7, metric="cosine") > 0.96
    np.testing.assert_allclose(model.transform(X), Z, atol=1e-6)
    assert np.isfinite(model.transform(np.zeros((1, 64)))).all()


def test_swapped_numbered_columns_are_named(blobs):
    frame = pd.DataFrame(blobs[0])
    with pytest.raises(ValueError, match="column '1', '0' where it had '0', '1'"):
        ShaRP(effort=0.1).fit(frame).transform(frame[[1, 0, 2, 3, 4, 5]])


def test_a_value_too_large_to_square_is_refused(fitted):
    with pytest.raises(ValueError, match=r"column 2\. Values past"):
        fitted.transform([[0, 0, 1e200, 0, 0, 0]])
