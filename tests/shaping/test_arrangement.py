"""Where shapes stand, and the gaps between them."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch
from measures import normal
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import make_blobs

from sharp import ShaRP, metrics
from sharp.randomness import seeded
from sharp.shaping.arrangement import arrange
from sharp.shaping.overlap import overlapping_pairs, separating_shifts

SQUARE = torch.tensor([[0.0, 0], [1, 0], [1, 1], [0, 1]], dtype=torch.float64)


def test_two_squares_are_pushed_apart_the_short_way_and_a_fixed_one_stays():
    outlines = [SQUARE, SQUARE + torch.tensor([0.8, 0.1]), SQUARE + 5]
    assert overlapping_pairs(outlines) == [[0, 1]]
    shifts = separating_shifts(outlines, torch.tensor([False, True, True]), 0.1)
    assert not shifts[[0, 2]].any()
    assert shifts[1].tolist() == pytest.approx([0.285, 0], abs=0.015)


def gaps(means, joined=()):
    """Between shapes of equal size, in their sides."""
    joins = torch.zeros(len(means), len(means), dtype=torch.float64)
    for first, second in joined:
        joins[first, second] = joins[second, first] = 1
    with seeded(0):
        sites, area = arrange(
            means, torch.ones(len(means)), joins, normal(len(means), 2), warm=False
        )
    return squareform(pdist(sites)) / (area / len(means)) ** 0.5 - 1


def test_a_wider_gap_is_a_larger_difference_up_to_a_bound():
    near, far, remote = (gaps(torch.tensor([[0.0], [1], [last]])) for last in (2.5, 6, 1e6))
    assert 0.2 < near[0, 1] < near[1, 2] < far[1, 2] < remote[1, 2] < 3


@pytest.mark.parametrize("seed", range(6))
def test_a_stranger_never_stands_as_near_as_a_sibling(seed):
    means = 8 * normal(4, 20, seed=seed).repeat_interleave(3, 0) + normal(12, 20, seed=9 + seed)
    nearest = (gaps(means) + 99 * np.eye(12)).argmin(1)
    np.testing.assert_array_equal(nearest // 3, np.arange(12) // 3)


@pytest.mark.parametrize("pair", [*combinations(range(4), 2)])
def test_joined_clusters_stay_adjacent(pair):
    means = torch.eye(4).double()
    assert gaps(means, [pair])[pair] < 0.8 < gaps(means[:2])[0, 1]


@pytest.mark.parametrize("labelled", [True, False])
def test_families_of_clusters_sit_together_and_shapes_stay_large(labelled):
    random = np.random.default_rng(0)
    centres = np.repeat(30 * random.normal(size=(3, 15)), 3, axis=0) + 4 * random.normal(
        size=(9, 15)
    )
    X, y = make_blobs(540, centers=centres, random_state=0)
    model = ShaRP("square", random_state=0)
    Z = model.fit_transform(X, y if labelled else None)
    apart = squareform(pdist([Z[y == label].mean(0) for label in range(9)])) + 9 * np.eye(9)
    assert (apart.argmin(1) // 3 == np.arange(9) // 3).all()
    assert metrics.centroid_correlation(X, Z, y) > 0.85
    assert sum(shape.area for shape in model.shapes_.values()) > 0.18 * np.ptp(Z, axis=0).prod()


@pytest.mark.parametrize("count", [4, 8])
def test_an_ordered_label_puts_its_shapes_in_reading_order(count):
    X, y = make_blobs(40 * count, 5, centers=count, cluster_std=0.3, random_state=0)
    names = [*"hcafbedg"[:count]]
    model = ShaRP("square", random_state=0).fit(X, pd.Categorical.from_codes(y, names, True))
    lines = np.array([model.shapes_[name].centre for name in names]).reshape(-1, 4, 2)
    assert (np.diff(lines[..., 0]) > 0).all()
    assert (np.diff(lines[..., 1], axis=0) < 0).all()
