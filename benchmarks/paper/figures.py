"""Figures 1 to 3, of plots side by side, and Figure 4, of run time against rows."""

from matplotlib.figure import Figure

from benchmarks.paper.experiments import FIGURES, TIMED

ROW_SHARES = (0.1, 0.25, 0.5, 1.0)


def plots(number, datasets):
    variants = FIGURES[number]
    figure = Figure((1.5 * len(variants), 1.5 * len(datasets) + 0.5), layout="constrained")
    grid = figure.subplots(len(datasets), len(variants), squeeze=False)
    for runs, row in zip(datasets, grid, strict=True):
        for variant, axes in zip(variants, row, strict=True):
            points, labels = runs.points(variant)
            axes.scatter(*points.T, c=labels, cmap="tab10", s=0.7, linewidths=0)
            axes.set(xticks=[], yticks=[], aspect="equal", adjustable="datalim", frame_on=False)
        row[0].set_ylabel(runs.dataset)
    for variant, axes in zip(variants, grid[0], strict=True):
        axes.set_title("\n".join(filter(None, variant)), fontsize=8)
    return figure


def run_times(datasets):
    figure = Figure((3.2 * len(datasets) + 2.6, 3.6), layout="constrained")
    panels = figure.subplots(1, len(datasets), sharey=True, squeeze=False)[0]
    for runs, axes in zip(datasets, panels, strict=True):
        for variant in TIMED:
            timings = [runs.seconds(variant, round(share * runs.rows)) for share in ROW_SHARES]
            style = {"linewidth": 2.5 if variant.method else 1, "label": str(variant)}
            axes.plot(*zip(*timings, strict=True), ".-", **style)
        axes.set(title=runs.dataset, xlabel="rows", yscale="log")
    panels[0].set_ylabel("seconds for fit_transform")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure
