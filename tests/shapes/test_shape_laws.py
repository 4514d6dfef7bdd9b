"""The built-in shapes have the distributions that they claim. See also test_conformance.py."""

import math
from functools import cached_property

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sharp import Polygonal, ShapeError, rotate
from sharp.randomness import seeded
from sharp.shapes.draws import area, cube_lattice, even_draws, hull
from sharp.shapes.parameters import ParameterSpace, repeated
from sharp.shapes.registry import find
from sharp.shapes.selection import configured

CASES = [
    ("ellipse", {}, 2),
    ("ellipse", {"rotate": False}, 2),
    ("ellipse", {}, 1),
    ("ellipse", {}, 3),
    ("square", {}, 2),
    ("square", {"omega": 1}, 2),
    ("square", {"omega": 5, "rotate": True}, 2),
    ("square", {"omega": 1000}, 3),
    ("triangle", {}, 2),
    ("triangle", {"translate": False}, 2),
]


@pytest.fixture(scope="module", params=CASES, ids=str)
def space(request):
    name, options, dims = request.param
    return ParameterSpace(find(name).shape(**options), dims)


def raw_values(data, space, limit):
    numbers = st.floats(-limit, limit, width=32)
    return torch.tensor(data.draw(st.lists(numbers, min_size=space.size, max_size=space.size)))


def sample(space, raw, count):
    with seeded(0):
        return space.shape.sample(repeated(space.values(raw), count))


def closed_form_moments(shape, params):
    """E[z] and E|z − E[z]|², from the textbook moments of each distribution."""
    if shape.name == "triangle":
        total = params["concentration"].sum()
        mean = params["concentration"] / total
        corners = params["scale"] * torch.tensor([[0, 0], [0.5, 3**0.5 / 2], [1, 0]])
        covariance = (mean.diag() - mean.outer(mean)) / (total + 1)
        centre = params["translation"] + rotate(mean @ corners, params["angle"])
        return centre, (corners.T @ covariance @ corners).trace()
    variance = 1.0
    if shape.name == "square":
        variance = math.exp(math.lgamma(3 / shape.omega) - math.lgamma(1 / shape.omega))
    return params["centre"], variance * params["scale"].square().sum()


@given(data=st.data(), limit=st.sampled_from([1, 4, 128]))
def test_samples_lie_in_the_support(space, data, limit):
    raw = raw_values(data, space, limit)
    params = repeated(space.values(raw), 500)
    assert all(param.constraint.check(params[param.name]).all() for param in space.declared)
    assert space.shape.contains(params, sample(space, raw, 500)).all()
    mapped = space.shape.from_cube(params, cube_lattice(500, space.dims))
    assert space.shape.contains(params, mapped).all()


@given(data=st.data())
def test_the_gradient_of_an_expectation_matches_its_closed_form(space, data):
    raw = (space.initial() + raw_values(data, space, 0.75)).requires_grad_()
    point = torch.tensor([0.7, -0.4, 0.2][: space.dims])
    sampled = (sample(space, raw, 60_000) - point).square().sum(-1).mean()
    mean, variance = closed_form_moments(space.shape, space.values(raw))
    exact = (mean - point).square().sum() + variance
    (got,), (wanted,) = torch.autograd.grad(sampled, raw), torch.autograd.grad(exact, raw)
    assert (got - wanted).norm() <= 0.03 * wanted.norm() + 0.02


@given(data=st.data())
def test_regularizers_are_least_at_their_targets(space, data):
    target, other = space.values(space.initial()), space.values(raw_values(data, space, 8))
    for name in space.weights:
        penalty = getattr(space.shape, name)
        assert penalty(target) == pytest.approx(0, abs=1e-5)
        assert penalty(other) >= -1e-5
        if (other[name].abs() - target[name]).abs().max() > 0.1:
            assert penalty(other) > 1e-4


def test_the_area_is_that_of_the_draws(space):
    params = space.values(space.initial())
    draws = even_draws(space.shape, params, 8192, space.dims)
    assert area(space.shape, params, draws) == pytest.approx(hull(draws)[1], rel=0.15)


def test_a_sharp_square_has_no_hole_at_zero():
    space = ParameterSpace(find("square").shape(omega=1000), 2)
    counts = sample(space, space.initial(), 50_000).histc(bins=21, min=-1, max=1)
    assert counts.min() > 0.9 * counts.max()


def prior_draws(name, dims, count=20_000, **options):
    space = ParameterSpace(find(name).shape(**options), dims)
    return sample(space, space.initial(), count).double().numpy()


@pytest.mark.parametrize(
    ("name", "options", "law"),
    [
        ("laplace", {}, stats.laplace),
        ("student-t", {"df": 5}, stats.t(5)),
        ("gumbel", {}, stats.gumbel_r),
        ("ellipsoid", {}, stats.norm),
        ("cube", {"omega": 8}, stats.gennorm(8)),
    ],
)
def test_coordinates_follow_the_named_law(name, options, law):
    for axis in prior_draws(name, 3, **options).T:
        assert stats.kstest(axis, law.cdf).statistic < 0.015


def test_laplace_is_outlined_by_a_diamond_that_holds_its_coverage():
    space = ParameterSpace(find("laplace").shape(), 2)
    reach = space.shape.outline(space.values(space.initial())).abs().sum(1)
    np.testing.assert_allclose(reach, stats.gamma(2).ppf(space.shape.coverage()), rtol=0.01)


def test_a_patch_is_uniform_on_its_cap():
    x, y, z = prior_draws("sphere", 3).T
    rim = math.cos(0.35)
    assert stats.kstest(z, stats.uniform(rim, 1 - rim).cdf).statistic < 0.015
    assert stats.kstest(np.arctan2(y, x), stats.uniform(-math.pi, math.tau).cdf).statistic < 0.015


def test_a_polygon_is_filled_evenly_whatever_the_order_of_its_corners():
    # The box from −1 to 1 without its top right corner, and with a corner along an edge.
    corners = [(1, 0), (-1, -1), (0, 1), (1, -1), (0, -1), (-1, 1)]
    x, y = prior_draws("polygon", 2, 70_000, vertices=corners).T
    assert (x + y).max() <= 1 + 1e-6
    counts = np.histogram2d(x, y, bins=4, range=[[-1, 1]] * 2)[0]
    expected = np.full((4, 4), 5000.0)
    expected[2:, 2:] *= [[1, 0.5], [0.5, 0]]
    np.testing.assert_allclose(counts, expected, rtol=0.07)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vertices": [(0, 0), (4, 0), (2, 1), (2, 4)]}, r"\[2.0, 1.0\] is a dent.*shape-outline"),
        ({"vertices": [(0, 0), (1, 1), (2, 2)]}, "all in a line"),
        ({"vertices": []}, "three or more"),
        ({"vertices": [(0, 0), (1, 0), (0, 1)], "sides": 4}, "not both"),
        ({"sides": 2}, "sides=2"),
    ],
)
def test_a_bad_polygon_is_named(options, message):
    with pytest.raises(ShapeError, match=message):
        find("polygon").shape(**options)


class Kite(Polygonal):
    name = "kite"

    @cached_property
    def corners(self):
        return np.array([(0, 1), (-1, 0), (0, -2), (1, 0)])

    def rings(self):
        return [self.corners]


def test_what_a_shape_has_cached_is_none_of_its_options():
    first, second, turned = Kite(), Kite(), Kite(rotate=True)
    for shape in (first, second, turned):
        ParameterSpace(shape, 2).check()
    assert first == second == configured(first, {}) != turned
    assert hash(first) == hash(second)


def test_a_fitted_shape_refuses_points_of_other_dimensions(digits_model):
    with pytest.raises(ValueError, match="2 columns"):
        digits_model.shapes_[0].contains(np.zeros((4, 1)))
