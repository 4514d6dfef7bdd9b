"""Tables 1 and 2: the median over seeds, its spread, and the published figure."""

import numpy as np
import pandas as pd

from benchmarks.paper.experiments import TABLES

KEYS = ["dataset", "technique", "method", "shape"]


def table(number, datasets, seeds, published=None):
    """A row for each variant and measure. Only ShaRP is run with several seeds."""
    scores = pd.DataFrame(
        {"dataset": runs.dataset, **variant._asdict(), "measure": measure, "value": value}
        for seed in range(seeds)
        for runs in datasets
        for variant in TABLES[number]
        if variant.method or seed == 0
        for measure, value in runs.scores(variant, seed).items()
    )
    groups = scores.groupby([*KEYS, "measure"], sort=False)["value"]
    rows = groups.agg(["median", "min", "max"]).reset_index()
    if published is None:
        return rows.assign(published=np.nan)
    figures = pd.read_csv(published).query(f"table == {number}").drop(columns="table")
    keys = ["dataset", "technique", "shape"][: number + 1]  # Table 1 names no shape
    figures = figures.rename(columns={"method": "technique"}).set_index(keys)
    figures = figures.select_dtypes("number").rename_axis(columns="measure").stack()
    return rows.join(figures.rename("published"), on=[*keys, "measure"])


def markdown(rows):
    """Each cell is `median ±half the range (published)`."""
    spread = ((rows["max"] - rows["min"]) / 2).map(lambda half: f" ±{half:.3f}" * (half > 0))
    published = rows["published"].map(" ({:.3f})".format, na_action="ignore").fillna("")
    cells = rows.assign(cell=rows["median"].map("{:.3f}".format) + spread + published)
    wide = cells.pivot_table("cell", KEYS, "measure", "first", fill_value="", sort=False)
    lines = [[*KEYS, *wide.columns], ["---"] * (len(KEYS) + wide.shape[1])]
    lines += wide.reset_index().to_numpy().tolist()
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
