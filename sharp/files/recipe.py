"""How a table's columns became a model's input. The model keeps this, to treat new files alike."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

if TYPE_CHECKING:
    from sharp.estimator import ShaRP


@dataclass(frozen=True)
class Recipe:
    """
    Attributes:
        names: The features' names, in the model's order, if they have any.
        matrix: The name of the matrix that held the features, or None if columns did.
        fill: What stands in for a missing value of each feature.
        depth: For counts, the total that each row is scaled to before log(1 + x) is taken.
        item_shape: The shape of a row, if the rows were images.
        missing: The user's own words for a missing number.
        label: The column of labels, and `unlabeled` the label that means "unknown".
        source: The file's name, and `reading` the flags that said how to read it.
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

    @classmethod
    def of(cls, model: "ShaRP") -> Self:
        """A model that was fitted in Python knows at most its columns' names."""
        if model.recipe_ is not None:
            return cls(**model.recipe_)
        names = getattr(model, "feature_names_in_", None)
        return cls(None if names is None else names.tolist())

    def plain(self) -> dict[str, Any]:
        return dict(vars(self))

    def feature_names(self, width: int) -> list[str]:
        """A matrix's unnamed columns are numbered from 0, as in `X_0`."""
        return self.names or [f"{self.matrix or 'X'}_{place}" for place in range(width)]

    def apply(self, values: Any) -> Any:
        """The model's input, from values that have the right columns and nothing missing."""
        if self.depth is not None:
            totals = np.asarray(values.sum(axis=1, dtype=np.float64)).reshape(-1, 1)
            factors = (self.depth / np.where(totals > 0, totals, 1)).astype(values.dtype)
            values = values * factors
            values = values.tocsr().log1p() if sparse.issparse(values) else np.log1p(values)
        if self.names is None or self.matrix is not None:
            return values
        return pd.DataFrame(values, columns=self.names, copy=False)

    def undo(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The user's units, from the result of `inverse_transform`."""
        return rows if self.depth is None else np.expm1(rows.clip(0, np.log1p(self.depth)))
