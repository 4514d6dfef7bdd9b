"""Trying whether a model can place rows in float32, which is nearly twice as fast."""

from dataclasses import replace

import torch

from sharp.hardware import SINGLE, converted
from sharp.inputs.rows import Rows
from sharp.methods.encoder import LayoutEncoder, Rounding
from sharp.shaping.inverse import Anchors
from sharp.shaping.shaping import Shaping
from sharp.shaping.sketch import members

LOGIT_ERROR = 0.01
POSITION_ERROR = 1e-4
"""As a share of the cluster's radius in the layout."""
PLOT_ERROR = 1e-3
SAFETY = 30


def tried_in_single(encoder: LayoutEncoder, probes: Rows) -> LayoutEncoder:
    """The encoder with its `rounding`, if float32 places these rows as float64 does."""
    exact, rough = encoder.read(probes), encoder.read(probes, SINGLE)
    error = float((exact.logits - rough.logits)[:, [*encoder.locators]].abs().max())
    positions = exact.positions
    strayed = (positions - rough.positions).abs()
    for rows in members(exact.clusters).values():
        radius = (positions[rows] - positions[rows].mean(0)).norm(dim=1).median()
        if not (error < LOGIT_ERROR and strayed[rows].max() < POSITION_ERROR * radius):
            return encoder
    return replace(encoder, rounding=Rounding(SAFETY * error, float(strayed.max())))


def tried_under(encoder: LayoutEncoder, shaping: Shaping, anchors: Anchors) -> LayoutEncoder:
    """The encoder without its `rounding` if these shapes would magnify that until it shows.

    Filling a shape spreads a clump, such as a class of a few rows, many thousand times.
    """
    if encoder.rounding is None:
        return encoder
    nudged = (anchors.positions + encoder.rounding.position).to(SINGLE)
    places = converted(shaping, SINGLE)(anchors.clusters, nudged)
    steady = torch.dist(places, anchors.places, torch.inf) < PLOT_ERROR
    return encoder if steady else replace(encoder, rounding=None)
