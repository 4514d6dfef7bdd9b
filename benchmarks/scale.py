"""Time a fitted model's calls, and fits of 100,000 and a million rows.

python -m benchmarks.scale FILE.npz
"""

import argparse
import time
import timeit
from pathlib import Path
from threading import Event, Thread

import numpy as np
import psutil

from benchmarks import data
from sharp import ShaRP

FITTED_ROWS = 5000


def fitted_calls(path):
    X, y = data.read(path)
    model = ShaRP(random_state=0, verbose=False).fit(X[:FITTED_ROWS], y[:FITTED_ROWS])

    def least(call, repeats):
        return min(timeit.repeat(call, number=1, repeat=repeats))

    print(f"transform: {len(X) / least(lambda: model.transform(X), 2):,.0f} rows a second")
    print(f"one row: {1000 * least(lambda: model.transform(X[:1]), 50):.2f} ms")
    print(f"reshape: {least(lambda: model.reshape('square'), 3):.2f} s")


def large_fit(n_rows):
    random = np.random.default_rng(0)
    X = random.standard_normal((n_rows, 64), dtype=np.float32)
    for group, centre in enumerate(random.normal(0, 2, (10, 64))):
        X[group::10] += centre
    memory, done = psutil.Process().memory_info, Event()
    sizes = [memory().rss]

    def watch():
        while not done.wait(0.05):
            sizes.append(memory().rss)

    Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    ShaRP(random_state=0, verbose=False).fit_transform(X)
    done.set()
    extra = (max(sizes) - sizes[0]) / 2**30
    print(f"{n_rows:,} × 64: {time.perf_counter() - start:.1f} s, and {extra:.2f} GiB more memory")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    fitted_calls(parser.parse_args().file)
    for count in (100_000, 1_000_000):
        large_fit(count)
