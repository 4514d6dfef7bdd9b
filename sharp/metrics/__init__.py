"""Measures of how far a projection can be trusted. They work on any method's plot."""

from sharp.metrics.classes import distance_consistency, neighborhood_hit, unseen_accuracy
from sharp.metrics.density import density
from sharp.metrics.fidelity import shape_fidelity
from sharp.metrics.geometry import continuity, shepard, stress, trustworthiness
from sharp.metrics.report import Quality, evaluate, evaluate_model, inverse_mse

__all__ = [
    "Quality",
    "continuity",
    "density",
    "distance_consistency",
    "evaluate",
    "evaluate_model",
    "inverse_mse",
    "neighborhood_hit",
    "shape_fidelity",
    "shepard",
    "stress",
    "trustworthiness",
    "unseen_accuracy",
]
