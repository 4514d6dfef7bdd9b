"""Nothing on view is stale, made up or hidden."""

import numpy as np
import pandas as pd
import pytest
from explorer_client import FEATURES, QUICK, flowers
from explorer_tabs import choose, colours_in, enter, explored, places, restored
from matplotlib.colors import to_rgb
from playwright.sync_api import expect

from sharp.explorer.arrays import source_of

DAYS = ["2020-01-01 08:00:00.250+00:00", "2020-01-02 08:00:00.250+00:00"]
GIANT = 5e9


def days():
    """On the second day every plant is far off, and `petal` says nothing of its kind."""
    first = flowers(90).assign(day=DAYS[0], seeds=np.r_[GIANT, 1000 + np.arange(89)])
    first.loc[[3, 4], "leaf"] = np.nan
    second = first.assign(day=DAYS[1], stem=first["stem"] + 30, petal=np.arange(90) % 7.0)
    return pd.concat([first, second], ignore_index=True)


@pytest.fixture(scope="module")
def shared(browser):
    table = days()
    details = {"seeds": table["seeds"]} | {f"note {n}": table["kind"] for n in range(30)}
    source = source_of(table[FEATURES], table["kind"], table["name"], table["day"], details)
    with explored(browser, source, QUICK, width=1100, height=560) as tab:
        yield tab


@pytest.fixture
def tab(shared):
    yield from restored(shared)


def strays(tab):
    """How many rows lie nearer the middle of another cluster's shape than of their own."""
    outlines = tab.read("[...plot.outlines].map(([code, corners]) => [code, [...corners]])")
    middles = np.array([np.reshape(corners, (-1, 2)).mean(0) for _, corners in outlines])
    nearest = np.linalg.norm(places(tab)[:, None] - middles, axis=2).argmin(1)
    return (
        np.array([code for code, _ in outlines])[nearest] != tab.read("[...state.clusters.values]")
    ).sum()


def test_a_paused_picture_has_the_clusters_and_the_accuracy_of_what_is_on_view(tab):
    caption = tab.page.get_by_text("of held-out rows")
    expect(caption).to_contain_text("100.0%")
    tab.button("Pause").click()
    tab.page.get_by_label("Time", exact=True).press("End")
    sizes = np.bincount(tab.done().read("[...state.clusters.values]"))
    assert (sizes.max() < 50, strays(tab) < 5) == (True, True)
    second = tab.read("state.clusters.accuracy")
    assert 0.7 < second < 1
    tab.page.get_by_label("Weight of stem").press("Home")
    third = tab.done().read("state.clusters.accuracy")
    assert (third < 0.55, tab.read("state.status.steps")) == (True, 0)
    expect(caption).to_contain_text(f"{third:.1%}")


def test_an_open_card_follows_the_time_and_has_every_column(tab):
    tab.page.locator(".plot").press("]")
    card = tab.page.get_by_role("tooltip")
    expect(card).to_contain_text(DAYS[0])
    expect(card).to_contain_text("note 29")
    expect(card).to_be_in_viewport(ratio=1)
    tab.page.keyboard.press("p")
    expect(card).to_contain_text(DAYS[1])
    assert tab.page.get_by_label("Time", exact=True).bounding_box()["width"] > 200


def test_a_missing_cell_is_missing_in_colours_cards_and_means(tab):
    choose(tab, "Colour by", "leaf")
    assert tab.read("[3, 4, 5].map((item) => Number.isNaN(state.colour.values[item]))") == [1, 1, 0]
    expect(tab.page.locator(".key")).to_contain_text("missing in 2 rows")
    enter(tab, "Find rows", "plant 3, plant 4")
    assert {each["name"] for each in tab.done().read("state.selection.traits")} == {"stem", "petal"}
    tab.page.locator(".plot").press("]")
    expect(tab.page.get_by_role("tooltip")).to_contain_text("leafmissing")
    enter(tab, "Find rows", "plant 3, plant 4, plant 5")
    means = {each["name"]: each["inside"] for each in tab.done().read("state.selection.traits")}
    assert means["leaf"] == pytest.approx(days()["leaf"][5])


def test_a_ramp_says_that_it_is_clipped(tab):
    table = tab.page.locator(".key")
    choose(tab, "Colour by", "seeds")
    assert tab.read("state.colour.span[1]") < GIANT
    expect(table).to_contain_text("≥")
    expect(table).to_contain_text("5,000,000,000.")
    expect(choose(tab, "Colour by", "stem").page.locator(".key")).not_to_contain_text("≥")


def test_equal_rows_show_their_number_and_their_colours_and_have_modes(tab):
    tab.page.get_by_label("Weight of petal").press("Home")
    tab.page.get_by_label("Class knowledge λ").press("End")
    stacks = tab.done().read("plot.stacks.prominent.map(({ items }) => items)")
    assert sum(map(len, stacks)) == 90
    labels = np.array(tab.read("[...state.colour.values]"))
    mixed = max(stacks, key=lambda items: len(set(labels[items])))
    seen = colours_in(tab, tab.spot(f"plot.scene.place({mixed[0]})"), 28)
    assert len(set(labels[mixed])) > 1
    for code in set(labels[mixed]):
        colour = 255 * np.array(to_rgb(tab.read(f"state.colour.colours[{code}]")))
        assert np.abs(seen - colour).max(1).min() < 30
    tab.page.mouse.click(*tab.spot(f"plot.scene.place({mixed[0]})"))
    expect(tab.page.locator(".summary")).to_contain_text(f"{len(mixed)} rows")
    tab.button("Slowest modes").click()
    expect(tab.page.get_by_role("button", name="Mode 1")).to_be_visible()
