"""Draws reading.png: made-up data of two columns, beside its shaped plot."""

import numpy as np
from matplotlib.figure import Figure

import sharp
from docs.pictures.saving import save_figure
from sharp.plotting.colours import PALETTE

random = np.random.default_rng(0)
classes = {
    "A": random.normal((4.2, 1), 0.7, (250, 2)),
    "B": random.normal((5.8, 1), 0.7, (250, 2)),
    "C": random.uniform((0, 8), (5, 10), (250, 2)),
    "D": random.uniform((5, 8), (10, 10), (250, 2)),
    "E": random.normal((8.5, 5), 0.12, (500, 2)),
    "F": np.vstack([random.normal((1, 5), 0.35, (170, 2)), random.normal((4, 5), 0.25, (80, 2))]),
}
X = np.vstack(list(classes.values()))
y = np.repeat(list(classes), [len(rows) for rows in classes.values()])
model = sharp.ShaRP("square", random_state=0, verbose=False).fit(X, y)

figure = Figure(figsize=(10, 5.4), layout="constrained")
truth, shaped = figure.subplots(1, 2)
for (name, rows), colour in zip(classes.items(), PALETTE, strict=False):
    truth.scatter(*rows.T, color=colour, s=5, linewidths=0)
    truth.text(rows[:, 0].mean(), rows[:, 1].max() + 0.25, name, ha="center", size=12)
truth.set(title="The data", aspect=1, frame_on=False, xticks=[], yticks=[], ymargin=0.08)
truth.set_xlabel(
    "A and B overlap. C and D are one strip.\nE is tiny, but has the most rows. F has two parts."
)
sharp.plot(model, X, y, ax=shaped, legend=False).set_title("Its shaped plot")
save_figure(figure, "reading.png")
