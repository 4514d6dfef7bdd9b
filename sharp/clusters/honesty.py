"""Making a classifier treat its training rows as it would treat unseen ones."""

import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn.functional import cross_entropy

from sharp.model.operators.classification import RadialBasis, RadialNetwork
from sharp.neighbors.graph import Graph
from sharp.randomness import generator

MAX_GAP = 0.07
"""The share of all rows that may be drawn in their class only because they were trained on."""
REACH = 0.2
"""A correction's, over the distance to the nearest row. A wider one would act on other rows: the
components of very wide data put unseen rows nearer to each training row than its nearest is."""


def memorised(truth: Tensor, seen: Tensor, unseen: Tensor, allowed: float) -> Tensor:
    """The examples to correct, so that about half of the `allowed` share stays flattered.

    `seen` and `unseen` are their scores, with and without them in the training set.
    """
    lost_by = unseen.amax(1) - unseen.gather(1, truth[:, None])[:, 0]
    right = seen.argmax(1) == truth
    gap = int(right.sum() - (unseen.argmax(1) == truth).sum())
    excess = gap - int(allowed / 2 * len(truth)) if gap > allowed * len(truth) else 0
    return lost_by.where(right, -1).argsort(descending=True, stable=True)[:excess]


def corrections(features: Tensor, graph: Graph, nodes: Tensor, changes: Tensor) -> RadialNetwork:
    """Narrow functions that add these changes to these nodes' scores, and nothing elsewhere."""
    if not len(nodes):  # ONNX takes no empty product
        nodes, changes = nodes.new_zeros(1), changes.new_zeros(1, changes.shape[1])
    origin, shares = features.mean(0), 0.1 + 0.1 * torch.rand(len(nodes), generator=generator())
    # Off the row itself, so that a model holds none.
    centres = features[nodes].lerp(features[graph.neighbours[nodes, 0]], shares[:, None].double())
    least = 1e-10 * (centres - origin).square().sum(1) + 1e-30
    basis = RadialBasis(
        origin, centres - origin, (REACH**2 * graph.lengths[nodes, 0]).maximum(least)
    )
    heights = (shares / REACH).square().exp() / nodes.bincount()[nodes]
    return RadialNetwork(basis, heights[:, None] * changes, changes.new_zeros(changes.shape[1]))


def calibrated_sharpness(scores: Tensor, wanted: Tensor) -> float:
    """The factor on the scores whose softmax best predicts left-out rows."""
    # A little smoothing keeps it finite when there is no mistake to learn from.
    found = minimize_scalar(
        lambda factor: float(
            cross_entropy(factor * scores, wanted, label_smoothing=1 / len(wanted))
        ),
        bounds=(0.1, 100),
        options={"xatol": 0.05},
    )
    return float(found.x)
