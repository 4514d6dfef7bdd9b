"""Time `fit_transform` beside the peers, warmed up and in one run, with quality beside it.

    python -m benchmarks.peers [DATA ...] [--rows 5000] [--repeats 3] [--skip openTSNE]

DATA is an .npz file, of which `--rows` rows are used, or a built-in table: digits, narrow, ratings,
wide, sparse or long. Without any, those six are used. The rate of `transform` is measured on the
rows left over. A ratio is to the fastest peer.
"""

import argparse
import statistics
import time
import timeit
import warnings

import numpy as np
from openTSNE import TSNE
from pacmap import PaCMAP
from scipy import sparse
from umap import UMAP

from benchmarks import data
from sharp import ShaRP
from sharp.metrics import neighborhood_hit, recall, trustworthiness

# UMAP has two modes: its long-standing default, and the one that is to replace it. No peer gets a
# seed, which would confine UMAP to one thread.
UMAP_MODES = {"UMAP": True, "UMAP, Adam": False}
METHODS = {
    "UMAP": lambda X, y: UMAP(compatibility_layout=True).fit_transform(X),
    "UMAP, Adam": lambda X, y: UMAP(compatibility_layout=False).fit_transform(X),
    "UMAP, labels": lambda X, y: UMAP(compatibility_layout=True).fit_transform(X, y),
    "openTSNE": lambda X, y: np.asarray(TSNE(n_jobs=-1).fit(X)),
    "PaCMAP": lambda X, y: PaCMAP().fit_transform(X),
    "ShaRP": lambda X, y: ShaRP(verbose=False).fit_transform(X),
    "ShaRP, labels": lambda X, y: ShaRP(verbose=False).fit_transform(X, y),
}
DENSE_ONLY = {"openTSNE", "PaCMAP"}
SCORED_ROWS = 5000
WARM_UP_ROWS = 4200  # past 4,096, where UMAP turns to another neighbour search


def load(name, rows):
    """Rows to fit, their labels, and any further rows."""
    if name in data.BUILT_IN:
        return *data.BUILT_IN[name](), []
    X, y = data.read(name)
    order = np.random.default_rng(0).permutation(len(y))
    return X[order[:rows]], y[order[:rows]], X[order[rows:]]


def compare_fits(X, y, repeats, skipped):
    methods = {method: project for method, project in METHODS.items() if method not in skipped}
    if sparse.issparse(X):
        methods = {method: methods[method] for method in methods if method not in DENSE_ONLY}
    seconds, plots = {method: [] for method in methods}, {}
    for project in methods.values():
        project(X[:WARM_UP_ROWS], y[:WARM_UP_ROWS])
    # Methods take turns, so that drift in the machine hits all alike.
    for _ in range(repeats):
        for method, project in methods.items():
            start = time.perf_counter()
            plots[method] = project(X, y)
            seconds[method].append(time.perf_counter() - start)
    medians = {method: statistics.median(times) for method, times in seconds.items()}
    fastest = min(taken for method, taken in medians.items() if not method.startswith("ShaRP"))
    print(f"{'':14} {'seconds':>8} {'ratio':>6}  trust recall    hit")
    for method, taken in medians.items():
        trust = trustworthiness(X[:SCORED_ROWS], plots[method][:SCORED_ROWS])
        kept, hit = recall(X, plots[method]), neighborhood_hit(plots[method], y)
        scores = f"{trust:6.3f} {kept:6.3f} {hit:6.3f}"
        print(f"{method:14} {taken:8.2f} {taken / fastest:6.2f} {scores}", flush=True)


def compare_transforms(X, y, new, repeats):
    def least(model, rows, times):
        return min(timeit.repeat(lambda: model.transform(rows), number=1, repeat=times))

    models = {
        **{mode: UMAP(compatibility_layout=old).fit(X) for mode, old in UMAP_MODES.items()},
        "ShaRP": ShaRP(verbose=False).fit(X),
        "ShaRP, labels": ShaRP(verbose=False).fit(X, y),
    }
    print(f"{'transform':22} {'rows/s':>8} {'÷ UMAP':>7} {'one row, ms':>12}")
    umap = 0
    for method, model in models.items():
        one = 1000 * least(model, new[:1], 100)  # which also warms it up
        rate = len(new) / least(model, new, repeats)
        umap = max(umap, rate) if method in UMAP_MODES else umap
        print(f"{method:22} {rate:8.0f} {rate / umap:7.1f} {one:12.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="*", default=[*data.BUILT_IN])
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=3)
    optional = [method for method in METHODS if method not in {"UMAP, Adam", "PaCMAP"}]
    parser.add_argument("--skip", nargs="+", choices=optional, default=[])
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="umap")
    for name in arguments.data:
        X, y, new = load(name, arguments.rows)
        print(f"\n{name}, {X.shape[0]} × {X.shape[1]}")
        compare_fits(X, y, arguments.repeats, arguments.skip)
        if len(new) >= X.shape[0]:
            compare_transforms(X, y, new, arguments.repeats)
