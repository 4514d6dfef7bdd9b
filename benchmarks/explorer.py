"""Time the explorer from inside its page, in Chromium, with `sharp explore` as its own process.

    python -m benchmarks.explorer [FILE.npz] [--rows 5000] [--sliders 6] [--seconds 8]

A file holds `X` and `y`, and is reduced to 64 columns by PCA. Without one, there are ten Gaussian
classes in 64 columns. Each trial moves a slider and waits for rest. "Shows" runs from the input
event until the first frame of the changed projection has been drawn.
"""

import argparse
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from sklearn.datasets import make_blobs

from benchmarks.explorer_browser import APP, Tab, chromium
from benchmarks.live import COLUMNS, load

PAUSE_MS = 1000
SLIDERS = [
    ("Weight of X_0", 15),
    ("Weight of X_1", 0),
    ("Weight of X_2", 17),
    ("Class knowledge λ", 70),
    ("Neighbours", 9),
    ("Shape strength", 50),
]
TRIAL = f"""async ([input, value, seconds]) => {{
  const {{ store, plot }} = {APP};
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const {{ context }} = store.state;
  const arrivals = [];
  const once = (test) => new Promise((done) => store.on("frame, status", () => test() && done()));
  store.on("frame", (state) => state.context !== context && arrivals.push(performance.now()));
  const start = performance.now();
  input.value = value;
  input.dispatchEvent(new Event("input"));
  await once(() => arrivals.length).then(drawn);
  const [shows, draws] = [performance.now() - start, plot.frames];
  const late = () => performance.now() - arrivals[0] > 1000 * seconds;
  await once(() => store.state.status.settled || late());
  const span = (arrivals.at(-1) - arrivals[0]) / 1000;
  const gap = Math.max(0, ...arrivals.slice(1).map((time, index) => time - arrivals[index]));
  const [arrives, frames] = [arrivals[0] - start, arrivals.length - 1];
  return {{ arrives, shows, span, gap, frames, draws: plot.frames - draws }};
}}"""


@contextmanager
def explorer(X, y):
    with TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "rows.npz"), X=X, y=y)
        flags = ["--label", "y", "--shape", "square", "--no-browser"]
        command = [Path(sys.executable).with_name("sharp"), "explore", path, *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                found = filter(None, (re.search(r"http\S+", line) for line in process.stdout))
                yield next(found)[0], process.pid
            finally:
                process.terminate()


@contextmanager
def timed(title):
    start = time.perf_counter()
    yield
    print(f"{title:24} {time.perf_counter() - start:7.2f} s", flush=True)


def steer(tab, sliders, seconds):
    frames = span = 0
    for name, value in sliders:
        slider = tab.page.get_by_label(name, exact=True).element_handle()
        trial = tab.page.evaluate(TRIAL, [slider, value, seconds])
        pace = ""
        if trial["frames"]:
            frames, span = frames + trial["frames"], span + trial["span"]
            received, drawn = (trial[count] / trial["span"] for count in ("frames", "draws"))
            pace = (
                f"; for {trial['span']:.1f} s, {received:.0f} frames a second received and "
                f"{drawn:.0f} drawn, longest gap {trial['gap']:.0f} ms"
            )
        delays = f"arrives in {trial['arrives']:.0f} ms, shows in {trial['shows']:.0f} ms"
        print(f"{name:24} {delays}{pace}", flush=True)
        tab.page.wait_for_timeout(PAUSE_MS)
    print(f"{'all sliders':24} {frames / (span or 1):.1f} frames a second received")


def look(tab):
    tab.button("Pause").click()
    tab.still()
    middle = tab.spot("plot.scene.place(0)")
    with timed("a row's card"):
        tab.page.mouse.move(*middle)
        tab.until("state.row")
    with timed("lasso and its traits"):
        tab.lasso(*(middle + 60 * np.array(corner) for corner in [(-1, -1), (1, -1), (0, 1)]))
        tab.until("state.selection.traits")
    with timed("colour by a feature"):
        tab.page.get_by_label("Colour by", exact=True).select_option("feature 3")
        tab.until("state.colour.by === 'feature'")


def idle(tab, server, seconds=3):
    draws, spent = tab.still().read("plot.frames"), sum(server.cpu_times()[:2])
    tab.page.wait_for_timeout(1000 * seconds)
    share = (sum(server.cpu_times()[:2]) - spent) / seconds
    print(f"{'idle':24} {share:.1%} of a core, {tab.read('plot.frames') - draws} draws")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?")
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--sliders", type=int, default=len(SLIDERS), help="how many to move")
    parser.add_argument("--seconds", type=float, default=8, help="the longest wait for rest")
    arguments = parser.parse_args()
    if arguments.file is None:
        X, y = make_blobs(arguments.rows, COLUMNS, centers=10, cluster_std=8, random_state=0)
    else:
        X, y = load(arguments.file, arguments.rows)
    print(f"{X.shape[0]} × {X.shape[1]}")
    with chromium() as browser:
        start = time.perf_counter()
        with explorer(X, y) as (address, pid):
            tab = Tab(browser, address).until("plot.frames")
            print(f"{'from command to picture':24} {time.perf_counter() - start:7.2f} s")
            tab.page.wait_for_timeout(PAUSE_MS)
            steer(tab, SLIDERS[: arguments.sliders], arguments.seconds)
            look(tab)
            idle(tab, psutil.Process(pid))
