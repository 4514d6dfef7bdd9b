"""Names, charts and mosaics, on pages of several sizes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.colors import rgb_to_hsv, to_rgba
from matplotlib.image import imread
from PIL import Image
from sklearn.datasets import make_blobs
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier

import sharp
from sharp.cli import main
from sharp.plotting.lettering import plain_text, wrapped
from tests.plotting.reading import assert_legible, caption, dots_of, marked, names, texts

THEMES = ["card", "transfer", "exchange", "identity", "refund", "deposit"]


@pytest.fixture(scope="module")
def table():
    random, kind = np.random.default_rng(0), np.arange(300) % 3
    X = pd.DataFrame({"plan": np.array(["free", "basic", "full"])[kind]})
    X["months"] = random.integers(1, 60, 300)
    X["bill"] = 40.0 * kind + random.normal(size=300)
    return X


@pytest.fixture(scope="module")
def model(table):
    return sharp.ShaRP("square", effort=0.3, random_state=0).fit(table)


@pytest.fixture(scope="module")
def topics():
    random, y = np.random.default_rng(0), np.arange(720) % 48
    centres = 12 * random.normal(size=(6, 12))[np.arange(48) // 8] + 3 * random.normal(
        size=(48, 12)
    )
    labels = np.array([f"{THEMES[it // 8]}_not_recognised_{it}" for it in range(48)])[y]
    X = centres[y] + 0.4 * random.normal(size=(720, 12))
    return sharp.ShaRP(effort=0.3, random_state=0, verbose=False).fit(X, labels), X, labels


def test_many_long_names_fill_a_slide_in_families(topics):
    model, X, y = topics
    ax = sharp.plot(model, X, y)
    assert sorted(names(ax)) == sorted(it.replace("_", " ") for it in set(y))
    assert_legible(ax, "name", "family")
    assert np.divide(*ax.figure.get_size_inches()) == pytest.approx(16 / 9)
    assert "Shapes were moved" in caption(ax)
    assert ax.get_legend() is None
    # Each name stands right above its own shape, so none can be taken for a neighbour's.
    (grounds,) = marked(ax, "ground")
    for text, edge in zip(marked(ax, "name"), grounds.get_paths(), strict=True):
        (x, y), box = text.get_position(), edge.get_extents()
        assert box.x0 < x < box.x1
        assert y > box.y1
    assert len({it.upper() for it in THEMES} & {*texts(ax, "family")}) >= 4
    hues = [rgb_to_hsv(it.get_color()[:3])[0].round(2) for it in marked(ax, "name")]
    themes = [name.split()[0] for name in names(ax)]
    assert pd.Series(themes).groupby(hues).nunique().max() == 1


def test_without_spread_the_dots_are_where_transform_puts_them(topics):
    model, X, y = topics
    ax = sharp.plot(model, X, y, size="column", spread=False)
    np.testing.assert_allclose(np.sort(dots_of(ax), 0), np.sort(model.transform(X), 0))
    assert f"No room for {48 - len(names(ax))} of the names" in caption(ax)
    assert_legible(ax, "name")


@pytest.mark.parametrize(("size", "inches"), [("column", [3.5, 4.2]), ((9, 3), [9, 3])])
def test_shapes_fill_a_page_and_keep_their_insides(model, table, size, inches):
    ax, plain = sharp.plot(model, table, size=size), sharp.plot(model, table)
    assert ax.figure.get_size_inches().tolist() == inches
    assert len(np.unique((dots_of(ax) - dots_of(plain)).round(5), axis=0)) == 3
    unmoved = sharp.plot(model, table, size=size, spread=False)
    assert np.ptp(ax.get_xlim()) < 0.8 * np.ptp(unmoved.get_xlim())  # so the shapes are larger
    assert_legible(ax, "name")


def test_ordered_classes_keep_their_order_on_a_page(table):
    order = pd.Categorical(table["plan"], ["full", "free", "basic"], ordered=True)
    ax = sharp.plot(sharp.ShaRP(effort=0.3, random_state=0).fit(table, order), table, size="column")
    placed = sorted(marked(ax, "name"), key=lambda text: text.get_position())
    assert [text.get_text() for text in placed] == ["full", "free", "basic"]


def test_names_can_be_given_or_found(model, table):
    assert names(sharp.plot(model, table, names={0: "a"})) == ["a", "cluster 1", "cluster 2"]
    ax = sharp.plot(model, table, names="auto", counts=True)
    assert sorted(names(ax)) == ["plan: basic", "plan: free", "plan: full"]
    assert texts(ax, "detail") == ["100 rows"] * 3


def test_each_shape_is_marked_with_its_own_range(model, table):
    ax = sharp.plot(model, table, across="months", up="bill")
    Z = sharp.arrange(model, table, across="months", up="bill")
    np.testing.assert_allclose(np.sort(dots_of(ax), 0), np.sort(Z, 0))
    highest = table.groupby("plan")["bill"].max()
    assert {f"{highest['basic']:.3g}", f"{highest['full']:.3g}", "59"} <= {*texts(ax, "range")}
    assert "“months” from left to right" in caption(ax)
    assert "rough" not in caption(ax)
    assert_legible(ax, "name", "range")
    assert "rough" in caption(sharp.plot(model, table, across="months", up=2 * table["months"]))


def test_bands_are_coloured_by_level_and_have_their_shares(model, table):
    ax = sharp.plot(model, table, across=pd.Series(np.arange(300) < 90, name="new"))
    assert texts(ax, "share") == ["70%", "30%"] * 3
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["False", "True"]


def test_an_arrow_points_the_way_that_its_feature_rises(model, table):
    Z = model.transform(table)
    about = pd.DataFrame({"north": Z[:, 1], "noise": np.random.default_rng(0).random(300)})
    ax = sharp.plot(model, table, about=about, arrows=True)
    assert texts(ax, "arrow") == ["north"] * 3
    for shaft in marked(ax, "shaft"):
        across, up = np.subtract(shaft.xy, shaft.xyann)
        assert up > 100 * abs(across)


def test_archetypes_are_named_by_their_features():
    shares = np.random.default_rng(0).dirichlet([0.7] * 3, 200)
    X = pd.DataFrame(shares, columns=["sand", "silt", "clay"])
    model = sharp.ShaRP("triangle", n_clusters=1, effort=0.3, random_state=0).fit(X)
    ax, Z = sharp.plot(model, X, corners="auto"), sharp.arrange(model, X, corners="auto")
    for text, name in zip(marked(ax, "corner"), texts(ax, "corner"), strict=True):
        nearest = np.linalg.norm(Z - text.get_position(), axis=1).argmin()
        assert name == f"high {X.iloc[nearest].idxmax()}"
    assert len(texts(ax, "corner")) == 3


def test_rows_are_named_without_collisions(model, table):
    few = table[:60].set_axis([f"Country {it}" for it in range(60)])
    ax = sharp.plot(model, few, ids=True)
    assert sorted(", ".join(texts(ax, "id")).split(", ")) == sorted(few.index)
    assert_legible(ax, "id", "name")
    assert "Too many rows" in caption(sharp.plot(model, table, ids=True))


def test_coinciding_rows_show_their_number_and_their_mix(model, table):
    X, colours = table.iloc[[0] * 40 + [1, 2]], ["a"] * 30 + ["b"] * 12
    ax = sharp.plot(model, X, color=colours, palette={"a": "red", "b": "blue"})
    assert texts(ax, "stack") == ["40"]
    (pie,) = (it for it in ax.collections if it.get_gid() == "stack")
    probes = np.random.default_rng(0).uniform(-1, 1, (4000, 2))
    areas = [path.contains_points(probes).mean() * 4 / np.pi for path in pie.get_paths()]
    mix = dict(zip(map(tuple, pie.get_facecolors()), areas, strict=True))
    assert mix == pytest.approx({to_rgba("red"): 0.75, to_rgba("blue"): 0.25}, abs=0.03)
    assert_legible(ax, "name")


@pytest.mark.parametrize("form", ["array", "files"])
def test_a_mosaic_has_each_rows_image_in_its_cell(model, table, tmp_path, form):
    X, colours = table[:45], np.random.default_rng(0).integers(256, size=(45, 3), dtype=np.uint8)
    colours[:2] = [[0], [255]]
    images = np.tile(colours[:, None, None], (1, 6, 4, 1))
    if form == "files":
        for row, image in enumerate(images):
            Image.fromarray(image).save(tmp_path / f"{row:02}.png")
        images = sorted(tmp_path.iterdir())
    (mosaic,) = sharp.plot(model, X, images=images).images
    pixels, (left, right, bottom, top) = mosaic.get_array(), mosaic.get_extent()
    x, y = sharp.arrange(model, X, grid=True).T
    rows, columns = (top - y) / (top - bottom), (x - left) / (right - left)
    found = pixels[(rows * pixels.shape[0]).astype(int), (columns * pixels.shape[1]).astype(int)]
    np.testing.assert_allclose(found[:, :3], colours, atol=1)


def test_panels_switches_and_a_palette(model, table):
    left, right = sharp.plot(model, table, color=["bill", "plan"], palette="Set1", names=False)
    assert (left.get_title(), right.get_title()) == ("bill", "plan")
    assert left.collections[0].get_cmap().name == "Set1"
    assert right.get_legend().legend_handles[0].get_color() == pytest.approx(to_rgba("#e41a1c"))
    assert "“bill”, “plan” were features" in left.figure.get_supxlabel()
    strange = pd.concat([table, table[:1].assign(bill=1e4)])
    assert marked(sharp.plot(model, strange, marks=["rings"]), "novel")
    bare = sharp.plot(model, strange, marks=False, caption=False, names=False)
    assert not marked(bare, "novel")
    assert not names(bare) + texts(bare, "caption")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"names": {7: "a"}}, "Unknown cluster 7"),
        ({"marks": ["ring"]}, "Did you mean 'rings'"),
        ({"size": "slides"}, "Did you mean 'slide'"),
        ({"size": (1600, 900)}, "inches"),
        ({"palette": {"gold": "red"}, "color": "plan"}, "key of palette"),
        ({"ids": "name"}, "Unknown ids column"),
        ({"images": np.zeros((5, 4, 4))}, "each of the 300 rows"),
    ],
)
def test_a_bad_argument_is_refused(model, table, asked, message):
    with pytest.raises(ValueError, match=message):
        sharp.plot(model, table, **asked)


def test_captions_tell_what_a_high_accuracy_hides():
    X, kinds = make_blobs([340, 60], 4, random_state=0)
    y = np.where((kinds == 1) | (np.arange(400) % 8 == 0), "Yes", "No")
    model = sharp.ShaRP(effort=0.3, random_state=0).fit(X, y)
    said, hidden = caption(sharp.plot(model, X, y)), (model.labels_[y == "Yes"] == "No").mean()
    assert f"chance is {(y == 'No').mean():.0%}" in said
    assert f"The shape “No” holds {hidden:.0%} of the “Yes” rows" in said
    assert "held-out “Yes” rows" in caption(sharp.plot(model, X))

    ax = sharp.plot_decisions(model, DummyClassifier().fit(X, y), X, y, resolution=20)
    assert len(marked(ax, "wrong")[0].get_offsets()) == (y == "Yes").sum()
    ax = sharp.plot_decisions(model, DecisionTreeClassifier().fit(X, y), X, y, resolution=20)
    assert 50 < int(caption(ax).split("by class: “Yes” ")[1].split("%")[0]) < 85


def test_names_break_between_words_and_phrases():
    assert wrapped("balance not updated", 7) == "balance not\nupdated"
    assert wrapped("no app, high monthly bill", 10) == "no app,\nhigh monthly bill"
    assert wrapped("CD4+/CD45RO+", 4) == "CD4+/\nCD45RO+"
    assert wrapped("incomprehensible", 3) == "incomprehensible"


def test_a_name_takes_any_installed_font_that_has_its_letters(tmp_path, monkeypatch):
    builder, glyphs = FontBuilder(1000, isTTF=True), [".notdef", "rare"]
    builder.setupGlyphOrder(glyphs)
    builder.setupCharacterMap({0x10FF00: "rare"})
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in glyphs})
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (500, 0)))
    builder.setupHorizontalHeader()
    builder.setupNameTable({"familyName": "Rare Letters", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(tmp_path / "rare.ttf")
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*font_manager.fontManager.ttflist])
    font_manager.fontManager.addfont(tmp_path / "rare.ttf")
    assert plain_text("a \U0010ff00")["family"] == ["sans-serif", "Rare Letters"]
    assert plain_text("café")["family"] == ["sans-serif"]


def test_the_command_names_orders_and_sizes(table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = table[:90].assign(code=np.arange(90) * 37 % 90 + 1000, left=np.arange(90) < 30)
    table.to_csv("private.csv", index=False)
    common = "project private.csv --id code --features plan,months,bill,code -o o.csv"
    assert main(f"{common} --across months --plot a.svg --model m".split()) == 0
    found, picture = pd.read_csv("o.csv"), Path("a.svg").read_text("utf-8")
    assert (found["x"].groupby(found["cluster"]).corr(table["months"], "spearman") > 0.95).all()
    assert all(f">{it}<" in picture for it in ("plan: free", "30 rows", "1037"))
    assert ": plan: free" in capsys.readouterr().out
    assert sharp.load("m").feature_names_in_.tolist() == ["plan", "months", "bill"]

    table.assign(bill=table["bill"].mask(table["code"] == 1037, 900)).to_csv("new.csv", index=False)
    line = "transform m new.csv -o o.csv --id code --rename auto --rename 0=Mine --plot a.png"
    assert main(f"{line} --size column --color left,bill --no-caption".split()) == 0
    assert "the most unusual is '1037'" in capsys.readouterr().out
    assert pd.read_csv("o.csv")["cluster"].str[:4].value_counts()["Mine"] >= 29
    assert imread("a.png").shape[:2] == (1260, 1050)

    line = "transform m private.csv -o o.csv --about left --describe d.csv --plot a.html"
    assert main(line.split()) == 0
    rates = pd.read_csv("d.csv").query("role == 'sets apart'")["mean"]
    assert rates.tolist() == pytest.approx([1 / 3] * 3)
    assert "private.csv" not in Path("a.html").read_text("utf-8")
