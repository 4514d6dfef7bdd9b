"""All that a fitted projection can say of each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from sharp.inputs.rows import Rows, float_type
from sharp.methods.passes import Pass
from sharp.methods.projection import Projection
from sharp.networks.classifier import confidence_in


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


def placement(projection: Projection, classes: NDArray[Any], rows: Rows, run: Pass) -> Placement:
    def answers(chunk: Rows) -> list[Tensor]:
        each = projection.encoder.read(chunk, run.like)
        positions = each.positions
        return [
            projection.drawn(each.clusters, positions, run.like),
            each.clusters,
            confidence_in(each.clusters, each.logits),
            each.novelty,
            projection.part_numbers(each.clusters, positions),
        ]

    points, clusters, *others = (each.numpy() for each in run(answers, rows))
    return Placement(points.astype(float_type(rows)), classes[clusters], *others)
