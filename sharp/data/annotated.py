"""Where an AnnData object keeps its data, and where results go in it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sharp.data.counts import are_whole, log_normalized, usual_total
from sharp.errors import listing

COMPONENTS = "X_pca"


class Neighbours(NamedTuple):
    """The graph, if there is one, was built from the first `n_pcs` columns of `source`."""

    source: str
    graph: Any
    metric: str
    n_pcs: int | None


def is_annotated(X: Any) -> bool:
    return hasattr(X, "obsm") and hasattr(X, "var_names")


def in_memory(values: Any) -> Any:
    """An array or a sparse matrix, for a matrix that may still be on disk or held by Dask."""
    values = values.to_memory() if hasattr(values, "to_memory") else values
    values = values.compute() if hasattr(values, "__dask_graph__") else values
    return values if hasattr(values, "nnz") else np.asarray(values)


def annotate(adata: Any, points: Any, results: Mapping[str, Any], key: str = "sharp") -> None:
    adata.obsm[f"X_{key}"] = points
    for name, values in results.items():
        # scanpy draws categories as groups, and wants them to be text.
        column = pd.Categorical(values).rename_categories(str) if name == "cluster" else values
        adata.obs[f"{key}_{name}"] = column
    adata.uns.pop(f"{key}_cluster_colors", None)  # they were those of an earlier run's clusters


def graph_keys(adata: Any) -> list[str]:
    return [key for key, entry in adata.uns.items() if _graph_key(key, entry) in adata.obsp]


def neighbours(adata: Any, key: str = "neighbors") -> Neighbours:
    """Without a graph, the source is `X_pca` if there is one, and otherwise `X`."""
    present = key in graph_keys(adata)
    built = adata.uns[key].get("params", {}) if present else {}
    n_pcs = None if built.get("n_pcs") is None else int(np.ravel(built["n_pcs"])[0])
    reduced = COMPONENTS in adata.obsm and n_pcs != 0  # to scanpy, no components means X
    source = str(built.get("use_rep") or (COMPONENTS if reduced else "X"))
    graph = adata.obsp[_graph_key(key, adata.uns[key])] if present else None
    metric = "cosine" if built.get("metric") == "cosine" else "euclidean"
    return Neighbours(source, graph, metric, None if source == "X" else n_pcs or None)


def model_input(model: Any, adata: Any) -> Any:
    """The part of `adata` that the model was fitted on, with its genes in the model's order."""
    recipe, width = getattr(model, "recipe_", None) or {}, model.n_features_in_
    names = recipe.get("names") or getattr(model, "_column_names", None)
    source = "X" if names or width == adata.n_vars else f"obsm/{neighbours(adata).source}"
    group, _, key = (recipe.get("matrix") or source).partition("/")
    values = getattr(adata, group).get(key) if group in ("obsm", "layers") else adata.X
    if values is None:
        raise ValueError(f"The model was fitted on {key or group!r}, which this AnnData lacks.")
    values = in_memory(values)
    if group == "obsm":
        return values[:, : recipe.get("n_pcs") if recipe else width]
    repeats = adata.var_names.has_duplicates and width == adata.n_vars  # then only order can tell
    if names and names != adata.var_names.tolist() and not repeats:
        places = {name: place for place, name in reversed(list(enumerate(adata.var_names)))}
        if absent := [name for name in names if name not in places]:
            raise ValueError(f"The AnnData lacks gene {listing(absent)}, which the model needs.")
        values = values[:, [places[name] for name in names]]
    return values if recipe.get("depth") is None else log_normalized(values, recipe["depth"])


def expression(adata: Any) -> tuple[Any, list[str]] | None:
    """The genes' values as scanpy shows them, from `raw` if there is one, and the genes' names.

    Counts are scaled to one total a cell, and logged.
    """
    holder = adata if adata.raw is None else adata.raw
    if holder.X is None:
        return None
    values = in_memory(holder.X)
    values = log_normalized(values, usual_total(values)) if are_whole(values) else values
    return values, [str(name) for name in holder.var_names]


def colours(adata: Any, column: str) -> dict[Any, str] | None:
    """The colour that scanpy has given each level of this column of `obs`."""
    stored, levels = adata.uns.get(f"{column}_colors"), getattr(adata.obs.get(column), "cat", None)
    if stored is None or levels is None or len(stored) < len(levels.categories):
        return None
    return dict(zip(levels.categories.tolist(), map(str, stored), strict=False))


def _graph_key(key: str, entry: Any) -> str | None:
    """Old files don't record where their one graph is."""
    if not isinstance(entry, Mapping):
        return None
    return entry.get("connectivities_key", "connectivities" if key == "neighbors" else None)
