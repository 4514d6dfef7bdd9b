"""All that a fitted projection can say of each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sharp.data.rows import Rows, float_type
from sharp.model.model import Model
from sharp.model.operators.classification import confidence_in
from sharp.model.passes import over_rows
from sharp.progress import Progress


@dataclass(frozen=True)
class Placement:
    """One entry for each row.

    Attributes:
        points: What `transform` gives.
        labels: What `predict` gives: the cluster that the row is drawn in.
        confidence: The probability of that cluster.
        novelty: Above 1 for rows more unusual than about 99% of the training rows.
        parts: Which of its cluster's well-separated parts the row is in; 0 is the largest.
    """

    points: NDArray[np.floating]
    labels: NDArray[Any]
    confidence: NDArray[np.float64]
    novelty: NDArray[np.float64]
    parts: NDArray[np.int64]


def placement(
    model: Model, classes: NDArray[Any], rows: Rows, device: torch.device, progress: Progress
) -> Placement:
    def finish(points: Tensor, clusters: Tensor, logits: Tensor, *marks: Tensor) -> list[Tensor]:
        return [points, clusters, confidence_in(clusters, logits), *marks]

    wanted = ["points", "clusters", "logits", "novelty", "parts"]
    found = over_rows(model, wanted, rows, device, progress, finish)
    points, clusters, *others = (each.numpy() for each in found)
    return Placement(points.astype(float_type(rows)), classes[clusters], *others)
