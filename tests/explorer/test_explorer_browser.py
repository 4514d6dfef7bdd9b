"""The front end, in Chromium: served, and as a standalone page."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from explorer_client import FEATURES, MARKUP, QUICK, flowers, seasons
from explorer_tabs import around, chromium_only, colour_at, explored, opened, restored
from playwright.sync_api import expect

from benchmarks.explorer_browser import served
from sharp.cli import main
from sharp.explorer.arrays import source_of
from sharp.explorer.session import Session

BLUE = (0x3F, 0x90, 0xDA)


@pytest.fixture(scope="module")
def server():
    table = flowers()
    details = {MARKUP + "!": table["kind"] + "</script>"}
    data = source_of(table[FEATURES], table["kind"], table["name"], None, details, MARKUP)
    with served(Session(data, QUICK)) as server:
        yield server


@pytest.fixture
def tab(browser, server):
    with opened(browser, server.address) as tab:
        yield from restored(tab)


@chromium_only
def test_dots_are_drawn_in_their_colours_with_webgl_and_without(tab):
    tab.page.get_by_label("Names").uncheck()
    first = "plot.scene.place(state.colour.values.indexOf(0))"
    assert tab.still().read("plot.dots.works")
    assert colour_at(tab, first) == pytest.approx(BLUE, abs=25)
    tab.read("plot.dots.release()")
    assert colour_at(tab.until("plot.canvases[0].hidden"), first) == pytest.approx(BLUE, abs=25)


def test_an_idle_page_draws_nothing(browser, server):
    with opened(browser, server.address, reduced_motion="no-preference") as tab:
        frames = tab.read("plot.frames")
        tab.page.wait_for_timeout(400)
        assert tab.read("plot.frames") == frames


def test_hover_shows_the_row_as_text_and_empty_space_a_guess(tab):
    row = int(np.argmax(flowers()["kind"] == MARKUP))
    tab.page.mouse.move(*tab.spot(f"plot.scene.place({row})"))
    card = tab.page.get_by_role("tooltip")
    expect(card).to_contain_text(f"plant {row}kind{MARKUP}")
    expect(card).to_contain_text(f"{MARKUP}!{MARKUP}</script>")
    assert tab.page.title() == f"{MARKUP} · ShaRP"
    assert tab.page.locator("img").count() == 0
    tab.page.mouse.move(
        *(tab.spot("plot.scene.groups[0].centre") + tab.spot("plot.scene.groups[1].centre")) / 2
    )
    expect(card).to_contain_text("A typical row here")


def test_a_lasso_is_explained(tab):
    tab.lasso(*around(tab, 0))
    expect(tab.page.locator(".summary")).to_contain_text("50 rows")
    expect(tab.page.locator(".trait").first).to_contain_text("petal↑")


@chromium_only
def test_selected_rows_are_downloaded(tab):
    tab.page.get_by_title(f"Select {MARKUP}").click()
    with tab.page.expect_download() as download:
        tab.button("Export rows").click()
    assert pd.read_csv(download.value.path())["kind"].tolist() == [MARKUP] * 50


def test_dragging_pins_a_cluster_under_the_pointer(tab):
    start = tab.spot("plot.scene.groups[2].centre")
    goal = tab.read("plot.scene.groups[2].centre") + np.array([80, -40]) / tab.read(
        "plot.camera.scale"
    )
    tab.drag(start, start + 10, start + np.array([80, 40]))
    tab.until(f"Math.abs(state.context.pins[0]?.at[0] - {goal[0]}) < 0.01").still()
    assert tab.read("plot.scene.groups[2].centre") == pytest.approx(goal, abs=0.05)
    tab.button("Unpin rose").click()
    tab.until("!state.context.pins.length")


def test_zoom_keeps_the_place_under_the_pointer_and_pan_moves_it(tab):
    place, scale = "plot.scene.place(0)", tab.read("plot.camera.scale")
    start = tab.spot(place)
    tab.page.mouse.move(*start)
    tab.page.mouse.wheel(0, -200)
    assert tab.until(f"plot.camera.scale > 1.2 * {scale}").spot(place) == pytest.approx(
        start, abs=1
    )
    tab.button("Pan").click()
    tab.drag(start, start + 30)
    assert tab.spot(place) == pytest.approx(start + 30, abs=1)
    tab.page.keyboard.press("0")
    assert tab.still().spot(place) == pytest.approx(start, abs=1)


def test_the_keyboard_steers_and_a_reload_keeps_the_state(tab):
    page = tab.page
    page.get_by_label("Search features").press_sequentially("lea")
    expect(page.locator(".features li")).to_have_count(1)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    tab.until("state.colour.name === 'leaf'")
    page.keyboard.press("Tab")
    page.keyboard.press("Home")
    tab.until("state.context.weights[1] === 0")
    tab.button("polygon").press("Enter")
    page.get_by_label("sides").fill("3")
    page.keyboard.press("Enter")
    tab.until("state.frame.outlines[0][1] === 3")

    tab.button("Zoom in").press("Enter")
    scale = tab.read("plot.camera.scale")
    page.reload()
    assert tab.still().read("plot.camera.scale") == scale
    expect(page.get_by_label("sides")).to_have_value("3")
    expect(page.get_by_label("Weight of leaf")).to_have_attribute("aria-valuetext", "0")
    page.get_by_label("Colour by", exact=True).select_option("label 0")
    page.locator(".plot").press("z")
    tab.until("state.frame.outlines[0][1] === 5")
    page.keyboard.press("Space")
    expect(page.locator(".state")).to_have_text("Paused")
    page.keyboard.press("Space")
    for key in ("]", "]", "Enter"):
        page.keyboard.press(key)
    tab.until("state.selection.names?.[0][1] === 'plant 1'")
    page.keyboard.press("Shift+ArrowRight")
    tab.until("state.context.pins.length === 1")


def test_a_refused_option_is_explained_and_put_back(tab):
    tab.page.get_by_label("omega").fill("-3")
    tab.page.keyboard.press("Enter")
    expect(tab.page.get_by_role("alert")).to_contain_text("omega=-3")
    expect(tab.page.get_by_label("omega")).to_have_value("50")


def test_modes_and_sensitivity_are_drawn(tab):
    tab.button("Slowest modes").click()
    tab.page.get_by_role("button", name="Mode 2").click()
    assert tab.read("plot.field.shifts === state.analysis.fields[1]")
    tab.button("Sensitivity to stem").click()
    expect(tab.page.locator(".tools .banner")).to_contain_text("stem: where rows go")
    tab.button("Hide the arrows").click()
    tab.until("!plot.field")


@chromium_only
def test_a_narrow_dark_window_has_every_control_in_reach(browser, server):
    with opened(browser, server.address, width=360, height=700, color_scheme="dark") as tab:
        assert max(colour_at(tab, "plot.camera.toPlot(3, 3)")) < 40
        for control in tab.page.locator("button:visible, input:visible, select").all():
            box = control.bounding_box()
            assert 0 <= box["x"] <= box["x"] + box["width"] <= 360


def test_the_page_finds_its_socket_under_a_proxys_path(browser):
    session = Session(source_of(flowers(30)[FEATURES]), QUICK)
    with served(session, "http://localhost:{port}/user/me") as server:
        script = "WebSocket = class extends WebSocket { constructor(to) { super(window.to = to) } }"
        with opened(browser, server.address, script=script) as tab:
            assert re.match(r"ws://localhost:\d+/user/me/socket\?token=", tab.read("window.to"))


def test_the_timeline_plays(browser):
    table = seasons()
    data = source_of(table[FEATURES], table["kind"], table["name"], table["year"])
    with explored(browser, data, QUICK) as tab:
        tab.page.get_by_label("Find rows").fill("plant 33")
        tab.page.keyboard.press("Enter")
        tab.page.get_by_label("Time", exact=True).press("ArrowRight")
        tab.until("state.context.time === 1").still().button("Play").click()
        expect(tab.page.locator(".timeline .value")).to_have_text("2003")
        tab.until("state.trails.items.length === 3").still()


def test_images_are_shown_painted_out_and_tiled(browser, digits):
    with explored(browser, source_of(digits[0][:200], digits[1][:200]), QUICK) as tab:
        tab.page.mouse.move(*tab.spot("plot.scene.place(0)"))
        expect(tab.page.locator(".card canvas")).to_be_visible()
        tab.page.locator(".pad").click(position={"x": 30, "y": 5})
        tab.until("state.context.weights[2] === 0")
        corner = np.array([tab.page.locator(".pad").bounding_box()[axis] for axis in "xy"])
        tab.drag(np.add(corner, [2, 45]), np.add(corner, [102, 45]))
        assert tab.done().read("[...state.context.weights.slice(24, 32)]") == [0] * 8
        tab.page.get_by_label("Search features").fill("6")
        tab.page.get_by_label("Weight of all 10 matches").press("End")
        tab.until("state.context.weights.filter((weight) => weight > 1).length === 10")
        tab.page.get_by_label("Images").check()
        tab.until("state.thumbnails?.items.length")


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_the_standalone_page_needs_no_server(browser, tmp_path, dims):
    flowers().assign(owner="Secretary").to_csv(file := tmp_path / "in.csv", index=False)
    out = tmp_path / "out.html"
    flags = ["--label", "kind", "--hover", "name,stem", "--title", MARKUP, "--n-components", dims]
    flags += ["--id", "name"] * (dims == 2)
    assert main(list(map(str, ["project", file, "--plot", out, *flags]))) == 0
    held = base64.b64decode(re.search(r'id="messages">([^<]*)', out.read_text("utf-8"))[1])
    assert (b"plant 5" in held, b"Secretary" in held, b"petal" in held) == (True, False, False)
    with opened(browser, out.as_uri(), offline=True) as tab:
        tab.page.locator(".plot").press("]")
        expect(tab.page.get_by_role("tooltip")).to_contain_text("nameplant 0")
        expect(tab.page.locator(".card h3")).to_have_text("plant 0" if dims == 2 else "Row 1")
        tab.page.get_by_title("Select rose").click()
        expect(tab.page.locator(".summary")).to_contain_text("50 rows")
        tab.page.get_by_label("Colour by").select_option(label="stem")
        expect(tab.page.locator(".ramp")).to_be_visible()
        before = tab.spot("plot.scene.place(0)")
        tab.drag([300, 400], [360, 400])
        assert np.linalg.norm(tab.still().spot("plot.scene.place(0)") - before) > 5
