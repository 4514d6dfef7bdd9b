"""What the explorer's browser tests share. Their fixtures are in `explorer/conftest.py`."""

import io
import os
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.explorer_browser import PATIENCE_MS, Tab, served
from sharp.explorer.session import Session

expect.set_options(timeout=PATIENCE_MS)
chromium_only = pytest.mark.skipif(
    "FIREFOX" in os.environ, reason="It needs WebGL, dark mode, a double click or a download."
)


@contextmanager
def opened(browser, address, **settings):
    tab = Tab(browser, address, **{"reduced_motion": "reduce"} | settings)
    with tab.page:
        yield tab.still()
        assert not tab.errors, tab.errors
        assert tab.read("window.ran") is None


@contextmanager
def explored(browser, source, options, **settings):
    """A tab on a session of its own, which is its `session`."""
    session = Session(source, options)
    with served(session) as server, opened(browser, server.address, **settings) as tab:
        tab.session, tab.address = session, server.address
        yield tab


def restored(tab):
    """For a fixture: gives a tab that tests share, and then puts it back as it began."""
    menu = tab.page.get_by_label("Colour by", exact=True)
    colour = menu.input_value()
    yield tab
    assert not tab.errors, tab.errors
    tab.page.mouse.move(0, 0)
    tab.button("Reset").press("Escape")
    tab.button("Reset").click()
    if tab.done().read("state.status.paused"):
        tab.button("Resume").click()
    menu.select_option(colour)
    tab.done()


def around(tab, cluster):
    """The corners of a box about the cluster's rows, in the window."""
    rows = f"plot.scene.goals.filter((_, i) => state.clusters.values[i >> 1] === {cluster})"
    places = np.reshape(tab.read(f"[...{rows}]"), (-1, 2))
    (left, bottom), (right, top) = places.min(0) - 0.02, places.max(0) + 0.02
    corners = [[left, top], [right, top], [right, bottom], [left, bottom]]
    return [tab.spot(np.array(corner).tolist()) for corner in corners]


def colours_in(tab, middle, side):
    x, y = np.subtract(middle, side // 2).astype(int).tolist()
    shot = tab.page.screenshot(clip={"x": x, "y": y, "width": side, "height": side})
    return np.array(Image.open(io.BytesIO(shot)).convert("RGB"), int).reshape(-1, 3)


def colour_at(tab, place):
    return colours_in(tab, tab.spot(place), 1)[0]


def export(tab, name, folder):
    """The file that this entry of the menu gives. Firefox doesn't tell its driver of downloads."""
    files = "Object.keys(state).filter((topic) => topic.startsWith('file '))"
    tab.read(f"{files}.forEach((topic) => delete state[topic])")
    tab.button("Export").click()
    tab.button(name).click()
    file = f"state[{files}[0]]"
    name, content = tab.until(file).read(f"[{file}.name, {file}.bytes.join(' ')]")
    (folder / name).write_bytes(bytes(map(int, content.split())))
    return folder / name


def choose(tab, menu, name):
    tab.page.get_by_label(menu, exact=True).select_option(label=name)
    return tab.done()


def enter(tab, field, text):
    tab.page.get_by_label(field, exact=True).fill(text)
    tab.page.keyboard.press("Enter")


def places(tab):
    return np.reshape(tab.read("[...plot.scene.goals]"), (-1, 2))
