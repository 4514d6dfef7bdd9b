import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

import sharp
from sharp.describe import name_groups, variables_of
from sharp.describe.moments import Moments
from sharp.describe.variables import are_numbered

GROUPS = np.arange(300) % 3


def named(about, groups=GROUPS):
    return [*name_groups(groups, variables_of(about, len(groups))).values()]


@pytest.fixture(scope="module")
def found():
    X, kinds = make_blobs([250, 50, 100], 10, random_state=0)
    return sharp.ShaRP(random_state=0).fit(X, kinds // 2), X, kinds


def test_names_speak_of_levels_and_of_high_and_low():
    noise = np.random.default_rng(0).normal(size=(2, 300))
    assert named(pd.DataFrame({"mass": 9 * GROUPS + noise[0], "other": noise[1]})) == [
        "low mass",
        "mid mass",
        "high mass",
    ]
    table = pd.DataFrame({"plan": np.array(["free", "paid", "paid"])[GROUPS], "app": GROUPS == 2})
    table["id"] = [f"{row}-{'abcdefgh'[row % 8]}x" for row in range(300)]
    first, second, third = named(table)
    assert (first, {*second.split(", ")}, third) == ("plan: free", {"plan: paid", "no app"}, "app")


def test_a_group_that_nothing_sets_apart_gets_no_name():
    assert named(np.random.default_rng(0).normal(size=(300, 20))) == ["", "", ""]


@pytest.mark.parametrize(
    ("topics", "rest"),
    [
        (["refund", "passcode", "atm"], "I didn't get the {} for my card today number {}"),
        (["退款", "密码", "汇率"], "{} 的问题怎么办 {}"),
        (["वापसी", "पासवर्ड", "विनिमय"], "मेरा {} कहाँ है आज {}"),
    ],
)
def test_texts_give_keywords(topics, rest):
    assert named([rest.format(topics[it], row) for row, it in enumerate(GROUPS)]) == topics


def test_counts_give_marker_genes_whatever_a_cells_depth():
    rates = np.full((300, 30), 2.0)
    rates[np.arange(300), GROUPS] = 30
    counts = np.random.default_rng(0).poisson(rates * np.where(GROUPS == 0, 10, 1)[:, None])
    cells = anndata.AnnData(sparse.csr_matrix(counts.astype(np.float32)))
    cells.var_names = [f"G{it}" for it in range(30)]
    assert [name.split(", ")[0] for name in named(cells)] == ["G0", "G1", "G2"]


def test_names_are_distinct_even_if_the_clusters_are_alike(digits_model, digits):
    X, y = digits
    names = sharp.name_clusters(digits_model, X, pd.Series(y < 2, name="small"))
    assert len(set(names.values())) == len(names) == 10
    assert (names[0], names[1]) == ("small (0)", "small (1)")
    with pytest.raises(ValueError, match="each of the 1797 rows"):
        sharp.name_clusters(digits_model, X, pd.DataFrame({"a": [1, 2]}))


def test_a_renamed_model_moves_no_row_and_keeps_its_names(found, tmp_path):
    model, X, _ = found
    model.rename({"0": "z"}).save(tmp_path / "m")
    again = sharp.load(tmp_path / "m")
    np.testing.assert_array_equal(again.transform(X), model.transform(X))
    assert again.predict(X).tolist() == [["z", "1"][it] for it in model.labels_]
    assert [*again.reshape("square").shapes_] == [*again.holdout_recall_] == ["z", "1"]
    assert model.classes_.tolist() == [0, 1]
    for names, message in [({5: "a"}, "Unknown cluster 5"), ({0: "a", 1: "a"}, "must differ")]:
        with pytest.raises(ValueError, match=message):
            model.rename(names)


def test_a_profile_gives_sizes_and_rates_without_missing_cells(found):
    model, X, kinds = found
    left = pd.Series(np.where(kinds == 1, "Yes", "No"), name="left").mask(np.arange(400) % 5 == 0)
    table = sharp.describe_clusters(model, X, about=left)
    whole = table.query("role == 'sets apart'")
    assert whole[["feature", "level", "size"]].to_numpy().tolist() == [
        ["left", "Yes", 300],
        ["left", "Yes", 100],
    ]
    rate = (left[kinds < 2].dropna() == "Yes").mean()
    assert whole["mean"].tolist() == pytest.approx([rate, 0])
    (part,) = table.query("role == 'sets part apart'").itertuples()
    assert (part.cluster, part.part, part.size, part.mean, part.mean_elsewhere) == (0, 1, 50, 1, 0)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_contrast_leaves_missing_cells_out(form):
    rows = form(np.array([[1, np.nan], [np.nan, np.nan], [3, np.nan], [7, 1], [9, 2.0]]))
    own = Moments([rows], np.arange(3))
    scores, outside = own.contrast(Moments([rows], np.arange(5)))
    np.testing.assert_allclose([scores, own.mean, outside], [[-6, 0], [2, np.nan], [8, 1.5]])


@pytest.mark.parametrize(
    ("names", "numbered"),
    [
        (["0", "1"], True),
        (["q1", "q2", "q3"], False),
        ([f"pixel_{row}_{column}" for row in range(3) for column in range(3)], True),
        ([*(f"PC{number}" for number in range(9)), "age"], False),
    ],
)
def test_features_that_differ_only_by_a_number(names, numbered):
    assert are_numbered(names) == numbered
