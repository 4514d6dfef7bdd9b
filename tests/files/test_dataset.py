"""Which columns are used, how they are scaled, and how a new file is matched to a model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA

from sharp.files.dataset import prepare
from sharp.files.features import THREADED_ROWS
from sharp.files.matching import prepare_like
from sharp.files.readers import read_table

RANDOM = np.random.default_rng(0)
BASE = pd.DataFrame({"a": RANDOM.normal(size=60), "b": RANDOM.normal(size=60)})
WINE = load_wine().data


@pytest.fixture
def table(tmp_path):
    def saved(frame):
        frame.to_csv(tmp_path / "in.csv", index=False)
        return read_table(tmp_path / "in.csv")

    return saved


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", RANDOM.permutation(60) + 1),
        ("Customer ID", RANDOM.integers(1, 9, 60)),
        ("plotId", ["17b", *range(59)]),
        ("account", 40_000_000 + RANDOM.permutation(9999)[:60]),
        ("sample_no", RANDOM.permutation(999)[:60]),
        ("area", ["00501", "10001"] * 30),
        ("year", RANDOM.integers(2007, 2010, 60)),
        ("class", RANDOM.integers(0, 3, 60)),
        ("day", pd.date_range("2024-01-01", periods=60).strftime("%d.%m.%Y")),
        ("place", ["1st", "2nd", "3rd"] * 20),
        ("done", [True, False] * 30),
        ("nothing", [""] * 60),
    ],
)
def test_what_isnt_a_measurement_is_carried_and_named(table, name, values):
    data = prepare(table(BASE.assign(**{name: values})))
    assert list(data.X) == ["a", "b"]
    assert data.carried[name].to_pylist() == [str(value) for value in values]
    assert repr(name) in data.notes[-1]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("body mass index", RANDOM.integers(18, 35, 60)),
        ("uric acid", RANDOM.integers(100, 400, 60)),
        ("time", RANDOM.integers(100, 900, 60)),
        ("population", RANDOM.integers(10**5, 10**8, 60)),
        ("ID (mm)", RANDOM.random(60)),
    ],
)
def test_a_measurement_isnt_taken_for_an_identifier(table, name, values):
    assert list(prepare(table(BASE.assign(**{name: values}))).X) == ["a", "b", name]


def test_the_labels_as_numbers_arent_a_feature(table):
    frame = BASE.assign(kind=["p", "q", "r"] * 20, k=[7, 5, 6] * 20)
    assert list(prepare(table(frame), "kind").X) == ["a", "b"]


@pytest.mark.parametrize(
    ("values", "stem", "scale"),
    [
        (WINE, "V", "robust"),
        (RANDOM.normal(size=(99, 50)) * np.r_[1000, np.ones(49)], "f", "robust"),
        (PCA(6).fit_transform(WINE), "V", None),
        (PCA(6).fit_transform(WINE)[:50], "PC", None),
        (RANDOM.normal(size=(99, 96)) * np.r_[8, np.ones(95)], "", None),
        (load_digits().data, "c", None),
    ],
    ids=["units", "one large unit", "components", "named components", "embedding", "pixels"],
)
def test_only_different_units_are_scaled(table, values, stem, scale):
    assert prepare(table(pd.DataFrame(values).add_prefix(stem))).scale == scale


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (WINE, "robust"),
        (WINE[:, [0, 12]], "robust"),
        (WINE[:, [12, 4, 0]], "robust"),
        (PCA(6).fit_transform(WINE)[::2], None),
    ],
)
def test_a_narrow_array_is_scaled_unless_it_holds_components(tmp_path, values, scale):
    np.save(tmp_path / "in.npy", values)
    assert prepare(read_table(tmp_path / "in.npy")).scale == scale


def test_flags_override_each_choice(table):
    frame = BASE.assign(year=RANDOM.integers(2007, 2010, 60), a2=1.5)
    data = prepare(table(frame), features=["A*,Year"], ignore=["a2"], scale="minmax")
    assert (list(data.X), data.scale, list(data.carried)) == (["a", "year"], "minmax", ["b", "a2"])


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["10", "2.0", "", "-1"], [10, 2, None, None]),
        (["007", "7", "None", "NA"], ["007", "7", "None", None]),
        (["a", "A", "1.1", "1.10"], ["a", "A", "1.1", "1.10"]),
    ],
)
def test_labels(table, written, read):
    assert prepare(table(BASE[:4].assign(k=written)), "K", unlabeled="-1").y.tolist() == read


def test_na_can_be_a_class(table):
    regions = table(BASE[:4].assign(k=["EU", "NA", "", "NA"]))
    assert "give --unlabeled ''" in prepare(regions, "k").notes[-1]
    assert prepare(regions, "k", unlabeled="").y.tolist() == ["EU", "NA", None, "NA"]


def test_a_mistyped_unlabeled_is_named(table):
    data = prepare(table(BASE.assign(k="unknown")), "k", unlabeled="unkown")
    assert "No row has the label 'unkown'" in data.notes[-1]


def test_true_and_false_are_features_when_named(table):
    answers = table(BASE[:4].assign(done=["TRUE", "False", "", "true"]))
    assert "'done' (categories)" in prepare(answers).notes[-1]
    assert prepare(answers, features=["*"]).X["done"].count() == 3


def test_long_columns_keep_their_order_and_name_the_first_fault(table):
    frame = pd.DataFrame(RANDOM.normal(size=(THREADED_ROWS, 4)).round(3), columns=[*"abcd"])
    pd.testing.assert_frame_equal(prepare(table(frame)).X, frame)
    frame = frame.astype(object)
    frame.loc[9000, ["b", "d"]] = "lost"
    with pytest.raises(ValueError, match="column 'b', row 9001"):
        prepare(table(frame))


def test_a_parquet_column_of_nothing_is_missing(table, tmp_path):
    BASE[:2].assign(b=None).to_parquet(tmp_path / "new.parquet")
    data = prepare_like(read_table(tmp_path / "new.parquet"), prepare(table(BASE)).recipe, 2)
    assert data.X["b"].isna().all()
    assert "Filled 2 missing cells" in data.notes[0]


def test_a_new_file_is_matched_by_name(table):
    recipe = prepare(table(BASE)).recipe
    new = pd.DataFrame({"extra": [1.5, 2.5], " B": [np.nan, 2.0], "A": [3.0, 4.0]})
    data = prepare_like(table(new), recipe, 2)
    np.testing.assert_array_equal(data.X, [[3, np.nan], [4, 2]])
    assert list(data.carried) == ["extra"]
    with pytest.raises(ValueError, match="lacks column 'b'"):
        prepare_like(table(new.drop(columns=" B")), recipe, 2)


ANSWERS = pd.DataFrame({name: RANDOM.choice(["yes", "no", "None", "?"], 60) for name in "pqr"})


@pytest.mark.parametrize("sep", [",", ";", "\t"])
@pytest.mark.parametrize("header", [True, False])
def test_a_table_of_categories_alone(tmp_path, sep, header):
    ANSWERS.to_csv(tmp_path / "in.csv", index=False, sep=sep, header=header)
    X = prepare(read_table(tmp_path / "in.csv")).X
    assert X.astype(object).fillna("?").to_numpy().tolist() == ANSWERS.to_numpy().tolist()
    assert "?" not in X.iloc[:, 0].cat.categories


def test_categories_are_used_if_they_outnumber_the_measurements_or_are_named(table):
    frame = pd.concat([ANSWERS, BASE], axis=1).assign(kids=["0", "1", "2", "3+"] * 15)
    assert list(prepare(table(frame)).X) == [*"pqrab", "kids"]
    assert list(prepare(table(frame), ignore=["p,q"]).X) == ["a", "b"]
    assert list(prepare(table(frame), features=["a,r"]).X) == ["r", "a"]


def test_a_category_that_gives_the_label_away_or_names_each_row_is_carried(table):
    frame = ANSWERS.assign(left=["yes", "no", "yes"] * 20, why=["price", "", "moved"] * 20)
    data = prepare(table(frame.assign(who=[f"n{n}" for n in range(60)])), "left")
    assert list(data.X) == [*"pqr"]
    assert "'why' (gives the label away); 'who' (names each row)" in " ".join(data.notes)


def test_a_code_for_missing_is_named_and_a_named_scale_keeps_it(table, tmp_path):
    frame = BASE.assign(b=BASE["b"].mask(BASE.index < 9, -200))
    np.save(tmp_path / "in.npy", frame)
    array = read_table(tmp_path / "in.npy")
    for each in (table(frame), array):
        assert "Read -200 as missing" in " ".join(prepare(each).notes)
        assert "-200" not in " ".join(prepare(each, scale="standard").notes)
    assert prepare_like(array, prepare(array).recipe, 2).X.min() > -9


@pytest.mark.parametrize("form", ["a,b\n1 {0},2\n3 {0},4", "a,b\n({0}),(g)\n1,2\n3,4\n5,6"])
def test_another_unit_is_refused(tmp_path, form):
    for unit in ("mm", "cm"):
        (tmp_path / f"{unit}.csv").write_text(form.format(unit))
    recipe = prepare(read_table(tmp_path / "mm.csv")).recipe
    assert prepare_like(read_table(tmp_path / "mm.csv"), recipe, 2).X["a"][0] == 1
    with pytest.raises(ValueError, match="is in cm, but the model was fitted in mm"):
        prepare_like(read_table(tmp_path / "cm.csv"), recipe, 2)


@pytest.mark.parametrize("serial", [np.arange(60), RANDOM.integers(10**5, 10**7, 60)])
def test_a_serial_number_with_a_few_repeats_and_no_name_is_carried(tmp_path, serial):
    BASE.set_index(np.r_[serial[:57], serial[:3]]).to_csv(tmp_path / "in.csv", header=False)
    assert list(prepare(read_table(tmp_path / "in.csv")).X) == ["column 2", "column 3"]


def test_the_sides_of_a_box_are_no_embedding(table):
    frame = pd.DataFrame(RANDOM.uniform(1, 9, (60, 4)), columns=["dim1", "dim2", "dim3", "weight"])
    data = prepare(table(frame))
    assert (list(data.X), data.scale) == (list(frame), "robust")


def test_ordered_labels_keep_their_order(tmp_path):
    sizes = pd.Categorical(
        ["large", None, "small", "medium"] * 15, ["small", "medium", "large"], True
    )
    BASE.assign(size=sizes).to_parquet(tmp_path / "in.parquet")
    assert prepare(read_table(tmp_path / "in.parquet"), "size").labels.equals(sizes)
