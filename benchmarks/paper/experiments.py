"""What is run for each table and figure."""

from typing import NamedTuple

import numpy as np
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.manifold import TSNE, Isomap

from benchmarks.paper.networks import NNP, SSNP
from sharp import ShaRP

METHODS = ("variational", "transport")
CLUSTERERS = {"GT": None, "KMeans": "kmeans", "AG": "agglomerative"}
SHAPES = {
    "ellipse": ("ellipse", {}),
    **{f"square omega={omega}": ("square", {"omega": omega}) for omega in (2, 5, 15, 50)},
    "triangle": ("triangle", {}),
    "triangle translate=False": ("triangle", {"translate": False}),
}


class Variant(NamedTuple):
    """`technique` and `shape` are spelt as in the published results. `method` is ShaRP's."""

    technique: str
    method: str = ""
    shape: str = ""

    def __str__(self):
        return " ".join(filter(None, self))


def ours(labels=("GT",), shapes=("ellipse",)):
    return [
        Variant(f"ShaRP-{source}", method, shape)
        for method in METHODS
        for shape in shapes
        for source in labels
    ]


PEERS = [Variant(name) for name in ("ISOMAP", "TSNE", "UMAP", "NNP", "AE")]
SSNPS = [Variant(f"SSNP-{source}") for source in CLUSTERERS]
FAN = ["triangle translate=False"]
TABLES = {
    1: PEERS + SSNPS + ours(CLUSTERERS),
    2: ours(shapes=["ellipse", "square omega=5", "square omega=15", "triangle", *FAN]),
}
FIGURES = {
    1: TABLES[1],
    2: ours(shapes=[name for name in SHAPES if "omega" in name]),
    3: ours(CLUSTERERS, ["triangle"]) + ours(shapes=FAN),
}
TIMED = [*PEERS, SSNPS[0], *ours()]


def project(variant, dataset, X, y, seed, effort):
    """The fitted model, and its plot of X."""
    family, _, source = variant.technique.partition("-")
    clusterer = CLUSTERERS.get(source)
    # The authors ask for twice as many clusters as classes, except on Reuters.
    count = len(np.unique(y)) * (1 if dataset == "reuters" else 2)
    y = y if source == "GT" else None
    if family == "ShaRP":
        shape, options = SHAPES[variant.shape]
        model = ShaRP(shape, shape_params=options, method=variant.method, effort=effort)
        model.set_params(random_state=seed, verbose=False)
        if clusterer:
            model.set_params(clusterer=clusterer, n_clusters=count)
    elif family == "UMAP":
        from umap import UMAP  # slow to import, and not needed to redraw finished runs

        model = UMAP()  # a seed would confine it to one thread
    elif family in {"ISOMAP", "TSNE"}:
        model = Isomap() if family == "ISOMAP" else TSNE(random_state=seed)
    else:
        model = (NNP if family == "NNP" else SSNP)(seed, effort)
        if clusterer == "kmeans":
            y = KMeans(count, random_state=seed).fit_predict(X)
        elif clusterer:
            y = AgglomerativeClustering(count).fit_predict(X)
    return model, model.fit_transform(X, y)
