"""How a table's columns became a model's input. The model keeps this, to treat new files alike."""

from dataclasses import dataclass, field, replace
from hashlib import sha256
from os import fsencode
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sharp.data.counts import log_normalized

if TYPE_CHECKING:
    from sharp.estimator import ShaRP


@dataclass(frozen=True)
class Recipe:
    """
    Attributes:
        names: The features' names, in the model's order, if they have any.
        matrix: The name of the matrix that held the features, or None if columns did.
        fill: For a matrix or counts, what stands in for a missing value of each feature.
        depth: For counts, the total that each row is scaled to before log(1 + x) is taken.
        item_shape: The shape of a row, if the rows were images.
        missing: The user's own words for a missing number.
        label: The column of labels, and `unlabeled` the label that means "unknown".
        reading: The flags that said how to read the file, and `source` its `fingerprint`.
        kinds: For each column that isn't numbers: "categories", "documents" or "unused".
        units: The unit that a column's numbers were written with, if any.
        n_pcs: How many of the matrix's first columns were used, if not all.
    """

    names: list[str] | None = None
    matrix: str | None = None
    fill: NDArray[np.float64] | None = None
    depth: float | None = None
    item_shape: tuple[int, ...] | None = None
    missing: list[str] = field(default_factory=list)
    label: str | None = None
    unlabeled: str | None = None
    source: str | None = None
    reading: dict[str, Any] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    n_pcs: int | None = None

    @classmethod
    def of(cls, model: "ShaRP") -> Self:
        """A model that was fitted in Python knows at most its columns."""
        if model.recipe_ is not None:
            return cls(**model.recipe_)
        if (encoding := model._encoding) and (encoding.is_mixed or encoding.units):
            own = [str(name) for name in encoding.names]
            kinds = {own[place]: coder.kind for place, coder in encoding.coders.items()}
            return cls(own, kinds=kinds, units={own[p]: it for p, it in encoding.units.items()})
        names = getattr(model, "feature_names_in_", None)
        return cls(None if names is None else names.tolist())

    @property
    def is_frame(self) -> bool:
        """Whether the model takes a data frame."""
        return self.names is not None and self.matrix is None

    @property
    def numeric_names(self) -> list[str] | None:
        return self.names and [name for name in self.names if name not in self.kinds]

    @property
    def text(self) -> str | None:
        """The column of documents."""
        return next((name for name, kind in self.kinds.items() if kind == "documents"), None)

    def read_from(self, path: Path, reading: dict[str, Any]) -> Self:
        """A model is passed on, and a file's name may tell more than the user would."""
        flags = {flag: value for flag, value in reading.items() if flag != "metadata"}
        return replace(self, source=fingerprint(path) if flags else None, reading=flags)

    def attach(self, model: "ShaRP") -> None:
        """The model was fitted on bare numbers, and must know their units in Python too."""
        model.recipe_ = self.plain()
        if model._encoding is not None and self.units:
            units = {model._encoding.names.index(name): unit for name, unit in self.units.items()}
            model._encoding = replace(model._encoding, units=units)

    def reading_for(self, path: Path) -> dict[str, Any]:
        """The flags of the fit, for a file of the same name. Format 1 holds the name itself."""
        return self.reading if self.source in (fingerprint(path), path.name) else {}

    def plain(self) -> dict[str, Any]:
        return dict(vars(self))

    def feature_names(self, width: int) -> list[str]:
        """A matrix's unnamed columns are numbered from 0, as in `X_0`."""
        return self.names or [f"{self.matrix or 'X'}_{place}" for place in range(width)]

    def apply(self, values: Any) -> Any:
        """The model's input, from its columns of numbers."""
        values = values if self.depth is None else log_normalized(values, self.depth)
        if not self.is_frame:
            return values
        values = values.toarray() if hasattr(values, "toarray") else values
        return pd.DataFrame(values, columns=self.numeric_names, copy=False)

    def undo(self, rows: Any) -> Any:
        """The user's units, from the result of `inverse_transform`."""
        return rows if self.depth is None else np.expm1(rows.clip(0, np.log1p(self.depth)))


def fingerprint(path: Path) -> str:
    return sha256(fsencode(path.name)).hexdigest()
