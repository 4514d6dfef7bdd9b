"""Draws gallery.png: scikit-learn's handwritten digits in every shape. It needs both plugins."""

from itertools import combinations, product

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from docs.pictures.saving import save_figure
from sharp import ShaRP

FRAME = "M0 0 H10 V10 H0 Z M3 3 H7 V7 H3 Z"
FLAT = [
    ("ellipse", {}),
    ("square", {}),
    ("triangle", {}),
    ("triangle", {"translate": False}),
    ("polygon", {}),
    ("laplace", {}),
    ("student-t", {}),
    ("gumbel", {}),
    ("hexagon", {}),
    ("star", {}),
    ("outline", {}),
    ("outline", {"path": FRAME}),
]
SOLID = ["ellipsoid", "cube", "tetrahedron", "sphere"]


def edges(name, outline):
    """Lines that help the eye to see a solid."""
    if name == "cube":
        corners = np.array(list(product(*zip(outline.min(0), outline.max(0), strict=True))))
        return [(a, b) for a, b in combinations(corners, 2) if (a != b).sum() == 1]
    return combinations(outline, 2) if name == "tetrahedron" else []


X, y = load_digits(n_class=5, return_X_y=True)
figure = Figure(figsize=(10, 10.4), layout="constrained")
dots = {"cmap": "tab10", "vmin": 0, "vmax": 9, "s": 4, "linewidths": 0}

flat = ShaRP(random_state=0).fit(X, y)
for index, (name, options) in enumerate(FLAT, start=1):
    shown = ["path=…" if key == "path" else f"{key}={value}" for key, value in options.items()]
    axes = figure.add_subplot(4, 4, index, title=", ".join([name, *shown]))
    axes.scatter(*flat.reshape(name, options).transform(X).T, c=y, **dots)
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()

for index, name in enumerate(SOLID, start=len(FLAT) + 1):
    model = ShaRP(name, n_components=3, random_state=0)
    axes = figure.add_subplot(4, 4, index, title=name, projection="3d", elev=25)
    axes.scatter(*model.fit_transform(X, y).T, c=y, **dots)
    for shape in model.shapes_.values():
        for edge in edges(name, shape.outline):
            axes.plot(*np.transpose(edge), color="0.6", linewidth=0.5)
    if name == "sphere":
        turn, tilt = np.meshgrid(np.linspace(0, 2 * np.pi, 49), np.linspace(0, np.pi, 25))
        globe = np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)
        axes.plot_wireframe(*globe, rstride=4, cstride=4, color="0.8", linewidth=0.4)
    axes.set_box_aspect(np.ptp(np.reshape(axes.get_w_lims(), (3, 2)), axis=1), zoom=1.45)
    axes.set_axis_off()

save_figure(figure, "gallery.png", dpi=110)
