"""`sharp demo`."""

import math
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from sharp.cli.outputs import PICTURE_KINDS, check_outputs, write_all, wrote
from sharp.cli.summary import fit_notes
from sharp.errors import ShapeError
from sharp.estimator import ShaRP
from sharp.files.writing import kind_of
from sharp.plotting import canvas
from sharp.plotting.colours import colouring
from sharp.plotting.drawing import Drawing
from sharp.plotting.figure import compose
from sharp.plotting.style import Style
from sharp.shapes.registry import find, shape_names

PANELS_PER_ROW = 4
DPI = 130


def demo(output: Path) -> None:
    kind_of(output, PICTURE_KINDS)
    check_outputs([output])
    X, y = load_digits(return_X_y=True)
    fitted = ShaRP(random_state=0).fit(X, y)
    models = {"no shape": fitted.reshape(shape_strength=0)}
    for name in shape_names():
        try:
            if 2 in find(name).shape.dimensions:
                models[name] = fitted.reshape(name)
        except ShapeError as error:
            print(f"Left out {name}: {error}")
    rows = math.ceil(len(models) / PANELS_PER_ROW)
    columns = math.ceil(len(models) / rows)
    page = Figure(figsize=(4.5 * columns, 4.4 * rows), layout="constrained")
    drawings, style = [], Style(legend=False, caption=False)
    for index, (name, model) in enumerate(models.items(), start=1):
        ax, placed = page.add_subplot(rows, columns, index), model.place(X)
        ax.set_title(name, pad=12)
        colours = colouring(model, X, y, placed, None)
        drawings.append(Drawing(ax, compose(model, X, y, placed, None, []), colours, style))
    notes = [note for drawing in drawings for note in drawing.notes]
    page.supxlabel(" ".join(dict.fromkeys(notes)), color="0.3", fontsize=11, wrap=True)
    canvas.settle(ax)
    for drawing in drawings:
        drawing.finish()
    writers = {output: partial(canvas.save, page, dpi=DPI)}
    write_all(writers)
    print(f"Projected {len(X):,} handwritten digits.", next(fit_notes(fitted, y)))
    print(wrote(writers))
