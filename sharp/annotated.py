"""Projecting an AnnData object in place, as scanpy's tools do."""

from dataclasses import replace
from typing import Any

import pandas as pd

from sharp.data.annotated import annotate, colours, graph_keys, in_memory, model_input, neighbours
from sharp.errors import unknown
from sharp.estimator import ShaRP
from sharp.files.recipe import Recipe
from sharp.files.table import distinct_names


def project_anndata(
    adata: Any,
    groupby: str | None = None,
    *,
    use_rep: str | None = None,
    neighbors_key: str | None = None,
    key_added: str = "sharp",
    init: ShaRP | None = None,
    **options: Any,
) -> ShaRP:
    """Write the plot to `obsm["X_sharp"]`, for `scanpy.pl.embedding`, and return the model.

    Each cell's cluster, confidence and novelty go to `obs`, under names that start with "sharp_".

    Parameters
    ----------
    groupby : str, optional
        The column of `obs` that holds the labels. Without it, clusters are found.
    use_rep : str, optional
        A key of `obsm`, or "X". By default, what the neighbour graph was built from, with its
        `n_pcs`, or else "X_pca" if there is one, or else "X".
    neighbors_key : str, optional
        The `key_added` of `scanpy.pp.neighbors`, whose graph is laid out. By default the usual
        graph is, as in `scanpy.tl.umap`, unless `use_rep` names other data than it came from.
    key_added : str
        Replaces "sharp" in the names of the results.
    init, **options
        For `ShaRP.fit` and `ShaRP`.
    """
    if not hasattr(adata, "obsm"):
        raise ValueError(f"adata must be an AnnData object, not {type(adata).__name__}.")
    if groupby is not None and groupby not in adata.obs:
        raise ValueError(unknown("groupby column", groupby, adata.obs.columns))
    if neighbors_key is not None and neighbors_key not in graph_keys(adata):
        raise ValueError(unknown("neighbors_key", neighbors_key, graph_keys(adata)))

    source, graph, metric, n_pcs = neighbours(adata, neighbors_key or "neighbors")
    X, recipe = _representation(adata, use_rep or source, None if use_rep else n_pcs)
    if init is not None and recipe.matrix == Recipe.of(init).matrix:
        X, recipe = model_input(init, adata), Recipe.of(init)
    model = ShaRP(random_state=0).set_params(**options)
    takes_graph = model.method == "transport" and model.class_blend in {"auto", 0}
    if not (neighbors_key or (takes_graph and use_rep in {None, source})):
        graph = None
    if graph is not None:
        model.set_params(metric=options.get("metric", metric))

    y = None if groupby is None else adata.obs[groupby]
    placed = model.fit(X, y, graph=graph, init=init).place(X)
    model.recipe_ = replace(recipe, label=groupby).plain()
    clusters = pd.Categorical(placed.labels, model.classes_)
    if y is not None and isinstance(y.dtype, pd.CategoricalDtype):
        clusters = clusters.set_categories(y.cat.categories)  # so that scanpy's colours match
    results = {"cluster": clusters, "confidence": placed.confidence, "novelty": placed.novelty}
    annotate(adata, placed.points, results, key_added)
    if groupby is not None and (own := colours(adata, groupby)):
        adata.uns[f"{key_added}_cluster_colors"] = list(own.values())
    return model


def _representation(adata: Any, key: str, n_pcs: int | None) -> tuple[Any, Recipe]:
    if key != "X" and key not in adata.obsm:
        raise ValueError(unknown("use_rep", key, ["X", *adata.obsm]))
    values = adata.X if key == "X" else adata.obsm[key]
    if values is None:
        raise ValueError("adata has no X. Give use_rep.")
    if key != "X":
        return in_memory(values)[:, :n_pcs], Recipe(matrix=f"obsm/{key}", n_pcs=n_pcs)
    return in_memory(values), Recipe(distinct_names(adata.var_names), "X")
