"""The widget: from Python, and in JupyterLab."""

import json
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import pytest
from explorer_client import FEATURES, QUICK, decode, flowers, seasons
from explorer_tabs import around
from playwright.sync_api import expect

import sharp
from benchmarks.explorer_browser import Tab


def test_a_view_is_sent_nothing_from_another_thread(monkeypatch):
    explorer, sent = sharp.explore(flowers(45)[FEATURES], **QUICK), []
    monkeypatch.setattr(explorer, "send", lambda _, it: sent.append((threading.get_ident(), it)))
    explorer._handle_custom_msg({"view": "a", "open": True}, [])
    explorer.set(n_neighbors=4)
    state = {}
    while state.get("status", {}).get("steps", 0) < 20:
        explorer._handle_custom_msg({"view": "a", "text": '{"do": "ask"}'}, [])
        state |= {message["topic"]: message for message in decode(b"".join(sent[-1][1]))}
    assert {thread for thread, _ in sent} == {threading.get_ident()}
    explorer.close()


def test_the_widget_is_steered_and_read_from_python():
    table = flowers(60).set_index("name")
    explorer = sharp.explore(table[FEATURES], table["kind"], **QUICK)
    seen, before = [], explorer.coordinates
    explorer.observe(lambda change: seen.append(change.new.tolist()), "selection")
    explorer.select(table["kind"] == "rose")
    explorer.select(["plant 9", "plant 2"])
    assert seen == [np.flatnonzero(table["kind"] == "rose").tolist(), [2, 9]]
    for rows, cause in ((["oak"], "No row has the id 'oak'"), ([60], "below 60"), ([True], "mask")):
        with pytest.raises(ValueError, match=cause):
            explorer.select(rows)
    assert before["cluster"].tolist() == table["kind"].tolist()
    assert explorer.time is None

    explorer.set(shape="triangle", weights={"stem": 0, "leaf": 2, "petal": 0})
    after, model = explorer.coordinates, explorer.to_model()
    assert explorer.context["weights"] == [0, 2, 0]
    assert (after["cluster"] == table["kind"].to_numpy()).mean() < 0.8
    assert (model.shape, model.holdout_accuracy_ < 0.8) == ("triangle", True)
    assert np.median(np.abs(model.transform(table[FEATURES]) - after[["x", "y"]])) < 0.1
    explorer.close()


def test_python_reads_and_sets_the_time_and_gets_the_selected_rows_of_that_time():
    table = seasons()
    when = pd.to_datetime(table["year"].astype(str))
    explorer = sharp.explore(table[FEATURES], ids=table["name"], times=when, **QUICK)
    explorer.select(["plant 0", "plant 7"])
    assert (explorer.time, len(explorer.times)) == ("2000-01-01", 4)
    assert table["year"][explorer.selection].tolist() == [2000, 2000]
    explorer.time = when.max()
    assert table.loc[explorer.selection, ["name", "year"]].to_numpy().tolist() == [
        ["plant 7", 2003]
    ]
    assert set(table["year"][explorer.coordinates.index]) == {2003}
    with pytest.raises(ValueError, match="Unknown time '1999'"):
        explorer.time = 1999
    explorer.close()


@contextmanager
def jupyterlab(folder):
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(folder / name.lower()) for name in homes}
    flags = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [sys.executable, "-m", "jupyterlab", *flags]
    pipes = {"stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=environment, **pipes) as process:
        try:
            pattern = r"http://127\.0\.0\.1:\d+/lab\?token=\w+"
            log = ""
            while not (found := re.search(pattern, log)):
                log += (line := process.stderr.readline())
                assert line, f"JupyterLab, which the dev extra installs, didn't start:\n{log}"
            yield found[0]
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):  # a kernel that is starting holds the pipe
                process.communicate(timeout=20)
            process.kill()


def test_the_widget_in_jupyterlab(browser, tmp_path):
    flowers().to_csv(tmp_path / "in.csv", index=False)
    sources = [
        "import ipywidgets, pandas, sharp\ntable = pandas.read_csv('in.csv')\n"
        f"explorer = sharp.explore(table[{FEATURES}], table.kind, height=420, **{QUICK})\n"
        "ipywidgets.HBox([explorer, ipywidgets.Label('beside')])",
        "print('got', len(explorer.selection), explorer.context['weights'])\n"
        "explorer.set(shape='triangle')",
    ]
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "cells": [blank | {"source": source} for source in sources],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    (tmp_path / "test.ipynb").write_text(json.dumps(notebook))
    with jupyterlab(tmp_path) as address:
        tab = Tab(browser, address.replace("/lab", "/lab/tree/test.ipynb"), 1400, 1000)
        with tab.page as page:
            page.get_by_text("| Idle").wait_for()
            editors = page.locator(".jp-Cell .cm-content")
            editors.first.press("Control+Enter")
            tab.still().lasso(*around(tab, 0))
            expect(page.locator(".summary")).to_contain_text("50 rows")
            expect(page.locator(".summary")).to_be_in_viewport(ratio=1)
            assert page.locator(".sharp-explorer").bounding_box()["width"] > 700
            # To JupyterLab, these letters would add a cell and change its type.
            page.get_by_label("Search features").press_sequentially("am")
            page.get_by_label("Search features").fill("leaf")
            page.get_by_label("Weight of leaf").press("Home")
            tab.until("state.context.weights[1] === 0")
            editors.nth(1).press("Control+Enter")
            expect(page.get_by_text("got 50 [1.0, 0.0, 1.0]")).to_be_visible()
            tab.until("state.context.shape === 'triangle'").still()
            assert page.locator(".jp-CodeCell").count() == 2

            page.get_by_role("button", name=re.compile("^Restart the kernel$")).click()
            page.get_by_role("button", name="Confirm Kernel Restart").click()
            expect(page.locator(".state")).to_have_text("Disconnected")
            expect(page.locator(".fault")).to_contain_text("run the cell again")
            assert page.locator(".panels").evaluate("panels => panels.inert")
            page.get_by_text("| Idle").wait_for()
