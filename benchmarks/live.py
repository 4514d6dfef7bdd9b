"""Time live steering: steps, a change of weights, rest, equilibrium and modes.

    python benchmarks/live.py [FILE.npz] [--rows 5000] [--unlabelled] [--parts pace change ...]

A file holds `X` and `y`, and is reduced to 64 columns by PCA. Without one, the digits that ship
with scikit-learn are used. A step includes reading `positions`.
"""

import argparse
import copy
import time
import warnings
from contextlib import contextmanager

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness

from sharp import ShaRP
from sharp.live import Gains, LiveProjection

COLUMNS = 64
SCORED_ROWS = 5000
VISIBLE = 0.002
"""A mean move of about a pixel, in a plot 1,000 pixels wide."""
OPTIONS = {"shape": "square", "random_state": 0, "verbose": False}


def load(path, rows):
    if path is None:
        return load_digits(return_X_y=True)
    with np.load(path) as file:
        X, y = file["X"][:rows].astype(np.float32), file["y"][:rows]
    return PCA(COLUMNS, random_state=0).fit_transform(X) if X.shape[1] > COLUMNS else X, y


@contextmanager
def timed(title):
    start = time.perf_counter()
    yield
    print(f"{title:44} {time.perf_counter() - start:7.3f} s", flush=True)


def changes(width):
    columns = np.arange(width)
    return {
        "first column × 4": np.where(columns == 0, 4.0, 1),
        "random weights": np.random.default_rng(0).exponential(size=width),
        "first half off": (columns >= width // 2).astype(float),
    }


def shown(live, name, weights):
    before = positions = live.positions
    with timed(f"{name}: shows"):
        live.set(weights=weights)
        while np.linalg.norm(positions - before, axis=1).mean() < VISIBLE and not live.at_rest:
            positions = live.step().positions
    return positions


def pace(live, X, y):
    shown(live, "a change of weights", changes(X.shape[1])["random weights"])
    start = time.perf_counter()
    for _ in range(240):
        _ = live.step().positions
    print(f"{'steps a second, regrouping included':44} {240 / (time.perf_counter() - start):7.0f}")


def change(live, X, y):
    for name, weights in changes(X.shape[1]).items():
        _ = live.reset().positions
        with timed(f"{name}: at rest"):
            positions = shown(live, name, weights)
            while not live.at_rest:
                positions = live.step().positions
        fresh = ShaRP(feature_weights=weights, **OPTIONS).fit_transform(X, y)
        seen = (X * np.sqrt(weights))[:SCORED_ROWS]
        ours, theirs = (
            trustworthiness(seen, Z[:SCORED_ROWS], n_neighbors=7) for Z in (positions, fresh)
        )
        print(f"  {live.steps} steps; trustworthiness {ours:.3f}, a fresh fit's {theirs:.3f}")


def analysis(live, X, y):
    with timed("settle"):
        print(" ", live.settle())
    with timed("six modes"):
        modes = live.modes(6)
    print(f"  eigenvalues {modes.eigenvalues.round(5)}, largest stable step {modes.max_step:.2f}")
    with timed("sensitivity"):
        predicted = live.sensitivity(0).ravel()
    before = live.state
    live.set(weights={0: 1.01}).settle()
    real = (live.state - before).ravel()
    cosine = predicted @ real / np.linalg.norm(predicted) / np.linalg.norm(real)
    print(f"  cosine with the real shift for 1% more weight: {cosine:.3f}")


def feedback(live, X, y):
    limit = live.modes(1).max_step
    live.set(weights={0: 1.01})
    trials = {
        "plain steps at 0.9 of the stable limit": Gains(0.9 * limit, 0),
        "the default gains": Gains(),
        "gains from the spectrum": copy.deepcopy(live).tune(),
    }
    for name, gains in trials.items():
        outcome = copy.deepcopy(live).set(gains=gains).settle(method="flow")
        print(f"{name:44} {outcome.steps:7} steps{'' if outcome else ', and not there yet'}")


PARTS = {part.__name__: part for part in (pace, change, analysis, feedback)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?")
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--unlabelled", action="store_true")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    X, y = load(arguments.file, arguments.rows)
    y = None if arguments.unlabelled else y
    print(f"{X.shape[0]} × {X.shape[1]}")
    with timed("opening"):
        live = LiveProjection(X, y, **OPTIONS)
        _ = live.positions
    for part in arguments.parts:
        _ = live.reset().positions
        PARTS[part](live, X, y)
