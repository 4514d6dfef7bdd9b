"""What `project` and `transform` make of placed rows: a table, a figure and a description."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sharp.cli.naming import found_names
from sharp.cli.outputs import Writers
from sharp.cli.process import preload
from sharp.cli.request import Request
from sharp.cli.shown import Shown
from sharp.cli.streaming import Part, Stream
from sharp.files import writing
from sharp.files.dataset import Dataset
from sharp.files.recipe import Recipe
from sharp.novelty import NoveltyTally

if TYPE_CHECKING:
    from sharp.arranging import Arrangement, Order
    from sharp.estimator import ShaRP
    from sharp.methods.placement import Placement

NAMES_LISTED = 20


@dataclass
class Results:
    """With a `stream`, the table gets all its rows, and `data` is only a sample of them."""

    request: Request
    model: "ShaRP"
    data: Dataset
    placed: "Placement"
    shown: Shown
    stream: Stream | None

    def writers(self) -> Writers:
        # The table comes last, so that a fault in the figure doesn't waste a long run.
        request, found = self.request, {}
        if self.stream and self._order and not request.path:
            raise ValueError(
                f"{request.source} is too large to arrange all its rows. With --plot, a sample is."
            )
        if request.path:
            found[request.path] = self._write_figure
        if request.describe:
            found[request.describe] = self._write_description
        return {**found, request.output: self._write_table}

    def summary(self, notes: list[str]) -> list[str]:
        names = [
            f"  {it}: {name}" for it, name in self._names.items() if it != self.model.noise_label_
        ]
        if names:
            more = f" (the first {NAMES_LISTED})" * (len(names) > NAMES_LISTED)
            notes = [*notes, f"The figure's names for the clusters{more}:", *names[:NAMES_LISTED]]
        if self._order:
            where = "the figure only" if self.stream else "the table's x and y too"
            notes = [*notes, f"Arranged the rows inside their shapes, in {where}."]
        return summary(notes, self.placed, self.stream, self.shown.ids)

    @cached_property
    def _labels(self) -> pd.Series | None:
        data = self.data
        return None if data.y is None else pd.Series(data.labels, name=data.recipe.label)

    @cached_property
    def _names(self) -> dict[Any, str]:
        """For clusters that have only a number."""
        model, request = self.model, self.request
        found = model.holdout_accuracy_ is None and Recipe.of(model).label is None
        if found and model.classes_.dtype.kind == "i" and request.path and request.names:
            return found_names(model, self.placed.labels, self.shown)
        return {}

    @cached_property
    def _order(self) -> "Order":
        from sharp.arranging.request import order_of

        asked = {role: self._as_read(it) for role, it in self.shown.order.items()}
        asked["grid"] = asked["grid"] or bool(self.request.images)
        return order_of(self.model, self.data.X, self._labels, self.placed, **asked)

    @cached_property
    def _arrangement(self) -> "Arrangement":
        from sharp.arranging.request import arranged

        return arranged(self.model, self.data.X, self.placed, self._order)

    @property
    def _total(self) -> int:
        return self.stream.batches.n_rows if self.stream else len(self.placed.points)

    def _as_read(self, values: Any) -> Any:
        """A feature without the codes, such as −999, that the model takes for missing."""
        from sharp.describe.columns import as_read

        X = self.data.X
        if not isinstance(values, pd.Series) or values.name not in getattr(X, "columns", ()):
            return values
        return values.mask(as_read(self.model, X)[values.name].isna().to_numpy())

    def _write_table(self, path: Path) -> None:
        placed = self.placed
        if self._order and self.stream is None:
            placed = replace(placed, points=self._arrangement.points)
        parts = self.stream or [(placed, self.data.carried)]
        _write_results(self.request.source, parts, self._total, path)

    def _write_description(self, path: Path) -> None:
        from sharp.describe.profiles import profiles

        found = profiles(self.placed, self.shown.described()[0])
        found["level"] = found["level"].astype("string")
        writing.write_table(path, writing.joined(dict(found.items()), {}))

    def _write_figure(self, path: Path) -> None:
        preload("sharp.plotting")
        from sharp.plotting import canvas, figure, page
        from sharp.plotting.families import MANY_CLUSTERS
        from sharp.plotting.style import Style

        request, model, shown = self.request, self.model, self.shown
        rows = (model, self.data.X, self._labels, self.placed)
        colourings = []
        for color in map(self._as_read, shown.colors):
            is_label = color is None or (isinstance(color, str) and color == "label")
            own = self.data.recipe.label if is_label else getattr(color, "name", None)
            palette = request.palette or shown.palettes.get(own or "")
            colourings += figure.colourings_of(*rows, color, self._order, palette)
        described = request.arrows or self._order.archetypes
        scene = figure.compose(
            *rows,
            self._arrangement,
            colourings,
            images=request.images,
            arrows=request.arrows,
            names=self._names,
            counts=model.holdout_accuracy_ is None or len(model.shapes_) <= MANY_CLUSTERS,
            ids=shown.ids if request.is_page or self.placed.points.shape[1] < 3 else None,
            about=shown.described()[0] if described else None,
        )
        scene = replace(scene, total=self._total if self.stream else None)
        looks = ("outlines", "names", "marks", "legend", "caption", "title", "size")
        style = Style(**{name: getattr(request, name) for name in looks})
        if request.is_page:
            self._write_page(path, scene, colourings[0], style)
            return
        # Small charts and thumbnails need all the room that the page has.
        large = request.spread is None and bool(scene.guides or request.images)
        style = page.with_spread(style, scene, large or request.spread)
        drawn = page.figure_of(scene, colourings, style)
        canvas.save(drawn, path, trim=request.size is None)

    def _write_page(self, path: Path, scene: Any, colouring: Any, style: Any) -> None:
        from sharp.explorer.fitted_page import write_page
        from sharp.plotting import colours

        def coloured(labels: pd.Series | None) -> Any:
            palette = self.request.palette or self.shown.palettes.get(self.data.recipe.label or "")
            return colours.colouring(self.model, self.data.X, labels, self.placed, None, palette)

        by = {
            "by_cluster": coloured(None),
            "by_label": None if self._labels is None else coloured(self._labels),
        }
        write_page(
            path,
            scene,
            colouring,
            style,
            placed=self.placed,
            columns=self.shown.hover,
            rows=self.shown.rows,
            **by,
        )


def _write_results(source: Path, parts: Iterable[Part], total: int, path: Path) -> None:
    if path.suffix.lower() == ".npy":
        writing.write_array(path, (_results(placed)[0] for placed, _ in parts), total)
    elif path.suffix.lower() == ".h5ad":
        ((placed, _),) = parts
        writing.write_h5ad(path, source, *_results(placed))
    else:
        writing.write_tables(path, starmap(_result_table, parts))


def _results(placed: "Placement") -> tuple[NDArray[np.float32], dict[str, Any]]:
    return writing.results_of(placed.points, placed.labels, placed.confidence, placed.novelty)


def _result_table(placed: "Placement", carried: dict[str, Any]) -> Any:
    points, others = _results(placed)
    return writing.joined(dict(zip("xyz", points.T, strict=False)) | others, carried)


def summary(
    notes: list[str],
    placed: "Placement",
    stream: Stream | None,
    ids: list[str | None] | None = None,
) -> list[str]:
    if stream:
        return stream.notes(notes)
    return [*notes, *NoveltyTally().add(placed.novelty).notes(ids)]
