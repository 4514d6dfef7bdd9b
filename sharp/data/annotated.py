"""Where an AnnData object keeps its data, and where results go in it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

COMPONENTS = "X_pca"


def in_memory(values: Any) -> Any:
    """An array or a sparse matrix, for a matrix that may still be on disk."""
    values = values.to_memory() if hasattr(values, "to_memory") else values
    return values if hasattr(values, "nnz") else np.asarray(values)


def annotate(adata: Any, points: Any, results: Mapping[str, Any], key: str = "sharp") -> None:
    adata.obsm[f"X_{key}"] = points
    for name, values in results.items():
        # scanpy draws categories as groups, and wants them to be text.
        column = pd.Categorical(values).rename_categories(str) if name == "cluster" else values
        adata.obs[f"{key}_{name}"] = column


def graph_keys(adata: Any) -> list[str]:
    return [key for key, entry in adata.uns.items() if _graph_key(key, entry) in adata.obsp]


def neighbours(adata: Any, key: str = "neighbors") -> tuple[str, Any, str]:
    """What the neighbour graph was built from, the graph if there is one, and its metric."""
    present = key in graph_keys(adata)
    built = adata.uns[key].get("params", {}) if present else {}
    source = built.get("use_rep") or (COMPONENTS if COMPONENTS in adata.obsm else "X")
    graph = adata.obsp[_graph_key(key, adata.uns[key])] if present else None
    return str(source), graph, "cosine" if built.get("metric") == "cosine" else "euclidean"


def _graph_key(key: str, entry: Any) -> str | None:
    """Old files don't record where their one graph is."""
    if not isinstance(entry, Mapping):
        return None
    return entry.get("connectivities_key", "connectivities" if key == "neighbors" else None)
