"""The estimator's options, validated, in the form that the methods read."""

import re
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import pandas as pd
import torch
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from sharp.data.labels import MAX_CLASSES
from sharp.data.scaling import Scale
from sharp.errors import invalid
from sharp.hardware import CPU
from sharp.progress import Progress

Share = Annotated[float, Field(ge=0, le=1)]

CLUSTERERS = ("auto", "kmeans", "agglomerative")


def plain_weights(weights: Any) -> Any:
    """A list, or a dict by column name. A Series goes by its index, unless that only counts."""
    if isinstance(weights, Mapping) or (
        isinstance(weights, pd.Series) and not isinstance(weights.index, pd.RangeIndex)
    ):
        return {str(name): weight for name, weight in weights.items()}
    return weights.tolist() if hasattr(weights, "tolist") else weights


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True)

    shape_params: dict[str, Any] | None
    shape_strength: Share
    regularizer_weights: dict[str, NonNegativeFloat] | None
    frozen_params: list[str] | None
    method: Literal["transport", "variational"]
    clusterer: Any
    n_clusters: Annotated[int, Field(ge=1, le=MAX_CLASSES)] | None
    resolution: Annotated[float, Field(gt=0, le=100)]
    n_neighbors: Annotated[int, Field(ge=1, le=1000)]
    metric: Literal["euclidean", "cosine"]
    feature_weights: dict[str, NonNegativeFloat] | list[NonNegativeFloat] | None
    pca_components: Literal["auto"] | PositiveInt | None
    class_blend: Literal["auto"] | Share
    unlabeled: Any
    noise_label: Any
    membership: Literal["learned", "given"]
    n_components: Annotated[int, Field(ge=1, le=3)]
    scale: Scale
    text: str | int | None
    text_model: str | None
    effort: Annotated[float, Field(gt=0, le=100)]
    max_rows: Annotated[int, Field(ge=100)]
    requested_device: str | torch.device = Field(alias="device")
    verbose: Literal["auto"] | bool

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        try:
            return cls(**options)
        except ValidationError as error:
            raise ValueError(invalid(error)) from None

    @field_validator("feature_weights", mode="before")
    @classmethod
    def _unwrap_weights(cls, weights: Any) -> Any:
        return plain_weights(weights)

    @field_validator("unlabeled", "noise_label")
    @classmethod
    def _check_label(cls, label: Any) -> Any:
        if not isinstance(label, Hashable):
            raise ValueError("one label")
        return label

    @field_validator("clusterer")
    @classmethod
    def _check_clusterer(cls, clusterer: Any) -> Any:
        if not hasattr(clusterer, "fit_predict") and clusterer not in CLUSTERERS:
            raise ValueError(f"one of {CLUSTERERS}, or a scikit-learn clusterer")
        return clusterer

    @field_validator("requested_device")
    @classmethod
    def _check_device(cls, device: str | torch.device) -> str | torch.device:
        if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,2})?", str(device)):
            raise ValueError("'auto', 'cpu', 'cuda' or such as 'cuda:1'")
        return device

    def on(self, device: torch.device) -> Self:
        """For a job on the device that was chosen for it."""
        return self.model_copy(update={"requested_device": device})

    @property
    def device(self) -> torch.device:
        return CPU if self.requested_device == "auto" else torch.device(self.requested_device)

    @cached_property
    def progress(self) -> Progress:
        return Progress(self.verbose)
