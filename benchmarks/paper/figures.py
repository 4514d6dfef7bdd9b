"""Figures 1 to 3, of plots side by side, and Figure 4, of run time against rows."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks.paper.experiments import FIGURES, TIMED

ROW_SHARES = (0.1, 0.25, 0.5, 1.0)
NAMES = {
    "mnist": "MNIST",
    "fashion_mnist": "Fashion-MNIST",
    "har": "HAR",
    "reuters": "Reuters",
    "usps": "USPS",
    "ISOMAP": "Isomap",
    "TSNE": "t-SNE",
    "AE": "Autoencoder",
    "GT": "true labels",
    "KMeans": "k-means",
    "AG": "agglomerative",
    "triangle translate=False": "fan",
}


def plots(number, datasets):
    """A row for each variant, so that the figure is no wider than a page."""
    variants = FIGURES[number]
    figure = Figure((1.7 * len(datasets) + 1.7, 1.7 * len(variants) + 0.5), layout="constrained")
    grid = figure.subplots(len(variants), len(datasets), squeeze=False)
    for index, (variant, row) in enumerate(zip(variants, grid, strict=True)):
        for runs, axes in zip(datasets, row, strict=True):
            _scatter(axes, *runs.points(variant))
            if index == 0 or variant.method != variants[index - 1].method:
                axes.set_title(NAMES[runs.dataset], weight="bold")
        row[0].set_ylabel("\n".join(caption(variant)), rotation=0, ha="right", va="center", size=12)
    return figure


def _scatter(axes, points, labels):
    colours = colormaps["tab10"](np.unique(labels, return_inverse=True)[1] % 10)
    points = points - (points.min(0) + points.max(0)) / 2
    limits = np.array([-1.06, 1.06]) * points.max()
    axes.scatter(*points.T, c=colours, s=0.9, linewidths=0)
    axes.set(xticks=[], yticks=[], xlim=limits, ylim=limits, aspect="equal")
    axes.spines[:].set_color("0.85")


def run_times(datasets):
    figure = Figure((4.6 * len(datasets) + 2.2, 4.2), layout="constrained")
    panels = figure.subplots(1, len(datasets), sharey=True, squeeze=False)[0]
    for runs, axes in zip(datasets, panels, strict=True):
        for variant in TIMED:
            timings = [runs.seconds(variant, round(share * runs.rows)) for share in ROW_SHARES]
            style = {"linewidth": 2.5 if variant.method else 1, "label": caption(variant)[0]}
            axes.plot(*zip(*timings, strict=True), ".-", **style)
        axes.set(title=NAMES[runs.dataset], xlabel="rows", yscale="log")
    panels[0].set_ylabel("seconds for fit_transform")
    panels[0].yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def caption(variant):
    """The method, and its labels and shape if it has any, in plain words."""
    family, _, source = variant.technique.partition("-")
    parts = [f"ShaRP, {variant.method}" if variant.method else family, source, variant.shape]
    return [NAMES.get(part, part).replace("omega=", "ω = ") for part in parts if part]
