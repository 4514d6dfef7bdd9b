"""Draws figures.png, from the handwritten digits that ship with scikit-learn."""

from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.naive_bayes import MultinomialNB

import sharp
from docs.pictures.saving import save_figure

X, y = load_digits(return_X_y=True)
model = sharp.ShaRP("square", random_state=0, verbose=False).fit(X, y)
page = Figure(figsize=(15, 5.6), layout="constrained")
left, middle, right = page.subplots(1, 3)
sharp.plot_reconstructions(model, ax=right)
sharp.plot_decisions(model, MultinomialNB().fit(X, y), X, y, ax=middle)
sharp.plot(model, X, y, ax=left, legend=False)
save_figure(page, "figures.png", dpi=90)
