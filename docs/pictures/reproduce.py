"""Draws paper-1.png, paper-2.png, paper-3.png and paper-4.png. It takes an hour or more.

The data and the runs are kept in data/ and results/, as docs/reproduction.md describes.
"""

from benchmarks.paper.__main__ import main
from docs.pictures.saving import save

main(["--parts", "figure1", "figure2", "figure3"])
main(["--parts", "figure4", "--datasets", "mnist"])
for number in range(1, 5):
    save(f"results/figure{number}.png", f"paper-{number}.png")
