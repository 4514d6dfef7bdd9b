"""Follow data over time with `update`, beside a fresh UMAP for each frame and AlignedUMAP.

    python benchmarks/live_tracking.py FILE.csv [--label COLUMN] [--without-peers]

The file is in long form, with the columns `id` and `time`; its other numeric columns are features.
Movement is a row's mean move between frames, as a share of the plot's root mean square radius.
"""

import argparse
import time
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes
from sklearn.manifold import trustworthiness

from sharp.live import LiveProjection


def live(frames, labels=None):
    labels = labels or [None] * len(frames)
    projection = LiveProjection(frames[0], labels[0], ids=frames[0].index, random_state=0)
    return [projection.positions] + [
        projection.update(frame, y, ids=frame.index).run().positions
        for frame, y in zip(frames[1:], labels[1:], strict=True)
    ]


def fresh_umap(frames):
    from umap import UMAP

    plots = [unit(UMAP().fit_transform(frames[0].to_numpy()))]
    for before, frame in pairwise(frames):
        plot, (old, new) = unit(UMAP().fit_transform(frame.to_numpy())), shared(before, frame)
        plots.append(plot @ orthogonal_procrustes(plot[new], plots[-1][old])[0])
    return plots


def aligned_umap(frames):
    from umap import AlignedUMAP

    relations = [dict(zip(*shared(*pair), strict=True)) for pair in pairwise(frames)]
    return AlignedUMAP().fit_transform([each.to_numpy() for each in frames], relations=relations)


def shared(before, after):
    """The numbers, in each frame, of the rows that both have."""
    ids = before.index.intersection(after.index)
    return before.index.get_indexer(ids), after.index.get_indexer(ids)


def size(plot):
    return np.sqrt(plot.var(axis=0).sum())


def unit(plot):
    return (plot - plot.mean(axis=0)) / size(plot)


def report(name, method, frames):
    method(frames[:2])  # compiles and warms up
    start = time.perf_counter()
    plots = method(frames)
    seconds = time.perf_counter() - start
    moves = []
    for pair, (before, after) in zip(pairwise(frames), pairwise(plots), strict=True):
        old, new = shared(*pair)
        moves.append(np.linalg.norm(after[new] - before[old], axis=1).mean() / size(before))
    trust = [trustworthiness(*pair, n_neighbors=7) for pair in zip(frames, plots, strict=True)]
    print(f"{name:16} {seconds:8.2f} {np.mean(moves):9.3f} {np.mean(trust):16.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("--label")
    parser.add_argument("--without-peers", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = [each for _, each in pd.read_csv(arguments.file, index_col="id").groupby("time")]
    frames = [each.drop(columns="time").select_dtypes("number") for each in tables]
    methods = {"ShaRP": live}
    if arguments.label:
        labels = [each[arguments.label] for each in tables]
        frames = [each.drop(columns=arguments.label, errors="ignore") for each in frames]
        methods["ShaRP, labels"] = lambda frames: live(frames, labels[: len(frames)])
    if not arguments.without_peers:
        methods |= {"Fresh UMAP": fresh_umap, "AlignedUMAP": aligned_umap}
    print(f"{'':16} {'seconds':>8} {'movement':>9} {'trustworthiness':>16}")
    for name, method in methods.items():
        report(name, method, frames)
