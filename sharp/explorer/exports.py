"""The present view as files: coordinates, a figure, a page, a model, or a config."""

import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import tomli_w
from matplotlib.figure import Figure

from sharp.estimator import ShaRP
from sharp.explorer.catalogue import plain_shape
from sharp.explorer.display import Display
from sharp.explorer.page import write_page
from sharp.explorer.steering import Steering, View
from sharp.files import writing
from sharp.methods.placement import Placement
from sharp.plotting import canvas, colours, figure

SUFFIXES = {
    "coordinates": ".sharp.csv",
    "selection": ".selection.csv",
    "png": ".sharp.png",
    "svg": ".sharp.svg",
    "pdf": ".sharp.pdf",
    "page": ".sharp.html",
    "model": ".sharp",
    "config": ".sharp.toml",
}
_LEFT_OUT = ("verbose", "device", "control", "weights", "pins")
"""Of the options and the context: what isn't the model's, or depends on the machine."""


class Exports:
    """Used by whichever thread has its turn with the projection."""

    def __init__(self, steering: Steering, display: Display) -> None:
        self._steering, self._display, self._source = steering, display, steering.source
        self._fitted: tuple[tuple[int, ...], ShaRP] | None = None

    def file(self, kind: str) -> tuple[str, bytes]:
        writers: dict[str, Callable[[Path], object]] = {
            "coordinates": lambda path: writing.write_table(path, self.table()),
            "selection": lambda path: writing.write_table(path, self.table(selected=True)),
            "model": lambda path: self.model().save(path),
            "config": lambda path: path.write_text(self.config(), "utf-8"),
        }
        with TemporaryDirectory() as folder:
            path = Path(folder, f"view{SUFFIXES[kind]}")
            writers.get(kind, self._write_figure)(path)
            return self._name(kind), path.read_bytes()

    def model(self) -> ShaRP:
        steering = self._steering
        moment = (steering.era, steering.time, steering.live.steps)
        if self._fitted is None or self._fitted[0] != moment:
            self._fitted = moment, steering.live.to_model()
            self._fitted[1].recipe_ = self._source.recipe
        return self._fitted[1]

    def table(self, *, selected: bool = False) -> pa.Table:
        """As `sharp project` writes it. A selection has its rows' numbers and features as well."""
        source, view = self._source, self._steering.view()
        kept = self._display.chosen(view) if selected else np.ones(len(view.rows), bool)
        if not kept.any():
            raise ValueError("No row on view is selected.")
        placed, rows = self._placed(view), view.rows[kept]
        x, y = placed.points[kept].astype(np.float32).T
        results = {"x": x, "y": y, "cluster": placed.labels[kept]}
        results |= {
            name: getattr(placed, name)[kept].round(4) for name in ("confidence", "novelty")
        }
        if selected:
            results["row"] = rows + source.first_row
        names = source.cells if selected else source.carried
        return writing.joined(results, {name: source.cells[name].take(rows) for name in names})

    def config(self) -> str:
        live, source = self._steering.live, self._source
        options = self._steering.options | live.context | _shape_options(live.context)
        options = {name: value for name, value in options.items() if name not in _LEFT_OUT}
        weights = zip(live.features, live.weights.tolist(), strict=True)
        options["feature_weights"] = {name: each for name, each in weights if each != 1} or None
        options = {name: _plain(value) for name, value in options.items() if value is not None}
        use = "ShaRP.from_config(path)"
        if source.flags:
            use = shlex.join([*source.flags, "--config", self._name("config")])
        comment = "".join(letter if letter.isprintable() else "?" for letter in use)
        try:
            return f"# {comment}\n{tomli_w.dumps(options)}"
        except TypeError as error:
            raise ValueError(f"A config file can't hold one of the options. {error}.") from None

    def _name(self, kind: str) -> str:
        return (self._source.title.split(".")[0] or "view") + SUFFIXES[kind]

    def _placed(self, view: View) -> Placement:
        """The model adds what the live projection doesn't know, but places are those on view."""
        placed = self.model().place(self._source.inputs(view.rows)[0])
        # A part is one of the model's own cluster, and means nothing in another.
        parts = np.where(placed.labels == view.labels, placed.parts, 0)
        return Placement(view.positions, view.labels, view.confidence, placed.novelty, parts)

    def _write_figure(self, path: Path) -> None:
        source, view, model = self._source, self._steering.view(), self.model()
        placed, y = self._placed(view), source.inputs(view.rows)[1]
        by, column = self._display.colour
        labels = None if y is None or source.label is None else pd.Series(y, name=source.label.name)
        color = by if by in ("label", "cluster") else column.series()
        colouring = colours.colouring(model, None, labels, placed, color)
        if path.suffix == ".html":
            shown: dict[str, Any] = {"labels": labels, "color": color, "colouring": colouring}
            edges = {view.classes[code]: edge for code, edge in view.outlines.items()}
            write_page(path, model, placed, title=source.title, edges=edges, **shown)
            return
        page = Figure()
        figure.draw(canvas.new_axes(2, len(model.shapes_), page), model, placed, colouring)
        canvas.save(page, path)


def _shape_options(context: dict[str, Any]) -> dict[str, Any]:
    shape, options = context["shape"], context["shape_params"]
    if not isinstance(shape, Mapping):
        name, own = plain_shape(shape, options)
        return {"shape": name, "shape_params": own or None}
    each = {str(label): plain_shape(one, None) for label, one in shape.items()}
    tables = {label: {"name": name, **own} if own else name for label, (name, own) in each.items()}
    return {"shape": tables, "shape_params": options}


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
