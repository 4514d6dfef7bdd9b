"""A file as the explorer's source, with any of its columns as the labels."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sharp.cli.project import require_classes
from sharp.data.cells import as_text, missing_words
from sharp.errors import listing
from sharp.explorer.timeline import Timeline
from sharp.files.dataset import Dataset, prepare
from sharp.files.readers import beside
from sharp.files.readers.annotated import genes
from sharp.files.table import Table

if TYPE_CHECKING:
    from sharp.explorer.features import Features
    from sharp.explorer.source import Source

TYPED_COLUMNS = 200
"""A table of up to this many columns is kept as it was typed, to show its rows."""


@dataclass(frozen=True, eq=False)
class ExploredFile:
    """`label`, `key` and `time` are the columns that the command names.

    `typed_label` is its --label, which may be a file. `columns` and `reading` are its other flags.
    """

    path: Path
    table: Table
    label: str | None
    key: str | None
    time: str | None
    typed_label: str | None
    image_shape: tuple[int, ...] | None
    columns: dict[str, Any]
    reading: dict[str, Any]

    def dataset(self, label: str | None) -> Dataset:
        """This needs no torch, so a fault in the file is reported at once."""
        columns = self._columns(label)
        columns["ignore"] += filter(None, (self.key, self.time))
        return prepare(self.table, label, **columns)

    def source(self, data: Dataset) -> "Source":
        table, timeline = self.table, self._timeline

        from sharp.explorer.source import Source

        require_classes(self.path, data)
        stored = data.recipe.item_shape or ()
        is_image = len(stored) == 2 or stored[2:] in {(1,), (3,)}
        return Source.of(
            self.path.name,
            data.X,
            None if data.y is None else pd.Series(data.labels, name=data.recipe.label),
            features=self._matrix_features(data),
            timeline=timeline,
            image_shape=self.image_shape or (stored if is_image else None),
            options=data.options,
            stem=beside(self.path, "").name,
            genes=self._genes,
            cells=table.columns if len(table.columns) <= TYPED_COLUMNS else data.carried,
            carried=list(data.carried),
            key=self.key or (next(iter(table.columns)) if self._is_annotated else None),
            decimal=table.decimal,
            missing=table.missing,
            colours=table.colours,
            notes=data.notes,
            recipe=data.recipe.read_from(self.path, self.reading).plain(),
            flags=self._command(data.recipe.label),
            reopen=lambda label: self.source(self.dataset(label)),
        )

    def _columns(self, label: str | None) -> dict[str, Any]:
        """Labels that were set aside must not come back as a feature."""
        aside = [self.label] if self.label not in (None, label) else []
        return self.columns | {"ignore": [*self.columns.get("ignore", ()), *aside]}

    def _command(self, label: str | None) -> list[str]:
        named = self.typed_label if label == self.label else label
        typed = [str(self.path), *_flags(label=named, **self._columns(label), **self.reading)]
        if self.time is None:
            return ["sharp", "project", *typed, *_flags(ignore=self.key)]
        return ["sharp", "explore", *typed, *_flags(id=self.key, time=self.time)]

    def _matrix_features(self, data: Dataset) -> "Features | None":
        """The model gets a matrix with its gaps filled in, and the page mustn't show those."""
        from sharp.explorer.features import Features

        if data.recipe.matrix is None:
            return None
        width, stored = data.X.shape[1], self.table.matrices[data.recipe.matrix].values
        values = data.X + 0 * stored if data.gaps.cells else data.X  # 0 × NaN is NaN
        return Features(data.recipe.feature_names(width), values, {})

    @property
    def _is_annotated(self) -> bool:
        return self.path.suffix.lower() == ".h5ad"

    @cached_property
    def _genes(self) -> "Features | None":
        from sharp.explorer.features import Features

        found = genes(self.path) if self._is_annotated else None
        return None if found is None else Features.of_genes(found.values, found.names or ())

    @cached_property
    def _timeline(self) -> Timeline | None:
        table, key, time = self.table, self.key, self.time
        if key is None or time is None:
            return None
        found = {name: as_text(table.columns[name]).to_pandas().str.strip() for name in (key, time)}
        # As an id, NA is Namibia.
        for name, blanks in ((key, {""}), (time, missing_words(table.missing))):
            if len(blank := np.flatnonzero(found[name].isna() | found[name].isin(blanks)) + 1):
                raise ValueError(
                    f"{table.path}: {name!r} is blank in row {listing(blank.tolist(), 5)}."
                )
        try:
            return Timeline.of(found[key].rename(key), found[time].rename(time), table.decimal)
        except ValueError as error:
            raise ValueError(f"{table.path}: {error}") from None


def _flags(**values: Any) -> list[str]:
    """As they would be typed."""
    listed = {name: each if isinstance(each, list) else [each] for name, each in values.items()}
    return [
        f"--{'no-' * (one is False)}{name.replace('_', '-')}"
        + f"={one}" * (not isinstance(one, bool))
        for name, each in listed.items()
        for one in each
        if one is not None
    ]
