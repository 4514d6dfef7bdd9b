"""The screen, the exported figure and the exported page agree."""

import numpy as np
import pandas as pd
import pytest
from explorer_client import FEATURES, QUICK, flowers
from explorer_tabs import choose, enter, explored, export, opened, places, restored
from matplotlib.colors import to_hex
from playwright.sync_api import expect

from sharp.explorer.arrays import source_of
from sharp.plotting import canvas

LEGEND = """[...document.querySelector('#sharp').shadowRoot.querySelectorAll('.class')]
    .map((entry) => entry.children[1].textContent)"""
COUNT = 150


def years():
    """Two kinds run into each other, the third is in two parts, and some plants are weeds."""
    rng, first = np.random.default_rng(0), flowers(COUNT)
    first[FEATURES] = rng.normal(size=(COUNT, 3))
    first["kind"] = np.repeat(["low", "high", "twin"], 50)
    first.loc[:99, "stem"] = np.linspace(0, 30, 100)
    first.loc[100:, "petal"] += np.repeat([25, 50], 25)
    first.loc[::30, "kind"] = "awful weed"
    each = np.arange(COUNT)
    first = first.assign(
        month=each % 12 + 1,
        bed=[f"bed {n % 25}" for n in each],
        guess=np.where(each % 2, "twin", "other"),
    )
    second = first.assign(year=2001, leaf=first["leaf"] + 0.5)
    return pd.concat([first.assign(year=2000), second[::-1]], ignore_index=True)


@pytest.fixture(scope="module")
def shared(browser):
    table = years()
    arguments = table[FEATURES], table["kind"], table["name"], table["year"]
    source = source_of(*arguments, table[["month", "bed", "guess"]], "secret.csv", stem="secret")
    with explored(browser, source, QUICK | {"noise_label": "awful weed"}) as tab:
        yield tab


@pytest.fixture
def tab(shared):
    yield from restored(shared)


@pytest.fixture
def figure(tab, monkeypatch, tmp_path):
    """Exports the figure, and gives the axes that were saved."""
    saved = []
    monkeypatch.setattr(
        canvas, "save", lambda page, path: (saved.append(page), path.write_text("."))
    )
    return lambda: (export(tab, "Figure SVG", tmp_path), saved[-1].axes[0])[1]


def on_screen(tab):
    """The place and the colour of each row, and whether it is faded."""
    points, tints = places(tab), np.reshape(tab.read("[...plot.tints]"), (-1, 4))
    return in_order(points, tints[:, :3] / 255, tints[:, 3] < 255)


def in_figure(ax):
    dots = ax.collections[0]
    dots.update_scalarmappable()
    colours = dots.get_facecolors()
    return in_order(np.array(dots.get_offsets()), colours[:, :3], colours[:, 3] < 0.5)


def in_order(points, colours, faded):
    order = points.astype(np.float32)[:, 0].argsort()
    return (
        points[order].astype(np.float32).tolist(),
        [*map(to_hex, colours[order])],
        faded[order].tolist(),
    )


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


@pytest.mark.parametrize("colour", ["kind", "month", "guess", "bed", "leaf"])
def test_colours_and_legends_agree(tab, figure, browser, tmp_path, colour):
    screen, ax = on_screen(choose(tab, "Colour by", colour)), figure()
    assert in_figure(ax) == screen
    legend = tab.read(LEGEND)
    assert [text.get_text() for text in (ax.get_legend().texts if legend else ())] == legend
    assert len(legend) == (0 if colour == "leaf" else years()[colour].nunique())
    with opened(browser, export(tab, "Page for viewing HTML", tmp_path).as_uri()) as page:
        assert (on_screen(page), page.read(LEGEND)) == (screen, legend)


def test_marks_names_and_outlines_are_exported_only_as_they_are_on_view(
    tab, figure, browser, tmp_path
):
    marks, ax = tab.read("[state.marks.bridges.length, state.marks.parts.length]"), figure()
    assert min(marks) > 0
    assert [len(drawn(ax, "link")), len(drawn(ax, "part")[0].get_segments())] == marks
    assert {"low", "high", "twin"} <= {text.get_text() for text in ax.texts}
    children = len(ax.patches) + len(ax.collections)

    for name in ("Names", "Outlines", "Marks"):
        tab.page.get_by_label(name, exact=True).uncheck()
    ax = figure()
    assert drawn(ax, "link") == drawn(ax, "part") == drawn(ax, "novel") == []
    assert {"low", "high", "twin"}.isdisjoint(text.get_text() for text in ax.texts)
    assert len(ax.patches) + len(ax.collections) < children - 1
    with opened(browser, export(tab, "Page for viewing HTML", tmp_path).as_uri()) as page:
        assert page.page.get_by_role("checkbox", checked=True).count() == 0
        assert page.read("[state.marks.bridges.length, state.marks.parts.length]") == marks
    for name in ("Names", "Outlines", "Marks"):
        tab.page.get_by_label(name, exact=True).check()


def test_a_later_time_keeps_its_name_its_rows_and_its_trails(tab, figure, browser, tmp_path):
    enter(choose(tab, "Colour by", "name"), "Find rows", "plant 7")
    tab.page.get_by_label("Time", exact=True).press("End")
    screen, ax = on_screen(tab.done()), figure()
    assert (in_figure(ax), ax.get_title(), len(drawn(ax, "trail"))) == (screen, "year 2001", 1)
    assert sum(screen[2]) == COUNT - 1
    path = export(tab, "Page for viewing HTML", tmp_path)
    with opened(browser, path.as_uri()) as page:
        assert on_screen(page) == screen
        expect(page.page.locator("h1")).to_have_text("year 2001")
        page.page.locator(".plot").press("]")
        expect(page.page.locator(".card h3")).to_have_text("plant 7")
        assert page.read("state.table.rows[plot.marks.item]") == 2 * COUNT - 1 - 7
        assert page.read("[...state.trails.items]") == [page.read("plot.marks.item")]
        assert "secret" not in page.read("JSON.stringify(state)") + path.read_text("utf-8")


def test_the_modes_are_exported_unshaped_and_then_the_picture_returns(
    tab, figure, browser, tmp_path
):
    before = places(tab)
    tab.button("Slowest modes").click()
    tab.page.get_by_role("button", name="Mode 2").click()
    screen, ax = on_screen(tab.done()), figure()
    assert np.abs(places(tab) - before).mean() > 0.01
    assert (in_figure(ax), drawn(ax, "link")) == (screen, [])
    shifts = tab.read("[...plot.field.shifts]")
    np.testing.assert_allclose(drawn(ax, "arrows")[0].U, shifts[::2])
    with opened(browser, export(tab, "Page for viewing HTML", tmp_path).as_uri()) as page:
        assert (on_screen(page), page.read("[...plot.field.shifts]")) == (screen, shifts)
        assert page.read("plot.outlines.size") == 0
    tab.button("Hide the arrows").click()
    np.testing.assert_array_equal(places(tab.done()), before)
