"""Labels as users really have them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, make_blobs
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from sharp import LabelWarning, ShaRP


@pytest.fixture(scope="module")
def three():
    return make_blobs(150, 5, centers=3, random_state=0)


@pytest.mark.parametrize(
    "name",
    [
        lambda y: np.array(["ant", "bee", "cow"])[y],
        lambda y: [["ant", "bee", "cow"][each] for each in y],
        lambda y: y == 0,
        lambda y: pd.Categorical.from_codes(y, ["low", "mid", "high", "unused"], ordered=True),
        lambda y: pd.Series(y + 10, index=np.arange(len(y))[::-1], dtype="Int64"),
        lambda y: pd.DataFrame({"label": y}),
        lambda y: y - 1,
        lambda y: y / 2,
        lambda y: [[1, "b", "c"][each] for each in y],
        lambda y: np.full(len(y), "only"),
    ],
)
def test_predict_returns_the_users_own_values(quick, three, name):
    X, y = three[0], name(three[1])
    model = quick(effort=0.4).fit(X, y)
    wanted = np.asarray(y, dtype=object).ravel()
    assert np.mean(model.predict(X).astype(object) == wanted) > 0.95
    assert set(model.shapes_) == set(model.classes_) == set(wanted)
    assert {type(each) for each in model.classes_.tolist()} == {type(each) for each in wanted}
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.labels_)


def test_two_hundred_classes():
    X, y = make_blobs(1600, 10, centers=200, cluster_std=0.5, random_state=0)
    model = ShaRP("square", random_state=0).fit(X, y)
    assert len(model.shapes_) == 200
    assert np.mean(model.labels_ == y) > 0.99


def test_a_distinct_class_of_one_row_gets_its_shape(three):
    X, y = np.vstack([three[0], [30] * 5]), [*three[1], 7]
    model = ShaRP(random_state=0).fit(X, y)
    assert model.labels_[-1] == 7
    assert model.shapes_[7].contains(model.transform(X[-1:]))


@pytest.mark.filterwarnings("ignore::sharp.LabelWarning")
def test_a_class_of_one_row_is_kept_among_the_classes(quick, three):
    assert quick().fit(three[0], [7, *three[1][1:]]).classes_.tolist() == [0, 1, 2, 7]


@pytest.mark.parametrize(
    ("names", "missing", "unlabeled"),
    [
        ([0, 1, 2], None, None),
        ([0, 1, 2], np.nan, None),
        ([0, 1, 2], -1, -1),
        (["a", "b", "c"], np.nan, None),
        (["a", "b", "c"], pd.NA, None),
        (["a", "b", "c"], "?", "?"),
    ],
)
def test_partly_missing_labels_are_filled_in(quick, three, names, missing, unlabeled):
    X, y = three
    partial = [names[each] if row % 4 == 0 else missing for row, each in enumerate(y)]
    model = quick(unlabeled=unlabeled).fit(X, partial)
    assert model.classes_.tolist() == names
    assert np.mean(model.labels_ == np.array(names)[y]) > 0.95


def test_with_no_label_known_the_rows_are_clustered(three):
    model = ShaRP(random_state=0).fit(three[0], [None] * 150)
    assert (len(model.shapes_), model.holdout_accuracy_) == (3, None)


@pytest.mark.parametrize(
    "target",
    [lambda y: y / 7, lambda y: y, lambda y: y.astype(int)],
    ids=["fractions", "whole floats", "integers"],
)
def test_a_pipeline_s_continuous_target_is_set_aside(target):
    X, y = load_diabetes(return_X_y=True)
    with pytest.warns(LabelWarning, match=r"not used.*continuous target.*qcut"):
        pipeline = make_pipeline(ShaRP(random_state=0), Ridge()).fit(X, target(y))
    np.testing.assert_array_equal(pipeline[0].transform(X), ShaRP(random_state=0).fit_transform(X))


def test_identifiers_are_no_labels(three):
    with pytest.raises(ValueError, match="identifier"):
        ShaRP().fit(three[0], np.arange(150).astype(str))


@pytest.mark.parametrize("y", [[0, 1], np.zeros((150, 2)), "species"])
def test_labels_of_the_wrong_size_are_an_error(three, y):
    with pytest.raises(ValueError, match="one label for each of the 150 rows"):
        ShaRP().fit(three[0], y)


def test_a_rare_class_survives_sampling():
    X, y = make_blobs([8000, 8000, 12], 5, random_state=0)
    model = ShaRP(max_rows=300, random_state=0).fit(X, y)
    assert np.mean(model.labels_[y == 2] == 2) == 1


@pytest.mark.filterwarnings("error")
def test_one_label_to_a_class_is_enough_but_cant_be_judged(three):
    X, y = three
    masked = np.ma.array(y, mask=~np.isin(np.arange(150), np.unique(y, return_index=True)[1]))
    model = ShaRP(random_state=0).fit(X, masked)
    assert np.mean(model.labels_ == y) > 0.9
    assert model.holdout_accuracy_ is None
