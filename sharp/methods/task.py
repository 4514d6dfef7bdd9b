"""What a method is asked to fit."""

from dataclasses import dataclass

from torch import Tensor

from sharp.inputs.labels import Labels
from sharp.inputs.preparation import Preparation, fit_preparation
from sharp.inputs.rows import Rows
from sharp.methods.refit import Earlier
from sharp.settings import Settings
from sharp.shapes.choice import ShapeChoice


@dataclass(frozen=True)
class Task:
    """`graph` and `layout` are the user's own, for all of `rows`."""

    rows: Rows
    labels: Labels | None
    choice: ShapeChoice
    settings: Settings
    seed: int
    weights: list[float] | None = None
    graph: Tensor | None = None
    layout: Tensor | None = None
    earlier: Earlier | None = None

    def preparation(self, sample: Rows, usual_components: int | None) -> Preparation:
        settings = self.settings
        kept = usual_components if settings.pca_components == "auto" else settings.pca_components
        cosine = settings.metric == "cosine"
        return fit_preparation(sample, settings.scale, cosine, kept, self.weights, settings.device)
