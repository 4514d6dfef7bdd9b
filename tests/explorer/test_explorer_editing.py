"""Finding rows and genes, ordering shapes, and naming, making and choosing labels."""

from unittest.mock import patch

import anndata
import numpy as np
import pandas as pd
import pytest
from explorer_client import FEATURES, QUICK, Client, bits, flowers
from explorer_tabs import choose, chromium_only, enter, explored, export, opened, places, restored
from playwright.sync_api import expect
from scipy import sparse
from scipy.stats import spearmanr

import sharp
from sharp.cli import main
from sharp.explorer.arrays import source_of
from sharp.explorer.server import Server
from sharp.explorer.session import Session

NAMES = ["Oman", "Romania", "Korea, Rep.", "Korea, Dem. Rep.", "Niger", "Nigeria"]


def plants():
    table = flowers(90).assign(sex=["male", "female", "female"] * 30)
    table.loc[: len(NAMES) - 1, "name"] = NAMES
    return table


def command(*arguments):
    """The session that `sharp explore` would serve."""
    sessions = []
    with patch.object(Server, "run", lambda server: sessions.append(server._session)):
        assert main(["explore", *map(str, arguments), "--no-browser"]) == 0
    return sessions[0]


@pytest.fixture(scope="module")
def shared(browser):
    table = plants()
    source = source_of(table[[*FEATURES, "sex"]], table["kind"], table["name"])
    with explored(browser, source, QUICK | {"feature_weights": {"sex": 0.1}}) as tab:
        yield tab


@pytest.fixture
def tab(shared):
    yield from restored(shared)


def test_find_prefers_whole_names_and_takes_several_both_live_and_in_a_page(tab, browser, tmp_path):
    choose(tab, "Colour by", "sex")
    with opened(browser, export(tab, "Page for viewing HTML", tmp_path).as_uri()) as page:
        for each in (tab, page):
            listed, note = each.page.locator(".found button"), each.page.locator(".terms")
            enter(each, "Find rows", "oman; Korea, Rep., Niger,Atlantis")
            expect(listed).to_have_text(["Oman", "Korea, Rep.", "Niger"])
            expect(note).to_have_text("No row has “Atlantis”.")
            enter(each, "Find rows", "korea")
            expect(listed).to_have_text(NAMES[2:4])
            expect(note).to_have_text("Found where name has “korea”.")
            enter(each, "Find rows", "male")
            expect(each.page.locator(".summary strong")).to_have_text("30 rows")
            listed.first.click()
            expect(listed).to_have_text(["Oman"])
            expect(note).to_be_hidden()


def test_rows_take_the_order_that_is_chosen_and_undo_returns_them(tab):
    table, before = plants(), places(tab)
    choose(choose(tab, "Up", "sex"), "Across", "leaf")
    for _, own in table.assign(x=places(tab)[:, 0], y=places(tab)[:, 1]).groupby("kind"):
        women, men = (rows for _, rows in own.groupby("sex"))
        assert spearmanr(women["leaf"], women["x"])[0] > 0.9
        assert women["y"].max() <= men["y"].min()
    assert {"across", "band"} <= set(tab.read("state.marks.guides.map(({ kind }) => kind)"))
    expect(tab.page.get_by_text("“leaf” from left to right")).to_be_visible()
    choose(tab, "Outward", "confidence")
    expect(tab.page.get_by_label("Across")).to_have_value("")
    tab.page.get_by_label("Grid").check()
    gaps = np.diff(np.unique(places(tab.done())[:, 0].round(4)))
    np.testing.assert_allclose(gaps / gaps.min(), (gaps / gaps.min()).round(), atol=0.05)
    for _ in range(4):
        tab.button("Undo").click()
    np.testing.assert_allclose(places(tab.done()), before, atol=1e-6)


@chromium_only
def test_a_name_in_the_plot_is_changed_by_a_double_click(tab):
    x, y, _, _ = tab.read("plot.tags.find(({ code }) => code === 2).box")
    tab.page.locator(".plot").dblclick(position={"x": x, "y": y})
    enter(tab, "New name for rose", "tulip")
    assert tab.done().read("state.clusters.classes[2]") == "tulip"


def test_names_and_new_classes_go_into_the_labels_and_the_model(tab, tmp_path):
    before = places(tab)
    tab.button("Rename rose").click()
    enter(tab, "New name for rose", "tulip")
    tab.done().button("Rename =1+1").click()
    enter(tab, "New name for =1+1", "sum")
    np.testing.assert_array_equal(places(tab.done()), before)
    enter(tab, "Find rows", ", ".join(NAMES))
    enter(tab.done(), "Name of the new class", "countries")
    assert tab.done().read("[plot.outlines.size, plot.scene.groups[3].size]") == [4, 6]

    wanted = (
        plants()["kind"]
        .replace({"rose": "tulip", "=1+1": "sum"})
        .mask(lambda it: it.index < 6, "countries")
    )
    written = pd.read_csv(export(tab, "Labels CSV", tmp_path))
    assert written["label"].tolist() == written["cluster"].tolist() == wanted.tolist()
    assert written["name"][:6].tolist() == NAMES
    model = sharp.load(export(tab, "Model .sharp", tmp_path))
    assert set(model.classes_) == set(wanted)


def test_a_category_has_one_weight_and_is_no_feature_while_it_is_the_label(tab):
    weights = tab.page.locator(".features .name")
    expect(weights).to_have_text([*FEATURES, "sex"])
    tab.button("Sensitivity to sex").click()
    tab.until("plot.field")
    tab.page.get_by_label("Weight of leaf").press("End")
    choose(tab, "Labels", "sex")
    expect(weights).to_have_text(FEATURES)
    assert tab.read("[state.colour.classes, state.context.weights[1]]") == [["female", "male"], 60]
    tab.button("Make equal").click()
    choose(tab, "Labels", "None: find clusters")
    assert any("petal" in name for name in tab.read("state.clusters.classes"))
    for _ in range(3):
        tab.button("Undo").click()
    expect(tab.page.get_by_label("Labels", exact=True)).to_have_value("kind")


def test_found_clusters_keep_their_rows_when_a_class_is_made_of_some():
    page = Client(Session(source_of(flowers(90)[FEATURES]), QUICK))
    before, chosen = page.state["clusters"], np.arange(90) < 7
    after = page.do("select", items=bits(chosen)).do("split", name="mine").state["clusters"]
    assert after["classes"] == [*before["classes"], "mine"]
    assert after["values"].tolist() == np.where(chosen, 3, before["values"]).tolist()


def test_a_files_label_column_is_chosen_on_the_page_and_never_becomes_a_feature(tmp_path):
    table = plants().assign(code=lambda it: pd.factorize(it["kind"])[0], bed=np.arange(90) % 4 * 3)
    table.drop(columns="kind").to_csv(tmp_path / "in.csv", index=False)
    page = Client(command(tmp_path / "in.csv", "--label", "code"))
    assert page.state["about"]["labelChoices"] == ["sex", "code", "bed"]
    assert page.do("label", column="bed").state["about"]["features"] == FEATURES
    assert "--label=bed --ignore=code" in page.export("config", tmp_path).read_text()
    assert page.do("label", column=None).state["about"]["features"] == [*FEATURES, "bed"]


def test_genes_colour_and_mark_cells_that_were_laid_out_by_components(browser, tmp_path):
    table, names = flowers(90), [f"G{number}" for number in range(1200)]
    counts = np.random.default_rng(0).poisson(1.0, (90, 1200)).astype(np.float32)
    counts[table["kind"] == "rose", 1100] += 9
    counts[table["kind"] != "rose", 7] += 40
    cells = anndata.AnnData(
        sparse.csr_matrix(counts),
        table.set_index("name")[["kind"]],
        pd.DataFrame(index=names),
        obsm={"X_pca": table[FEATURES].to_numpy()},
    )
    cells.write_h5ad(tmp_path / "cells.h5ad")
    source = command(tmp_path / "cells.h5ad", "--label", "kind").source
    assert source_of(cells.obsm["X_pca"], details=cells).genes.names == names
    with explored(browser, source, QUICK) as tab:
        tab.page.get_by_title("Select rose").click()
        expect(tab.page.locator(".trait").first).to_contain_text("G1100↑")
        enter(tab, "Colour by gene", "g1100")
        values = np.array(
            tab.until("state.colour.name === 'G1100'").read("[...state.colour.values]")
        )
        assert values[table["kind"] == "rose"].min() > values[table["kind"] != "rose"].max()
        expect(tab.page.get_by_label("Colour by", exact=True)).to_have_value("gene 1100")


def test_ordered_categories_keep_their_order_as_labels_and_as_colours():
    table, sizes = flowers(45), ["small", "medium", "large"]
    size = pd.Series(pd.Categorical.from_codes(np.arange(45) % 3, sizes, True), name="size")
    session = Session(source_of(table[FEATURES], size, details={"again": size}), QUICK)
    for by in ("label", "column"):
        colour = Client(session).do("colour", by=by).state["colour"]
        assert (colour["classes"], colour["values"].tolist()) == (sizes, size.cat.codes.tolist())
