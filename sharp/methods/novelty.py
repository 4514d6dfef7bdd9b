"""Learning how far an ordinary new row lies from the training rows."""

import math

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from sharp.data.features import Preparation
from sharp.data.sampling import stratified_sample
from sharp.methods.nodes import Partition
from sharp.model.operators.marks import Novelty
from sharp.randomness import permutation

LANDMARKS = 16
"""Times the root of the row count. More tell novel rows more finely, and take longer."""
NOVEL_SHARE = 0.01
"""Of ordinary new rows, those that count as novel. A lower share would miss more odd ones."""
PROBES = (300, 1500)
"""The least and the most rows that are held out. More are more exact, and take longer."""
FOLDS = 5
"""More leave each fit closer to the whole one, and take longer."""
OVERFITTED = 2000
"""With fewer rows, the scaling and the components suit those rows clearly better than new ones."""
COSTLY_CELLS = 2**21
"""Learning those again from more takes long, so a third as many rows are held out."""


def fit_novelty(partition: Partition, mixing: sparse.sparray) -> Novelty:
    """Landmarks are prototypes, from the `mixing_matrix`. Held-out nodes say what is usual."""
    nodes, count = partition.nodes, len(partition.nodes)
    # A node of many equal rows is nearly its own landmark.
    copies = nodes.copies.bincount()
    mixing = mixing + sparse.diags_array((copies - 1).double().numpy())
    size = math.ceil(LANDMARKS * math.sqrt(count))
    common = (copies > copies.sum() / size).nonzero()[:, 0]
    chosen = torch.cat([stratified_sample(partition.clusters, size), common]).unique()

    costly = count < OVERFITTED and count * nodes.sample.shape[1] > COSTLY_CELLS
    distances: list[Tensor] = []
    for fold in permutation(count).tensor_split(min(FOLDS, count)):
        if count == 1 or sum(map(len, distances)) >= PROBES[0] / (1 + 2 * costly):
            break
        probes = fold[: PROBES[1]]
        kept = torch.ones(count, dtype=torch.bool).index_fill_(0, probes, False)
        preparation, features = nodes.preparation, nodes.features
        if count < OVERFITTED:
            preparation = nodes.preparation_of(nodes.sample[kept[nodes.copies].numpy()])
            features = preparation.features(nodes.distinct_rows)
        # Other nodes make up for the landmarks that are held out, where there are any.
        order = permutation(count)
        own = torch.cat([chosen, order[~torch.isin(order, chosen)]])
        own = own[kept[own]]
        novelty = _novelty(features, mixing[own[: len(chosen)].numpy()] * kept.numpy(), 1.0)
        found = novelty(*preparation(nodes.sample[nodes.firsts[probes].numpy()]))
        distances.append(found * _units(nodes.preparation, preparation))
    usual = _upper_quantile(torch.cat(distances)) if distances else 0.0
    return _novelty(nodes.features, mixing[chosen.numpy()], max(1.0001 * usual, 1e-6))


def _novelty(features: Tensor, mixing: sparse.sparray, usual: float) -> Novelty:
    origin = features.mean(0)
    landmarks = torch.from_numpy(mixing @ features.numpy() / mixing.sum(1)[:, None])
    return Novelty(origin, (landmarks - origin).float(), usual)


def _units(wanted: Preparation, given: Preparation) -> float:
    """The factor from the lengths of one preparation to those of another."""
    used = given.factor > 0
    return 1.0 if wanted.cosine else float((wanted.factor[used] / given.factor[used]).median())


def _upper_quantile(distances: Tensor) -> float:
    """What a new row exceeds one time in a hundred. Past the largest, a tail is assumed."""
    ordered, expected = distances.sort().values.numpy(), NOVEL_SHARE * (len(distances) + 1)
    if expected >= 1:
        return float(np.interp(len(ordered) - expected, np.arange(len(ordered)), ordered))
    upper = ordered[len(ordered) * 3 // 4 - (len(ordered) < 8) :]
    return float(ordered[-1] - (upper.mean() - upper[0]) * math.log(expected))
