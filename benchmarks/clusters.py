"""Score the clusters that are found without labels against the true classes, beside two peers.

    python -m benchmarks.clusters DATA ... [--rows 5000] [--seeds 3]

DATA is an .npz file with `X` and `y`. The score is the adjusted mutual information, and the number
of clusters follows in brackets. Leiden gets scanpy's defaults: 50 components and 15 neighbours.
"""

import argparse
import warnings
from pathlib import Path

import igraph
import leidenalg
import numpy as np
from evoc import EVoC
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.neighbors import NearestNeighbors
from umap.umap_ import fuzzy_simplicial_set

from benchmarks import data
from sharp import ShaRP


def leiden(X, seed):
    X = PCA(50, random_state=seed).fit_transform(X) if X.shape[1] > 50 else X
    lengths, near = NearestNeighbors(n_neighbors=15).fit(X).kneighbors(X)
    edges = fuzzy_simplicial_set(X, 15, seed, "euclidean", knn_indices=near, knn_dists=lengths)[0]
    edges = edges.tocoo()
    graph = igraph.Graph(len(X), list(zip(edges.row, edges.col, strict=True)), directed=True)
    modularity = leidenalg.RBConfigurationVertexPartition
    return leidenalg.find_partition(graph, modularity, weights=edges.data, seed=seed).membership


METHODS = {
    "ShaRP": lambda X, seed: ShaRP(random_state=seed, verbose=False).fit(X).labels_,
    "Leiden": leiden,
    "EVoC": lambda X, seed: EVoC(random_state=seed).fit_predict(X),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--unscaled", nargs="+", type=Path, default=[], help="such as embeddings")
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--seeds", type=int, default=3)
    arguments, means = parser.parse_args(), []
    warnings.simplefilter("ignore")
    print("| Data |", " | ".join(METHODS), "|")
    for path in [*arguments.data, *arguments.unscaled]:
        X, y = data.read(path, scaled=path not in arguments.unscaled)
        X, y = data.split(X, y, arguments.rows)[:2] if len(y) > arguments.rows else (X, y)
        found = [[find(X, seed) for seed in range(arguments.seeds)] for find in METHODS.values()]
        means.append([np.mean([adjusted_mutual_info_score(y, it) for it in own]) for own in found])
        counts = [np.median([len(set(it)) for it in own]) for own in found]
        cells = map("{:.3f} ({:.0f})".format, means[-1], counts, strict=True)
        print(f"| {path.stem} |", " | ".join(cells), "|", flush=True)
    print("| Mean |", " | ".join(map("{:.3f}".format, np.mean(means, axis=0))), "|")
