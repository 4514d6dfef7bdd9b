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
