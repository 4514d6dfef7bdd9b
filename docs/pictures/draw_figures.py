"""Draws figures.png, from the handwritten digits that ship with scikit-learn."""

from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.naive_bayes import MultinomialNB

import sharp

X, y = load_digits(return_X_y=True)
model = sharp.ShaRP("square", random_state=0, verbose=False).fit(X, y)
page = Figure(figsize=(15, 5.6), layout="constrained")
left, middle, right = page.subplots(1, 3)
sharp.plot_reconstructions(model, ax=right)
sharp.plot_decisions(model, MultinomialNB().fit(X, y), X, y, ax=middle)
sharp.plot(model, X, y, ax=left, legend=False)
path = Path(__file__).with_name("figures.png")
page.savefig(path, dpi=90)
Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)
