"""Properties that hold for every shape at every value of its parameters."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from sharp import rotate, shape_names
from sharp.randomness import seeded
from sharp.shapes.draws import area, cube_lattice, even_draws, hull
from sharp.shapes.parameters import ParameterSpace, repeated
from sharp.shapes.registry import find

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


def test_every_built_in_shape_is_covered():
    assert {name for name, _, _ in CASES} == {"ellipse", "square", "triangle"} <= set(shape_names())


@given(data=st.data(), limit=st.sampled_from([1, 4, 128]))
def test_samples_lie_in_the_support(space, data, limit):
    raw = raw_values(data, space, limit)
    params = repeated(space.values(raw), 500)
    assert all(param.constraint.check(params[param.name]).all() for param in space.declared)
    assert space.shape.contains(params, sample(space, raw, 500)).all()
    mapped = space.shape.from_cube(params, cube_lattice(500, space.dims))
    assert space.shape.contains(params, mapped).all()


@given(data=st.data())
def test_far_points_lie_outside_the_support(space, data):
    raw = raw_values(data, space, 2)
    assert not space.shape.contains(
        repeated(space.values(raw), 50), sample(space, raw, 50) + 500
    ).any()


@given(data=st.data(), limit=st.sampled_from([1, 4, 128]))
def test_gradients_are_finite(space, data, limit):
    raw = raw_values(data, space, limit).requires_grad_()
    params = space.values(raw)
    loss = sample(space, raw, 200).square().mean() + space.regularization(params)
    (loss + space.size_penalty(raw, params)).backward()
    assert raw.grad.isfinite().all()


@given(seed=st.integers(0, 10_000))
def test_gradients_reach_every_free_parameter_and_no_frozen_one(space, seed):
    with seeded(seed):
        raw = (space.initial() + 0.3 * torch.randn(space.size)).requires_grad_()
        weights = torch.randn(200, space.dims)
    (sample(space, raw, 200) * weights).sum().backward()
    assert (raw.grad != 0).all()
    for param in space.declared:
        value = space.values(raw)[param.name]
        assert value.requires_grad != param.frozen
        assert not param.frozen or (value == param.initial).all()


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


@given(data=st.data())
def test_the_cube_map_has_the_samplers_distribution(space, data):
    raw = space.initial() + raw_values(data, space, 0.75)
    mapped = space.shape.from_cube(
        repeated(space.values(raw), 2000), cube_lattice(2000, space.dims)
    )
    axis = torch.tensor([0.8, 0.6, 0.3][: space.dims])
    assert ks_2samp(mapped @ axis, sample(space, raw, 8000) @ axis).statistic < 0.03


def test_the_area_is_that_of_the_draws(space):
    params = space.values(space.initial())
    draws = even_draws(space.shape, params, 8192, space.dims)
    assert area(space.shape, params, draws) == pytest.approx(hull(draws)[1], rel=0.15)


def test_a_sharp_square_has_no_hole_at_zero():
    space = ParameterSpace(find("square").shape(omega=1000), 2)
    counts = sample(space, space.initial(), 50_000).histc(bins=21, min=-1, max=1)
    assert counts.min() > 0.9 * counts.max()
