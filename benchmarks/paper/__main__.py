"""Reproduce the ShaRP paper's tables and figures. If stopped, run it again to go on."""

import argparse
from pathlib import Path

from benchmarks.paper import figures, tables
from benchmarks.paper.runs import Runs
from benchmarks.paper.sources import SOURCES

PARTS = ("table1", "table2", "figure1", "figure2", "figure3", "figure4")


def main(argv=None):
    parser = argparse.ArgumentParser("python -m benchmarks.paper", description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"), help="a folder of .npz files")
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--published", type=Path, help="a CSV file of the paper's figures")
    parser.add_argument("--datasets", nargs="+", choices=SOURCES, default=list(SOURCES))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--effort", type=float, default=1.0, help="under 1 for a quick trial")
    given = parser.parse_args(argv)
    if given.published and not given.published.is_file():
        parser.error(f"there is no file {given.published}")

    datasets = [
        Runs(name, given.data, given.out, given.rows, given.effort) for name in given.datasets
    ]
    for part in given.parts:
        path, number = given.out / part, int(part[-1])
        if part.startswith("table"):
            rows = tables.table(number, datasets, given.seeds, given.published)
            rows.to_csv(path.with_suffix(".csv"), index=False)
            path.with_suffix(".md").write_text(tables.markdown(rows), "utf-8")
        else:
            figure = figures.run_times(datasets) if number == 4 else figures.plots(number, datasets)
            figure.savefig(path.with_suffix(".png"), dpi=110)
    print("The tables and figures are in", given.out)


if __name__ == "__main__":
    main()
