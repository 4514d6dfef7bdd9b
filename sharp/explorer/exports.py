"""The present view as files: coordinates, a figure, a page, a model, or a config."""

import shlex
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import tomli_w

from sharp.estimator import ShaRP
from sharp.explorer.catalogue import plain_shape
from sharp.explorer.commands import Export
from sharp.explorer.display import Display
from sharp.explorer.pictures import write_picture
from sharp.explorer.steering import Steering
from sharp.files import writing

SUFFIXES = {
    "coordinates": ".sharp.csv",
    "labels": ".labels.csv",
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
        self._steering, self._display = steering, display
        self._fitted: tuple[tuple[Any, ...], ShaRP] | None = None

    def file(self, asked: Export, analysis: dict[str, Any] | None) -> tuple[str, bytes]:
        """`analysis` is the one whose arrows are on view, if any."""
        writers: dict[str, Callable[[Path], object]] = {
            "coordinates": lambda path: writing.write_table(path, self.table()),
            "selection": lambda path: writing.write_table(path, self.table(selected=True)),
            "labels": lambda path: writing.write_table(path, self.labels()),
            "model": lambda path: self.model().save(path),
            "config": lambda path: path.write_text(self.config(), "utf-8"),
        }
        draw = partial(write_picture, shown=self._display.shown, look=asked, analysis=analysis)
        with TemporaryDirectory() as folder:
            path = Path(folder, f"view{SUFFIXES[asked.kind]}")
            writers.get(asked.kind, draw)(path)
            return self._name(asked.kind), path.read_bytes()

    def model(self) -> ShaRP:
        """With the user's names for its clusters."""
        live, setup = self._steering.live, self._steering.setup
        if self._fitted is None or self._fitted[0] != (setup, live.steps):
            self._fitted = (setup, live.steps), (model := live.to_model())
            model.recipe_ = setup.source.recipe
        model, classes = self._fitted[1], self._fitted[1].classes_.tolist()
        names = {label: name for label, name in setup.names.items() if label in classes}
        return model.rename(names) if names else model

    def table(self, *, selected: bool = False) -> pa.Table:
        """As `sharp project` writes it. A selection has its rows' numbers and features as well."""
        view, _, _, chosen, _ = self._display.shown
        source, kept = view.source, chosen | (not selected)
        if not kept.any():
            raise ValueError("No row on view is selected.")
        novelty = (
            view.marks.novelty
            if view.marks
            else self.model().place(source.inputs(view.rows)[0]).novelty
        )
        points, others = writing.results_of(
            view.positions[kept],
            view.labels(view.codes[kept]),
            view.confidence[kept],
            novelty[kept],
        )
        rows, results = view.rows[kept], dict(zip("xy", points.T, strict=True)) | others
        if selected:
            results["row"] = rows + source.first_row
        names = source.cells if selected else source.carried
        return writing.joined(results, {name: source.cells[name].take(rows) for name in names})

    def labels(self) -> pa.Table:
        """Each row's cluster and its label, as they are named on view."""
        view = self._display.view
        source, names = view.source, pd.Series(view.names)
        results = {"row": view.rows + source.first_row, "cluster": names[view.codes]}
        if source.label is not None:
            results["label"] = names.reindex(source.label.values[view.rows])
        keys = [name for name in source.cells if name in (source.key, source.timeline.title)]
        return writing.joined(results, {name: source.cells[name].take(view.rows) for name in keys})

    def config(self) -> str:
        live, setup = self._steering.live, self._steering.setup
        source = setup.source
        options = {**source.options, **setup.options, **live.context} | _shape_options(live.context)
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
        return self._steering.source.stem + SUFFIXES[kind]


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
