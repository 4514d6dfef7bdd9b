"""Controls under a hasty hand, and a session that stops answering."""

import numpy as np
import pytest
from explorer_client import FEATURES, QUICK, flowers
from explorer_tabs import chromium_only, explored, opened, restored
from playwright.sync_api import expect

from sharp.explorer.arrays import source_of

LONG = "seeds_that_were_counted_in_the_spring_of_the_second_year"


@pytest.fixture(scope="module")
def shared(browser):
    table = flowers(90)
    X = table[FEATURES].assign(**{LONG: 1e11 + 1e10 * table["petal"]})
    with explored(browser, source_of(X, table["kind"]), QUICK | {"scale": "standard"}) as tab:
        yield tab


@pytest.fixture
def tab(shared):
    yield from restored(shared)


@chromium_only
def test_undo_takes_back_a_whole_double_click(tab):
    slider = tab.page.get_by_label("Weight of leaf")
    slider.press("Home")
    tab.done()
    slider.dblclick(position={"x": 75, "y": 10})
    assert tab.done().read("state.context.weights[1]") == 1
    tab.button("Undo").click()
    assert tab.done().read("state.context.weights[1]") == 0


def test_the_last_weights_stay_and_the_page_says_why_until_the_next_action(tab):
    tab.page.get_by_label("Search features").fill("e")
    together = tab.page.get_by_label("Weight of all 4 matches")
    together.press("Home")
    expect(tab.page.get_by_role("alert")).to_contain_text("can't be all zero")
    expect(together).to_have_attribute("aria-valuetext", "1")
    together.press("ArrowRight")
    expect(tab.page.get_by_role("alert")).to_be_hidden()
    tab.page.get_by_label("Search features").fill("")


@chromium_only
def test_a_double_click_on_a_chip_releases_one_pin(tab):
    for cluster in (1, 2):
        start = tab.spot(f"plot.scene.groups[{cluster}].centre")
        tab.drag(start, start + 10, start + 20)
        tab.done()
    box = tab.page.locator(".chip").first.bounding_box()
    tab.page.mouse.move(box["x"] + 10, box["y"] + 10)
    for click in (1, 2):
        tab.page.mouse.down(click_count=click)
        tab.page.mouse.up(click_count=click)
        tab.done()
    expect(tab.page.locator(".chip")).to_have_count(1)


def test_the_plot_is_not_left_faded_by_a_legend_that_has_gone(tab):
    tab.page.get_by_title("Select rose").hover()
    tab.until("plot.tints.some((part, index) => index % 4 === 3 && part < 255)")
    tab.page.get_by_label("Colour by", exact=True).select_option(label="stem")
    assert tab.done().read("plot.tints.every((part, index) => index % 4 < 3 || part === 255)")


def test_long_names_and_large_means_are_shown_whole(tab):
    tab.page.get_by_title("Select rose").click()
    expect(tab.page.locator(".trait", has_text=LONG)).to_be_visible()
    texts = tab.page.locator(".name, .trait .value")
    assert texts.evaluate_all("all => all.every((it) => it.scrollWidth <= it.clientWidth)")


def test_a_shapes_options_outlast_a_second_click_and_a_slip(tab):
    corners, field = "[[0,0],[2,0],[2,1],[0,1]]", tab.page.get_by_label("vertices")
    tab.button("polygon").click()
    tab.done()
    for text in (corners, corners[:-1], corners.replace("[2,1]", "[2]")):
        field.fill(text)
        field.press("Enter")
        tab.done().button("polygon").click()
        assert np.shape(tab.done().read("state.context.shape_params.vertices")) == (4, 2)
        expect(field).to_have_value(text)


def test_a_session_that_stops_answering_is_noticed_and_so_is_its_return(tab, browser, monkeypatch):
    hurried = "{ const set = setInterval; setInterval = (call) => set(call, 100); }"
    with opened(browser, tab.address, script=hurried) as other:
        with monkeypatch.context() as patch:
            patch.setattr(tab.session, "receive", lambda viewer, text: None)
            expect(other.page.locator(".state")).to_have_text("Disconnected")
            expect(other.page.get_by_role("alert")).to_contain_text("isn't answering")
            assert other.page.locator(".tile").first.evaluate("it => !!it.closest('[inert]')")
        expect(other.page.locator(".state")).to_have_text("Settled")
        expect(other.page.get_by_role("alert")).to_be_hidden()
