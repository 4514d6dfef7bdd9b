"""Measures of how far a projection can be trusted. They work on any method's plot."""

from sharp.metrics.classes import (
    centroid_correlation,
    distance_consistency,
    neighborhood_hit,
    unseen_accuracy,
)
from sharp.metrics.comparison import continuity, recall, shepard, stress, trustworthiness
from sharp.metrics.density import density
from sharp.metrics.fidelity import shape_fidelity
from sharp.metrics.report import Quality, evaluate, evaluate_model, inverse_mse
from sharp.metrics.stability import cluster_stability

__all__ = [
    "Quality",
    "centroid_correlation",
    "cluster_stability",
    "continuity",
    "density",
    "distance_consistency",
    "evaluate",
    "evaluate_model",
    "inverse_mse",
    "neighborhood_hit",
    "recall",
    "shape_fidelity",
    "shepard",
    "stress",
    "trustworthiness",
    "unseen_accuracy",
]
