"""Time `evaluate` beside ZADU on the same measures, and give the peak memory.

python -m benchmarks.metrics FILE.npz [--rows 5000]
"""

import argparse
import resource
import time
from pathlib import Path

from sklearn.decomposition import PCA
from zadu import ZADU

from benchmarks import data
from sharp.metrics import evaluate

MEASURES = {"tnc": {"k": 7}, "nh": {"k": 7}, "srho": {}, "stress": {}, "sn_stress": {}, "dsc": {}}
ZADU_ROWS = 10_000
"""Past this, ZADU's distance matrices take several gigabytes."""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, default=5000)
    given = parser.parse_args()
    X, y = (each[: given.rows].copy() for each in data.read(given.file))
    Z = PCA(2).fit_transform(X)

    start = time.perf_counter()
    quality = evaluate(X, Z, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"evaluate: {time.perf_counter() - start:.1f} s; the process peaked at {peak:.1f} GiB")
    print(quality.note)
    if len(X) <= ZADU_ROWS:
        start = time.perf_counter()
        ZADU([{"id": name, "params": own} for name, own in MEASURES.items()], X).measure(Z, y)
        print(f"ZADU: {time.perf_counter() - start:.1f} s")
