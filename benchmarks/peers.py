"""Time `fit_transform` beside UMAP and PaCMAP, warmed up and in one run, with quality beside it.

    python -m benchmarks.peers [FILE.npz ...] [--rows 5000] [--repeats 3]

Without a file, the digits that ship with scikit-learn are used.
"""

import argparse
import statistics
import time
import warnings
from pathlib import Path

import numpy as np
from pacmap import PaCMAP
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness
from sklearn.preprocessing import minmax_scale
from sklearn.utils import resample
from umap import UMAP

from benchmarks import data
from sharp import ShaRP

# UMAP gets no seed, because a seed would confine it to one thread.
METHODS = {
    "UMAP": lambda X, y: UMAP().fit_transform(X),
    "UMAP, labels": lambda X, y: UMAP().fit_transform(X, y),
    "PaCMAP": lambda X, y: PaCMAP().fit_transform(X),
    "ShaRP": lambda X, y: ShaRP(verbose=False).fit_transform(X),
    "ShaRP, labels": lambda X, y: ShaRP(verbose=False).fit_transform(X, y),
}
SCORED_ROWS = 5000


def load(path, rows):
    """A stratified sample, with each column scaled to [0, 1] as in the ShaRP paper."""
    if path is None:
        X, y = load_digits(return_X_y=True)
        X = minmax_scale(X.astype(np.float32))
    else:
        X, y = data.read(path)
    return resample(X, y, n_samples=min(rows, len(y)), replace=False, stratify=y, random_state=0)


def compare(name, X, y, repeats):
    seconds, quality = {method: [] for method in METHODS}, {}
    # The first round warms up. Methods take turns, so that drift in the machine hits all alike.
    for _ in range(1 + repeats):
        for method, project in METHODS.items():
            start = time.perf_counter()
            Z = project(X, y)
            seconds[method].append(time.perf_counter() - start)
            quality[method] = Z[:SCORED_ROWS]
    medians = {method: statistics.median(times[1:]) for method, times in seconds.items()}
    print(f"\n{name}, {X.shape[0]} × {X.shape[1]}")
    print(f"{'':14} {'seconds':>8} {'÷ UMAP':>7} {'÷ PaCMAP':>9} {'trustworthiness':>16}")
    for method, taken in medians.items():
        trust = trustworthiness(X[:SCORED_ROWS], quality[method], n_neighbors=7)
        to_umap, to_pacmap = taken / medians["UMAP"], taken / medians["PaCMAP"]
        print(f"{method:14} {taken:8.2f} {to_umap:7.2f} {to_pacmap:9.2f} {trust:16.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="umap")
    for path in arguments.files or [None]:
        compare(path.stem if path else "digits", *load(path, arguments.rows), arguments.repeats)
