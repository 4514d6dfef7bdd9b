"""Where noise is drawn: unshaped, and never inside a shape."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from sharp.data.groups import members
from sharp.model.operators.finishing import NoiseBand
from sharp.shapes.fitted import ClusterShape
from sharp.shaping.overlap import directions

BAND = 0.13
"""The width of the band around each shape, in sides of an average one. Shapes' gaps hold two."""
CLEARANCE = 0.3
"""The share of that band that stays empty."""


def fit_noise_band(
    clusters: Tensor, layout: Tensor, by_cluster: Mapping[int, ClusterShape]
) -> NoiseBand:
    groups, shapes = members(clusters), list(by_cluster.values())
    sources = torch.stack([layout[groups[cluster]].median(0).values for cluster in by_cluster])
    centres = torch.from_numpy(np.stack([shape.centre for shape in shapes]))
    axes = directions(centres.shape[1], 24).double()
    axes = torch.cat([axes, -axes])
    reaches = torch.stack([(torch.tensor(shape.outline) @ axes.T).amax(0) for shape in shapes])
    # Slightly further, since an outline leaves out a shape's faint edge.
    reaches = 1.08 * (reaches - centres @ axes.T).clamp(min=1e-9)
    side = float(np.mean([shape.area for shape in shapes])) ** (1 / centres.shape[1])
    radius = max(float(np.linalg.norm(shape.outline, axis=1).max()) for shape in shapes)
    return NoiseBand(sources, centres, axes / reaches[..., None], BAND * side, radius, CLEARANCE)
