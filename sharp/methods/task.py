"""What a method is asked to fit, and what it returns."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd
from numpy.typing import NDArray
from torch import Tensor

from sharp.clusters.holdout import Holdout
from sharp.data.encoding import Encoding
from sharp.data.features import Preparation
from sharp.data.labels import Labels
from sharp.data.preparation import automatic_components, fit_preparation
from sharp.data.rows import Rows
from sharp.model.model import Model
from sharp.randomness import stream
from sharp.settings import Settings
from sharp.shapes.selection import ShapeChoice

GIVEN_BLEND = 0.5
"""λ with labels. A higher one parts the classes further than the data does."""


class Fit(NamedTuple):
    """`known` holds values of the model's program that the fit has found for all its rows."""

    model: Model
    classes: NDArray[Any]
    holdout: Holdout | None
    connectivity: Tensor
    known: dict[str, Tensor] | None = None


@dataclass(frozen=True, eq=False)
class Task:
    """`graph` and `layout` are the user's own, for all of `rows`. `ids` pick the sample."""

    rows: Rows
    ids: pd.Index
    labels: Labels | None
    choice: ShapeChoice
    settings: Settings
    seed: int
    weights: list[float] | None = None
    graph: Tensor | None = None
    layout: Tensor | None = None
    encoding: Encoding | None = None

    @property
    def blend(self) -> float:
        """λ. Clusters that were found in the layout don't pull on it unless they are asked to."""
        if self.settings.class_blend != "auto":
            return self.settings.class_blend
        return 0.0 if self.labels is None or self.given else GIVEN_BLEND

    @property
    def given(self) -> Literal["graph", "layout"] | None:
        """What the user has given in place of the rows' own layout."""
        return "layout" if self.layout is not None else None if self.graph is None else "graph"

    @property
    def labels_overrule(self) -> bool:
        """Whether some rows are drawn by their label, whatever is predicted for them."""
        labels = self.labels
        return bool(labels and (self.settings.membership == "given" or labels.noise is not None))

    def seeded(self) -> AbstractContextManager[None]:
        """Each stage seeds itself, so that it gives the same whichever others have run."""
        return stream(self.seed)

    def preparation(self, sample: Rows, usual_components: int | None) -> Preparation:
        settings, kept = self.settings, self.settings.pca_components
        if kept == "auto":
            kept = automatic_components(usual_components, self.encoding)
        cosine, device = settings.metric == "cosine", settings.device
        return fit_preparation(
            sample, settings.scale, cosine, kept, self.weights, device, self.encoding
        )
