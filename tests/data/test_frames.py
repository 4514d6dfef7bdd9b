"""Data frames with categories, booleans, text and missing cells."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import sharp
from sharp import ShaRP
from sharp.data.categories import MAX_LEVELS, OTHER, Categories
from sharp.data.encoding import Encoding
from sharp.data.gaps import find_codes
from sharp.data.kinds import kind_of
from sharp.data.scaling import fit_scaling
from sharp.errors import ColumnWarning

RANDOM = np.random.default_rng(0)
GROUP = np.arange(300) % 3
TABLE = pd.DataFrame(
    {
        "plan": np.array(["basic", "family", "pro"])[GROUP],
        "visits": RANDOM.poisson(np.array([3, 20, 40])[GROUP]),
        "online": GROUP == 1,
        "spend": RANDOM.lognormal(3 + 2 * GROUP, 0.5),
        "town": pd.Categorical(np.array(["Oslo", "Lima", "Oslo"])[GROUP]),
    }
)
TABLE.loc[4, "plan"], TABLE.loc[7, "spend"] = None, np.nan


@pytest.fixture(scope="module")
def model():
    return ShaRP(random_state=0).fit(TABLE, GROUP)


def scaled(frame, **options):
    return ShaRP(effort=0.05, random_state=0, **options).fit(frame).compared_rows(frame)


def test_a_mixed_frame_is_fitted_saved_and_inverted(model, tmp_path):
    model.save(tmp_path / "m")
    loaded = sharp.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.transform(TABLE), model.transform(TABLE))
    assert (loaded.predict(TABLE) == GROUP).all()
    back = loaded.inverse_transform(loaded.transform(TABLE[10:]))
    assert back.dtypes.map(lambda it: it.kind).tolist() == [*"OibfO"]
    for name in ("plan", "online", "town"):
        assert back[name].tolist() == TABLE[name][10:].tolist()
    assert np.median(np.abs(np.log(back["spend"] / TABLE["spend"][10:].to_numpy()))) < 0.3


@pytest.mark.parametrize(
    "form",
    [
        pl.from_pandas,
        pd.DataFrame.convert_dtypes,
        lambda frame: frame.assign(plan=frame["plan"].str.upper() + " ", online=GROUP % 2),
        lambda frame: frame.assign(spend=frame["spend"].map("${:,.9f}".format, "ignore")),
    ],
    ids=["polars", "nullable", "other spellings", "money as text"],
)
def test_the_same_table_in_another_form_gets_the_same_places(model, form):
    np.testing.assert_allclose(model.transform(form(TABLE)), model.transform(TABLE), atol=1e-6)


def test_a_polars_frame_keeps_its_names_through_live_steering():
    frame = pl.from_pandas(TABLE[:90])
    live = sharp.LiveProjection(frame, random_state=0).set(weights={"plan": 3})
    steered = live.to_model()
    assert steered.feature_weights == [3, 1, 1, 1, 1]
    assert steered.transform(frame).shape == (90, 2)
    with pytest.raises(ValueError, match="same order"):
        steered.transform(frame[:, ::-1])


def test_an_unseen_level_is_placed_like_a_missing_one_but_is_novel(model):
    unseen, missing = (model.place(TABLE.assign(town=it)) for it in ("Pune", None))
    assert (unseen.labels == missing.labels).all()
    assert (unseen.novelty > missing.novelty).all()
    assert np.median(unseen.novelty) > 1


def test_each_column_counts_about_equally_and_has_one_weight():
    frame = pd.DataFrame({size: RANDOM.integers(size, size=600).astype(str) for size in (2, 3, 40)})
    frame = ("level " + frame).assign(n=RANDOM.normal(0, 1000, 600)).rename(columns=str)
    sources = Encoding.fit(frame).sources
    plain, weighted = (
        np.bincount(sources, scaled(frame, feature_weights=it).var(0)) for it in (None, {"40": 4})
    )
    np.testing.assert_allclose(plain / plain[-1], [1, 1, 1, 1], atol=0.03)
    np.testing.assert_allclose(weighted / weighted[-1], [1, 1, 4, 1], atol=0.1)


@pytest.mark.parametrize("values", [(False, True), (0, 1), (5.0, 5000.0), ("no", "yes")])
def test_a_rare_flag_is_a_small_step(values):
    frame = pd.DataFrame({"n": RANDOM.normal(size=400), "flag": np.repeat(values, [392, 8])})
    rows = scaled(frame, scale="robust")
    step = np.linalg.norm(rows[0, 1:] - rows[-1, 1:]) / rows[:, 0].std()
    assert step == pytest.approx(1.11, abs=0.01)


@pytest.mark.parametrize("n_rows", [15, 600])
def test_robust_scaling_is_standard_scaling_without_the_bad_cell(n_rows):
    rows = RANDOM.uniform(10, 20, (n_rows, 1))
    found = fit_scaling(np.vstack([rows, [[99999]]]), "robust")
    assert found.knee is None
    assert found.factor == pytest.approx(1 / rows.std())


def test_groups_in_a_skewed_column_are_found():
    frame = pd.DataFrame({"price": RANDOM.lognormal(3 * GROUP, 0.3), "n": RANDOM.normal(size=300)})
    found = ShaRP(scale="robust", random_state=0).fit(frame).labels_
    assert adjusted_rand_score(GROUP, found) > 0.95


@pytest.mark.parametrize(
    ("rest", "odd", "codes"),
    [
        (RANDOM.normal(50, 10, 200), [-200] * 30, [-200]),
        (RANDOM.normal(0, 10, 200), [-999.9] * 3 + [9999] * 3, [-999.9, 9999]),
        (RANDOM.integers(1, 6, 200), [98] * 4 + [99] * 9, [98, 99]),
        (RANDOM.integers(2, 1500, 200), [-200] * 9, [-200]),
        (RANDOM.normal(50, 10, 200), [-999], []),
        (RANDOM.normal(500, 10, 200), [0] * 30, []),
        (RANDOM.integers(18, 90, 200), [99] * 9, []),
        (RANDOM.integers(-3, 4, 200), [], []),
        (RANDOM.integers(1, 6, 200), [500] * 9, []),
        (np.ones(200), [-1] * 99, []),
    ],
)
def test_only_a_repeated_code_far_outside_the_rest_is_missing(rest, odd, codes):
    assert find_codes(np.r_[rest, odd].astype(float)[:, None]).get(0, []) == codes


def test_codes_are_filled_with_a_warning_unless_a_scale_is_named():
    frame = pd.DataFrame(RANDOM.normal(50, 1, (60, 2)), columns=["a", "b"])
    frame.loc[:9, "b"] = -999
    with pytest.warns(ColumnWarning, match="-999 as missing in 'b'"):
        assert scaled(frame)[:10, 1] == pytest.approx(frame["b"][10:].median())
    assert scaled(frame, scale=None).min() == frame["b"].min() == -999


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["29.85", " ", "1,889.5", "7"] * 5, "numbers"),
        (["0", "1", "2", "3+"] * 5, "categories"),
        ([True, None, False, True] * 5, "categories"),
        (pd.Categorical([1, 2] * 10), "categories"),
        ([f"C-{n}" for n in range(20)], "names each row"),
        ([f"my card number {n} never came" for n in range(20)], "documents"),
        (pd.date_range("2024", periods=20), "dates"),
        (["2024-01-31", "2024-02-01"] * 10, "dates"),
        (pd.Categorical(range(20)), "names each row"),
        ([None] * 20, "empty"),
    ],
)
def test_kinds_of_columns(values, kind):
    assert kind_of(pd.Series(values)) == kind


def test_a_column_that_names_each_row_is_left_out_with_a_warning(model):
    frame = TABLE.assign(who=[f"C-{n}" for n in range(300)])
    with pytest.warns(ColumnWarning, match="'who' .names each row"):
        np.testing.assert_array_equal(
            ShaRP(random_state=0).fit_transform(frame, GROUP), model.transform(TABLE)
        )


def test_rare_levels_are_pooled_and_a_blank_tick_box_is_a_level():
    many = Categories.fit(pd.Series([f"v{n}" for n in range(MAX_LEVELS + 50)] * 2 + ["v149"]))
    assert (many.levels[0], many.levels[-1], len(many.levels)) == ("v149", OTHER, MAX_LEVELS + 1)
    ticks = pd.Series(["x", None, "x", " "])
    assert Categories.fit(ticks).encode(ticks).tolist() == [[1, 0], [0, 1]] * 2


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([np.inf, *range(299)], "infinity in column 'spend'"),
        (["lost", *map(str, range(299))], "column 'spend' of X, 'lost', in row 0"),
        (["low", "high"] * 150, "'spend' of X must hold numbers"),
    ],
)
def test_a_bad_cell_is_named(model, values, message):
    with pytest.raises(ValueError, match=message):
        model.transform(TABLE.assign(spend=values))


def test_a_sparse_frame_stays_sparse():
    frame = pd.DataFrame.sparse.from_spmatrix(sparse.random(60, 200, 0.1, random_state=0))
    assert sparse.issparse(scaled(frame))


def test_another_unit_is_refused():
    encoding = Encoding.fit(pd.DataFrame({"width": ["10 mm", "25 mm", "12 mm"]}))
    with pytest.raises(ValueError, match="is in cm, but the model was fitted in mm"):
        encoding.encode(pd.DataFrame({"width": ["1 cm"]}))


def test_a_refit_keeps_the_earlier_levels(model):
    later = TABLE[GROUP > 0]
    refit = ShaRP(random_state=0).fit(later, GROUP[GROUP > 0], init=model)
    assert (refit.predict(later) == GROUP[GROUP > 0]).all()


def test_documents_beside_numbers_are_saved_and_new_ones_placed(tmp_path):
    topics = ["card lost stolen wallet", "rate euro exchange fee", "app login password 密码"]
    texts = [" ".join(RANDOM.choice(topics[it].split(), 3)) for it in GROUP]
    frame = pd.DataFrame({"note": texts, "age": RANDOM.lognormal(size=300)})
    ShaRP(text="note", random_state=0).fit(frame, GROUP).save(tmp_path / "m")
    loaded = sharp.load(tmp_path / "m")
    new = pd.DataFrame({"note": ["My WALLET was stolen!", "euro fee?", "忘记密码"], "age": 1.0})
    assert loaded.predict(new).tolist() == [0, 1, 2]
    assert "euro" in loaded.inverse_transform([loaded.shapes_[1].centre])["note"][0]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_text_model_is_loaded_by_name_also_for_a_saved_model(tmp_path):
    from sentence_transformers import SentenceTransformer, models

    words = ["card", "lost", "rate", "euro"]
    SentenceTransformer(modules=[models.BoW(words)]).save(str(tmp_path / "bag"))
    frame = pd.DataFrame({"note": ["lost card", "card", "euro rate", "rate", "lost", "euro"] * 3})
    options = {"text": "note", "text_model": str(tmp_path / "bag"), "random_state": 0}
    ShaRP(**options).fit(frame, [0, 0, 1, 1, 0, 1] * 3).save(tmp_path / "m")
    new = pd.DataFrame({"note": ["the euro rate rate", "my card card is lost"]})
    assert sharp.load(tmp_path / "m").predict(new).tolist() == [1, 0]
    with pytest.raises(ValueError, match="Can't load the text model"):
        ShaRP(**options | {"text_model": str(tmp_path / "m" / "no" / "such")}).fit(frame)


@pytest.mark.parametrize(
    ("typed", "count"), [("Yes yes No no NO", 2), ("M m F f", 2), ("AA Aa aa", 3)]
)
def test_case_counts_only_in_short_codes(typed, count):
    assert len(Categories.fit(pd.Series(typed.split())).levels) == count
