"""Time `reshape`, and fits of 100,000 and a million rows, with the memory that they add.

python -m benchmarks.scale [DEVICE]
"""

import sys
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from threading import Event, Thread

import numpy as np
import psutil

from benchmarks import data
from sharp import ShaRP


def reshaping():
    model = ShaRP(random_state=0, verbose=False).fit(*data.classes(5000, 784))
    seconds = min(timeit.repeat(lambda: model.reshape("square"), number=1, repeat=3))
    print(f"reshape: {seconds:.2f} s")


def large_fit(n_rows, clusterer, device):
    random = np.random.default_rng(0)
    X = random.standard_normal((n_rows, 64), dtype=np.float32)
    for group, centre in enumerate(random.normal(0, 2, (10, 64))):
        X[group::10] += centre
    model = ShaRP(clusterer=clusterer, device=device, random_state=0, verbose=False)
    model.fit(X[:1000])  # a warm-up
    memory, done = psutil.Process().memory_info, Event()
    sizes = [memory().rss]

    def watch():
        while not done.wait(0.02):
            sizes.append(memory().rss)

    Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    model.fit_transform(X)
    done.set()
    extra = (max(sizes) - sizes[0]) / 2**30
    seconds = time.perf_counter() - start
    print(f"{n_rows:,} × 64, {clusterer}: {seconds:.1f} s, and {extra:.2f} GiB more memory")


if __name__ == "__main__":
    device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
    reshaping()
    # A process for each, so that no fit reuses the memory that an earlier one freed.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for clusterer in ("auto", "agglomerative"):
            for count in (100_000, 1_000_000):
                pool.submit(large_fit, count, clusterer, device).result()
