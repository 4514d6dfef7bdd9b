"""Times reading, drawing and the whole command, each beside what a user would otherwise run.

python benchmarks/files.py [read] [draw] [command] [large]

`large` runs only when it is named. It needs Linux, and 3 GB of disk.
"""

import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from matplotlib.figure import Figure
from pyarrow import csv
from sklearn.datasets import make_blobs

import sharp
from sharp.files import writing
from sharp.files.dataset import prepare
from sharp.files.readers import read_table
from sharp.plotting import canvas

UMAP_SCRIPT = """
import sys, matplotlib.pyplot as plt, pandas as pd, umap
table = pd.read_csv(sys.argv[1])
X, y = table.drop(columns="kind"), table["kind"].factorize()[0]
Z = umap.UMAP().fit_transform((X - X.mean()) / X.std(), y)
pd.DataFrame(Z).to_csv("umap.csv")
plt.scatter(*Z.T, c=y, s=2)
plt.savefig("umap.png", dpi=300)
"""


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def in_turns(own, peer, runs=3):
    """The median seconds of each."""
    return np.median([(seconds(own), seconds(peer)) for _ in range(runs)], axis=0)


def saved(path, rows, columns, counts=False):
    X, y = make_blobs(rows, columns, centers=10, random_state=0)
    if counts:
        X = np.random.default_rng(0).poisson(np.abs(X) / 50)
    frame = pd.DataFrame(X.round(5)).add_prefix("f").assign(kind=np.array([*"abcdefghij"])[y])
    if path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    else:
        csv.write_csv(pa.Table.from_pandas(frame), path)
    return path


def read(folder):
    cases = [
        ("in.csv", 1_000_000, 10),
        ("in.csv", 30_000, 384),
        ("in.csv", 500, 20_000),
        ("counts.csv", 5000, 3000),
        ("in.xlsx", 20_000, 10),
    ]
    for name, rows, columns in cases:
        path = saved(folder / name, rows, columns, counts=name == "counts.csv")
        own, peer = in_turns(
            lambda path=path: prepare(read_table(path), "kind"),
            partial(pd.read_csv if path.suffix == ".csv" else pd.read_excel, path),
        )
        print(f"{name}, {rows:,} x {columns:,}: read and prepare {own:.2f} s, pandas {peer:.2f} s")


def draw(folder):
    X, y = make_blobs(1_000_000, 10, centers=10, random_state=0)
    model = sharp.ShaRP("square", random_state=0, verbose=False).fit(X[:5000], y[:5000])
    placed = model.place(X)
    model.place = lambda _: placed  # only the drawing is timed

    def own():
        page = Figure()
        sharp.plot(model, X, y, ax=canvas.new_axes(2, 10, page))
        canvas.save(page, folder / "own.png")

    def peer():
        page = Figure(figsize=(8, 6.5))
        page.add_subplot().scatter(*placed.points.T, c=y, s=0.5, linewidths=0)
        page.savefig(folder / "peer.png", dpi=canvas.DPI)

    print(f"1,000,000 rows to PNG: {seconds(own):.1f} s, a plain scatter {seconds(peer):.1f} s")


def command(folder):
    def job(*line):
        return partial(subprocess.run, line, cwd=folder, check=True, capture_output=True)

    program = Path(sys.executable).with_name("sharp")
    print(f"sharp --help: {min(seconds(job(program, '--help')) for _ in range(3)):.3f} s")
    for rows, columns in [(344, 4), (20_000, 50)]:
        path = saved(folder / "in.csv", rows, columns)
        own, peer = in_turns(
            job(program, "project", path, "--label", "kind"),
            job(sys.executable, "-c", UMAP_SCRIPT, path),
        )
        print(f"{rows:,} x {columns}: sharp project {own:.1f} s, a UMAP script {peer:.1f} s")


def large(folder, rows=10_000_000, columns=64, cap=2 * 10**9):
    """Ten classes and one of 200 rows, through the command, under a cap on its memory."""
    import resource

    random = np.random.default_rng(0)
    centres, y = random.normal(size=(11, columns)).astype("f4"), random.integers(0, 10, rows)
    y[random.choice(rows, 200, replace=False)] = 10
    parts = (
        centres[own] + random.standard_normal((len(own), columns), "f4")
        for own in np.array_split(y, 100)
    )
    writing.write_array(folder / "X.npy", parts, rows)
    np.save(folder / "y.npy", y)
    line = "project X.npy --label y.npy -o out.parquet --plot out.png"
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(
        [Path(sys.executable).with_name("sharp"), *line.split()],
        cwd=folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
    )
    while process.poll() is None:
        own = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = max(peak, int(own[1]) if own else 0)
        time.sleep(0.1)
    wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    right = pd.read_parquet(folder / "out.parquet", columns=["cluster"])["cluster"] == y
    print(f"{wall:.0f} s, {used.ru_utime + used.ru_stime:.0f} s of CPU, peak {peak / 1000:.0f} MB")
    print(f"In their own class: {right.mean():.2%}, of the rare class {right[y == 10].mean():.0%}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["read", "draw", "command"]:
        with TemporaryDirectory() as folder:
            {"read": read, "draw": draw, "command": command, "large": large}[name](Path(folder))
