"""Writing the .h5ad files that tests read."""

import pandas as pd


def save_h5ad(cells, path, **options):
    """anndata before 0.13 can't write the type that pandas 3 gives to text."""
    cells = cells.to_memory(copy=True)
    with pd.option_context("future.infer_string", False):
        for table in (cells.obs, cells.var, *([cells.raw.var] if cells.raw else [])):
            table.index = table.index.astype(object)
            for name, column in table.items():
                if column.dtype == "category":
                    levels = column.cat.categories
                    table[name] = column.cat.rename_categories(pd.Index(levels.tolist()))
                elif column.dtype.name == "str":
                    table[name] = column.astype(object)
        cells.write_h5ad(path, **options)
