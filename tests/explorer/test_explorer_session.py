import json
import threading
import time

import numpy as np
import pandas as pd
import pytest
from explorer_client import FEATURES, MARKUP, QUICK, Client, bits, flowers, seasons
from scipy import sparse
from scipy.linalg import orthogonal_procrustes
from toy_shapes import Ring

import sharp
from sharp import ShaRP
from sharp.explorer import analysis, commands, hub, source, worker
from sharp.explorer.arrays import source_of
from sharp.explorer.catalogue import catalogue
from sharp.explorer.session import Session
from sharp.explorer.timeline import Timeline
from sharp.shapes.registry import find


def opened(table, **others):
    data = source_of(table[FEATURES], table["kind"], table["name"], **others)
    return Session(data, QUICK)


@pytest.fixture(scope="module")
def session():
    yield (session := opened(flowers()))
    session.close()


@pytest.fixture
def page(session):
    client = Client(session).do("reset").do("resume").do("colour", by="label")
    yield client.do("select", items=bits([0] * 150)).rest()
    session.hub.leave(client.viewer)


@pytest.fixture
def years():
    table = seasons()
    yield Client(session := opened(table, times=table["year"])).rest()
    session.close()


def test_a_change_moves_the_picture_until_it_settles_and_undo_takes_it_back(page):
    before = page.positions
    for weight in (0.5, 0.1, 0):
        page.do("weigh", features=bits([0, 0, 1]), weight=weight, gesture="one drag")
    assert page.rest().state["context"]["weights"].tolist() == [1, 1, 0]
    assert np.abs(page.positions - before).mean() > 0.02
    assert len(page.state["costs"]["costs"]) > 3
    assert page.answer("colour", "colour", by="movement")["values"].max() > 0.02
    page.do("undo")
    assert page.state["context"]["weights"].tolist() == [1, 1, 1]
    assert np.abs(page.positions - before).mean() < 0.01


def test_every_reset_can_be_undone():
    page = Client(opened(flowers(45))).do("set", n_neighbors=4).do("reset").do("reset")
    page.do("set", n_neighbors=6).do("reset")
    assert page.state["context"]["n_neighbors"] == 10
    assert [page.do("undo").state["context"]["n_neighbors"] for _ in range(4)] == [6, 10, 4, 10]
    assert not page.state["context"]["canUndo"]
    assert "no change to undo" in page.answer("fault", "undo")["message"]


def test_paused_it_moves_only_by_single_steps(page):
    page.do("pause").do("set", n_neighbors=4)
    time.sleep(0.1)
    assert page.do("step").do("step").state["status"]["steps"] == 2
    assert page.do("resume").rest().state["status"]["steps"] > 2


def test_a_second_page_starts_from_the_present_state(page, session):
    page.do("set", shape="polygon", shape_params={"sides": 3}).do("find", text="LANT 14")
    other = Client(session).rest()
    assert other.state["context"]["shape_params"] == {"sides": 3}
    assert other.state["selection"]["items"].sum() == 11
    np.testing.assert_array_equal(other.positions, page.rest().positions)


def test_a_page_that_draws_nothing_is_sent_nothing_more_and_then_the_latest(page, session):
    slow = Client(session)
    page.do("set", n_neighbors=3).rest()
    assert page.state["status"]["steps"] > 10 * hub.IN_FLIGHT
    assert len(slow.inbox) == hub.IN_FLIGHT
    slow.take()
    np.testing.assert_array_equal(slow.positions, page.positions)


def test_at_rest_its_thread_ends_and_a_command_starts_another(monkeypatch):
    monkeypatch.setattr(worker, "LINGER_SECONDS", 0.01)
    others = set(threading.enumerate())
    page = Client(opened(flowers(30))).rest().until(lambda _: set(threading.enumerate()) <= others)
    assert page.do("set", shape_strength=0).state["context"]["shape_strength"] == 0


def test_of_a_drag_that_has_to_wait_only_the_end_is_done(page, session):
    with session.held():
        for blend in np.linspace(0, 0.8, 3 * worker.MAX_WAITING):
            page.send("set", class_blend=blend, gesture="drag")
    assert page.do("pause").state["context"]["class_blend"] == 0.8
    assert sum(action.name == "set" for action in session.steering.live.history) <= 2
    assert "fault" not in page.state


def test_of_a_brush_stroke_that_has_to_wait_only_the_end_is_done(digits):
    page = Client(session := Session(source_of(digits[0][:40]), QUICK))
    with session.held():
        for count in range(1, 30):
            page.send("weigh", features=bits(np.arange(64) < count), weight=0, gesture="stroke")
    assert page.do("pause").state["context"]["weights"].sum() == 64 - 29
    assert sum(action.name == "set" for action in session.steering.live.history) <= 2


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("not JSON", "Invalid JSON"),
        (b"{}", "must be JSON text"),
        (" " * (commands.MAX_BYTES + 1), "at most"),
        ({"do": "eval"}, "eval"),
        ({"do": "set", "class_blend": "0.5"}, "class_blend"),
        ({"do": "set", "class_blend": float("nan")}, "class_blend"),
        ({"do": "set", "state": [0]}, "state"),
        ({"do": "set", "shape": "blob"}, "Unknown shape 'blob'"),
        ({"do": "set", "shape_params": {"omega": -1}}, "omega"),
        ({"do": "weigh", "features": bits([1, 1, 1]), "weight": 0}, "all zero"),
        ({"do": "select", "items": "AA=="}, "one bit for each of 150"),
        ({"do": "row", "item": 150}, "no item"),
        ({"do": "colour", "by": "feature", "index": 3}, "no feature"),
        ({"do": "pin", "cluster": 3, "at": [0, 0]}, "no cluster"),
        ({"do": "pin", "at": [0, 0]}, "no row to pin"),
        ({"do": "seek", "time": 1}, "no time"),
        ({"do": "colour", "by": "gene"}, "no gene"),
        ({"do": "rename", "cluster": 0, "name": "rose"}, "already called 'rose'"),
        ({"do": "split", "name": "mine"}, "is selected"),
        ({"do": "label", "column": "name"}, "can't be the labels"),
        ({"do": "arrange", "up": {"by": "column"}}, "150 different texts"),
        ({"do": "arrange", "up": {"by": "label"}, "outward": {"by": "label"}}, "in one way"),
        ({"do": "export", "kind": "selection"}, "is selected"),
        ({"do": "thumbnails", "items": [0]}, "aren't images"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_message_is_explained_and_changes_nothing(page, session, message, cause):
    before = page.positions
    session.receive(page.viewer, json.dumps(message) if isinstance(message, dict) else message)
    assert cause in page.until(lambda state: "fault" in state).state["fault"]["message"]
    assert page.do("resume").state["context"]["weights"].tolist() == [1, 1, 1]
    assert session.steering.live.history == ()
    np.testing.assert_array_equal(page.positions, before)


def test_a_selection_is_told_apart_by_the_feature_that_does_it(page):
    table = flowers()
    chosen = table["kind"] == MARKUP
    first = page.answer("selection", "select", items=bits(chosen))["traits"][0]
    assert FEATURES[first["feature"]] == "petal"
    assert first["inside"] == pytest.approx(table["petal"][chosen].mean())
    assert [sum(side) for side in first["counts"]] == [50, 100]


def test_a_row_and_a_place_have_cards(page):
    row = flowers().iloc[7]
    card = page.answer("row", "row", item=7)["card"]
    assert (card["title"], card["facts"][0]) == ("plant 7", ["kind", row["kind"]])
    assert [value for _, value, _ in card["features"]] == row[FEATURES].tolist()
    guess = page.answer("inverse", "invert", at=page.positions[7].tolist())["card"]
    assert [value for _, value, _ in guess["features"]] == pytest.approx(row[FEATURES], abs=0.01)


def test_pins_hold_a_cluster_or_the_selection(page):
    page.do("pin", cluster=0, at=[2, 1]).rest()
    members = page.state["clusters"]["values"] == 0
    assert page.positions[members].mean(0) == pytest.approx([2, 1], abs=0.05)
    page.do("select", items=bits(np.arange(150) == np.argmin(members))).do("pin", at=[-2, 0])
    assert page.positions[np.argmin(members)] == pytest.approx([-2, 0])
    assert page.do("unpin", pin=0).state["context"]["pins"] == [{"at": [-2, 0], "cluster": None}]


def test_arrows_are_the_projections_own_and_go_on_its_plain_layout(page, session):
    live, before = session.steering.live.branch(), page.positions
    page.send("analyse", kind="sensitivity", feature=1)
    page.until(lambda state: "fields" in state["analysis"]).rest()
    arrows, shown = live.sensitivity("leaf"), page.positions
    # Nothing holds an equilibrium's angle, so two ways of settling can differ by a slight turn.
    turn, _ = orthogonal_procrustes(live.state - live.state.mean(0), shown - shown.mean(0))
    np.testing.assert_allclose(turn, np.eye(2), atol=0.05)
    np.testing.assert_allclose(shown, live.state @ turn, atol=0.01)
    np.testing.assert_allclose(
        page.state["analysis"]["fields"][0], (arrows @ turn).ravel(), atol=1e-4
    )
    page.send("analyse", kind="modes")
    modes = page.until(lambda state: "eigenvalues" in state["analysis"]).state["analysis"]
    np.testing.assert_allclose(modes["eigenvalues"], live.modes(6).eigenvalues, atol=1e-5)
    np.testing.assert_array_equal(page.do("analyse", kind="none").positions, before)
    assert (
        page.do("analyse", kind="modes").do("set", n_neighbors=8).state["analysis"]["kind"]
        == "none"
    )


def test_an_analysis_that_fails_gives_the_shapes_back(page, monkeypatch):
    before = page.positions
    monkeypatch.setattr("sharp.live.LinearModel.n_modes", 0)
    assert "no modes" in page.answer("fault", "analyse", kind="modes")["message"]
    assert not page.until(lambda state: state["frame"]["outlines"]).rest().state["status"]["paused"]
    np.testing.assert_array_equal(page.positions, before)


def test_sizes_past_the_limits_are_refused(page, monkeypatch):
    monkeypatch.setattr(analysis, "MAX_ROWS", 100)
    assert "up to 100 rows" in page.answer("fault", "analyse", kind="modes")["message"]
    with pytest.raises(ValueError, match="up to 250,000 rows at once"):
        source_of(np.zeros((source.MAX_ROWS_AT_ONCE + 1, 1)))


def test_exports_hold_the_present_view(page, tmp_path):
    table = flowers()
    page.do("weigh", features=bits([0, 1, 0]), weight=0.25)
    page.do("set", shape="polygon", shape_params={"sides": 6}, n_neighbors=7).rest()

    written = pd.read_csv(page.export("coordinates", tmp_path))
    np.testing.assert_allclose(written[["x", "y"]], page.positions, atol=1e-6)
    assert list(written)[:5] == ["x", "y", "cluster", "confidence", "novelty"]
    assert written["name"].tolist() == table["name"].tolist()
    assert set(written["kind"]) == {"rose", "'=1+1", MARKUP}

    page.do("select", items=bits(np.isin(range(150), [3, 99])))
    assert pd.read_csv(page.export("selection", tmp_path))["row"].tolist() == [3, 99]

    model = sharp.load(page.export("model", tmp_path))
    assert np.linalg.norm(model.transform(table[FEATURES]) - page.positions, axis=1).mean() < 0.15
    again = ShaRP.from_config(page.export("config", tmp_path))
    assert (again.shape, again.shape_params, again.n_neighbors) == ("polygon", {"sides": 6}, 7)
    assert (again.feature_weights, again.random_state) == ({"leaf": 0.25}, 0)


def test_a_config_holds_a_shape_for_each_class(tmp_path):
    table, shapes = flowers(45), {"rose": "triangle", MARKUP: find("square").shape(omega=4)}
    session = Session(source_of(table[FEATURES], table["kind"]), QUICK | {"shape": shapes})
    assert ShaRP.from_config(Client(session).export("config", tmp_path)).shape == shapes


def test_every_flat_shape_is_offered_with_its_options(registered):
    registered(Ring)
    offered = {shape["name"]: shape for shape in catalogue()}
    assert Ring.name in offered
    assert "cube" not in offered
    sides = next(each for each in offered["polygon"]["options"] if each["name"] == "sides")
    assert (sides["type"], sides["minimum"]) == ("integer", 3)
    assert len(offered["triangle"]["icon"]) == 3


def test_a_quick_scrub_leaves_no_trail_where_nothing_rested(years):
    years.do("select", items=bits(np.arange(60) == 5)).do("pause")
    for time_ in (1, 2, 3):
        years.do("seek", time=time_)
    assert years.do("resume").rest().state["trails"]["items"].tolist() == [5]


def test_play_goes_through_time_and_leaves_trails(years):
    assert years.state["about"]["times"] == ["2000", "2001", "2002", "2003"]
    names = seasons()["name"].unique().tolist()
    leaver, comer, stayer = (names.index(f"plant {number}") for number in (0, 1, 2))
    start = years.positions
    assert np.flatnonzero(np.isnan(start[:, 0])).tolist() == [comer]

    years.do("select", items=bits(np.arange(60) == stayer)).do("play")
    years.until(lambda state: not state["status"]["playing"]).rest()
    assert years.state["context"]["time"] == 3
    assert np.flatnonzero(np.isnan(years.positions[:, 0])).tolist() == [leaver]
    assert years.state["trails"]["items"].tolist() == [stayer] * 3
    np.testing.assert_array_equal(years.state["trails"]["places"][:2], start[stayer])
    assert ["year", "2003"] in years.answer("row", "row", item=stayer)["card"]["facts"]

    assert not len(years.do("set", n_neighbors=5).state["trails"]["items"])
    assert years.do("undo").do("undo").state["context"]["time"] == 0
    assert np.flatnonzero(np.isnan(years.positions[:, 0])).tolist() == [comer]


def test_undo_takes_back_a_whole_drag_though_the_history_has_started_afresh(years, monkeypatch):
    monkeypatch.setattr("sharp.live.history.KEPT_CELLS", 0)
    for time_ in (1, 2, 3):
        years.do("seek", time=time_, gesture="one drag")
    assert years.do("undo").state["context"]["time"] == 0
    assert "fault" not in years.state


@pytest.mark.parametrize(
    "times",
    [
        [9, 10, 11.5],
        ["9", "10", "100"],
        ["week 9", "week 10", "week 11"],
        ["2020-01-02", "2020-02-01", "2021-01-01"],
        ["02/01/2020", "13/01/2020", "01/02/2020"],
        ["Dec 2019", "Jan 2020", "Feb 2020"],
        pd.date_range("2020", periods=3),
        pd.Categorical(["low", "mid", "high"], ["low", "mid", "high"], ordered=True),
    ],
    ids=str,
)
def test_times_are_put_in_order(times):
    order = [2, 0, 1, 1, 0, 2]
    timeline = Timeline.of(pd.Series(list("aaabbb")), pd.Series(times).iloc[order])
    assert timeline.times.tolist() == order


@pytest.mark.parametrize(
    ("ids", "times", "cause"),
    [
        ("aabb", [1, 1, 1, 2], "'a' more than once at '1'"),
        ("aabb", [1, 2, None, 2], "missing in row 2"),
        ("aabb", [1, 2, 3, 4], "No two rows share"),
        ("aabb", ["dry", "wet", "wet", "dry"], "order of 'when' isn't clear"),
        ("aabb", ["01/02/2020", "02/01/2020"] * 2, "day or the month first"),
    ],
)
def test_unclear_times_are_refused(ids, times, cause):
    with pytest.raises(ValueError, match=cause):
        Timeline.of(pd.Series(list(ids), name="who"), pd.Series(times, name="when"))


def test_images_are_recognised_and_embeddings_are_not(digits):
    X, rng = digits[0], np.random.default_rng(0)
    assert source_of(X).image_shape == (8, 8)
    assert source_of(X.reshape(-1, 4, 16)).image_shape == (4, 16)
    assert source_of(X @ rng.normal(size=(64, 64))).image_shape is None
    assert source_of(rng.normal(size=(200, 64)).cumsum(1)).image_shape is None
    with pytest.raises(ValueError, match="aren't an image"):
        source_of(X, image_shape=(7, 9))


def test_sparse_rows_without_labels(digits, tmp_path):
    page = Client(Session(source_of(sparse.csr_array(digits[0][:120])), QUICK))
    assert page.state["colour"]["by"] == "cluster"
    assert page.answer("selection", "select", items=bits(digits[1][:120] == 0))["traits"]
    pixels = page.answer("thumbnails", "thumbnails", items=[5])["pixels"]
    np.testing.assert_allclose(pixels, digits[0][5] * 255 / 16, atol=1)
    assert page.export("png", tmp_path).read_bytes().startswith(b"\x89PNG")


def test_labels_without_rows_do_not_open_the_demo():
    with pytest.raises(ValueError, match="X, which is missing"):
        sharp.explore(y=[0, 1])
