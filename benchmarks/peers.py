"""Time `fit_transform` beside the peers, warmed up and in one run, with quality beside it.

    python -m benchmarks.peers [FILE.npz ...] [--rows 5000] [--repeats 3] [--skip openTSNE]

Without a file, the digits that ship with scikit-learn are used.
"""

import argparse
import statistics
import time
import warnings
from pathlib import Path

import numpy as np
from openTSNE import TSNE
from pacmap import PaCMAP
from sklearn.datasets import load_digits
from sklearn.preprocessing import minmax_scale
from sklearn.utils import resample
from umap import UMAP

from benchmarks import data
from sharp import ShaRP
from sharp.metrics import neighborhood_hit, trustworthiness

# A seed confines UMAP to one thread.
METHODS = {
    "UMAP": lambda X, y: UMAP().fit_transform(X),
    "UMAP, labels": lambda X, y: UMAP().fit_transform(X, y),
    "UMAP, seeded": lambda X, y: UMAP(random_state=0).fit_transform(X),
    "openTSNE": lambda X, y: np.asarray(TSNE(n_jobs=-1).fit(X)),
    "PaCMAP": lambda X, y: PaCMAP().fit_transform(X),
    "ShaRP": lambda X, y: ShaRP(verbose=False).fit_transform(X),
    "ShaRP, labels": lambda X, y: ShaRP(verbose=False).fit_transform(X, y),
}
SCORED_ROWS = 5000
WARM_UP_ROWS = 4200  # past 4,096, where UMAP turns to another neighbour search


def load(path, rows):
    """A stratified sample, with each column scaled to [0, 1] as in the ShaRP paper."""
    if path is None:
        X, y = load_digits(return_X_y=True)
        X = minmax_scale(X.astype(np.float32))
    else:
        X, y = data.read(path)
    return resample(X, y, n_samples=min(rows, len(y)), replace=False, stratify=y, random_state=0)


def compare(name, X, y, repeats, skipped):
    methods = {method: project for method, project in METHODS.items() if method not in skipped}
    seconds, plots = {method: [] for method in methods}, {}
    for project in methods.values():
        project(X[:WARM_UP_ROWS], y[:WARM_UP_ROWS])
    # Methods take turns, so that drift in the machine hits all alike.
    for _ in range(repeats):
        for method, project in methods.items():
            start = time.perf_counter()
            Z = project(X, y)
            seconds[method].append(time.perf_counter() - start)
            plots[method] = Z
    medians = {method: statistics.median(times) for method, times in seconds.items()}
    print(f"\n{name}, {X.shape[0]} × {X.shape[1]}")
    print(f"{'':14} {'seconds':>8} {'÷ UMAP':>7} {'÷ PaCMAP':>9} {'trust':>6} {'hit':>6}")
    for method, taken in medians.items():
        trust = trustworthiness(X[:SCORED_ROWS], plots[method][:SCORED_ROWS])
        hit = neighborhood_hit(plots[method], y)
        to_umap, to_pacmap = taken / medians["UMAP"], taken / medians["PaCMAP"]
        print(f"{method:14} {taken:8.2f} {to_umap:7.2f} {to_pacmap:9.2f} {trust:6.3f} {hit:6.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=3)
    optional = [method for method in METHODS if method not in {"UMAP", "PaCMAP"}]
    parser.add_argument("--skip", nargs="+", choices=optional, default=[])
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="umap")
    for path in arguments.files or [None]:
        X, y = load(path, arguments.rows)
        compare(path.stem if path else "digits", X, y, arguments.repeats, arguments.skip)
