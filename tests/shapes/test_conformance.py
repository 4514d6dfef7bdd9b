"""Every built-in shape passes the shipped suite, and faulty shapes prove that each check fires."""

import numpy as np
import pytest
import torch
from pydantic import Field
from torch.distributions import constraints
from toy_shapes import Ring

import sharp
from sharp import Param
from sharp.shapes.registry import OWN_PACKAGE, find, survey
from sharp.testing import checks
from sharp.testing.suite import LAWS

BUILT_IN = [name for name, each in survey()[0].items() if each.package == OWN_PACKAGE]
OTHER_OPTIONS = [
    find("square").shape(omega=1, rotate=True),
    find("square").shape(omega=1000, stretch=False),
    find("student-t").shape(df=2),
    find("triangle").shape(translate=False),
    find("polygon").shape(vertices=[(0, 0), (9, 1), (9, 2), (1, 1)], rotate=True),
]


@pytest.mark.parametrize(
    "check",
    [*checks(*BUILT_IN, Ring), *(check for check in checks(*OTHER_OPTIONS) if check.dims == 2)],
    ids=str,
)
def test_conformance(check):
    check()


class Box(sharp.Shape):
    """Sound. Each shape below spoils one thing in it."""

    name = "box"

    def params(self, dims):
        return [Param("centre", 2), Param("size", constraint=constraints.positive, initial=1.0)]

    def noise(self, like):
        return torch.rand_like(like)

    def sample(self, params):
        return Box.from_cube(self, params, self.noise(params["centre"]))

    def from_cube(self, params, cube):
        return params["centre"] + params["size"] * (2 * cube - 1)

    def contains(self, params, points):
        reach = params["size"] * 1.001 + 1e-4
        return ((points - params["centre"]).abs() <= reach).all(-1)

    @sharp.regularizer(0.1)
    def size(self, params):
        return sharp.scale_divergence(params["size"])


def spoilt(**methods):
    return type("Spoilt", (Box,), {"__module__": __name__, **methods})


def with_params(*params):
    return spoilt(params=lambda self, dims: [Param("centre", 2), *params])


def with_noise(noise):
    return spoilt(noise=lambda self, like: noise(like))


def with_size(change):
    return spoilt(sample=lambda self, p: Box.sample(self, {**p, "size": change(p["size"])}))


def with_regularizer(penalty, weight=1.0):
    return spoilt(size=sharp.regularizer(weight)(lambda self, p: penalty(p["size"][..., 0])))


def with_cube(change):
    return spoilt(from_cube=lambda self, p, cube: Box.from_cube(self, p, change(cube)))


class Forgetful(Box):
    lean: float = Field(default=0.0, exclude=True)


class Moody(Box):
    def from_cube(self, params, cube):
        mood = torch.tensor(np.random.default_rng(id(self)).random())
        return super().from_cube(params, (cube + mood) % 1)


SIZE = Param("size", constraint=constraints.positive, initial=1.0)
CORNERS = torch.tensor([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
ONES = torch.ones(2)
FAULTS = [
    ("declaration", "overflows", with_params(Param("size", initial=1.0, link=torch.exp))),
    ("declaration", "distinct names", with_params(SIZE, SIZE)),
    (
        "declaration",
        "leaves its bounds",
        with_params(Param("size", constraint=constraints.positive, initial=1.0, link=lambda r: r)),
    ),
    ("declaration", "`coverage`", spoilt(coverage=lambda self: 95)),
    ("declaration", "`size` must return", with_regularizer(torch.sum)),
    (
        "sampler",
        "doesn't repeat",
        with_noise(lambda like: like.new_tensor(np.random.default_rng().random(like.shape))),
    ),
    ("sampler", "fresh noise", with_noise(lambda like: torch.rand(2).expand_as(like))),
    (
        "sampler",
        "depends on the parameters of another",
        spoilt(sample=lambda self, p: Box.sample(self, {**p, "centre": p["centre"].flip(0)})),
    ),
    ("support", "`contains` refuses", with_noise(torch.randn_like)),
    ("support", "accepts points far", spoilt(contains=lambda self, p, z: z.isfinite().all(-1))),
    ("support", "aren't finite", with_size(lambda size: (size - 1).sqrt())),
    ("support", "unit sphere", spoilt(on_sphere=True)),
    ("gradients", "No gradient reaches 'size'", with_size(torch.detach)),
    ("gradients", "'size' isn't the slope", with_size(lambda size: (size + size.detach()) / 2)),
    ("gradients", "isn't finite", with_size(lambda size: size + (size - size).sqrt())),
    ("frozen", "'size' has moved", with_size(lambda size: size.mul_(0.5))),
    (
        "frozen",
        "breaks its constraint",
        with_params(SIZE, Param("gap", constraint=constraints.positive, frozen=True)),
    ),
    ("regularizers", "is negative", with_regularizer(torch.neg)),
    ("regularizers", "'size' isn't finite", with_regularizer(torch.exp)),
    ("regularizers", "gradient of regularizer", with_regularizer(lambda s: (s - s).sqrt())),
    ("regularizers", "no gradient", with_regularizer(torch.detach)),
    ("regularizers", "weight", with_regularizer(torch.square, -1.0)),
    ("dtype", "turns torch.float32 into", with_noise(lambda like: torch.rand(like.shape))),
    ("dtype", "turns torch.float64 into", with_regularizer(lambda size: size.float())),
    ("device", "fails on a GPU", with_noise(lambda like: torch.rand(like.shape))),
    ("device", "fails on a GPU", with_noise(lambda like: torch.rand_like(like) * ONES)),
    ("device", "leaves the device", with_regularizer(lambda size: torch.zeros(size.shape))),
    ("cube-map", "different distributions", with_cube(torch.square)),
    ("cube-map", "no noise of its own", with_cube(torch.rand_like)),
    ("outline", "outside `outline`", spoilt(outline=lambda self, p: CORNERS / 2)),
    ("outline", "far beyond", spoilt(outline=lambda self, p: CORNERS * 20)),
    ("outline", "area is given as", spoilt(area=lambda self, p: p["size"][0] ** 2)),
    ("transport-fit", "lie in the support", spoilt(contains=lambda self, p, z: z[..., 0] > 1e9)),
    ("variational-fit", "lie in the support", with_cube(lambda cube: cube + 100)),
    ("variational-fit", "from call to call", with_cube(torch.rand_like)),
    ("save-and-load", "options change", Forgetful(lean=1)),
    ("save-and-load", "moves its rows", Moody),
]


@pytest.mark.parametrize("check", checks(Box), ids=str)
def test_the_unspoilt_shape_passes(check):
    check()
    assert "box" not in sharp.shape_names()


@pytest.mark.parametrize(
    ("name", "message", "shape"), FAULTS, ids=[f"{name}: {text}" for name, text, _ in FAULTS]
)
def test_a_fault_is_caught(name, message, shape):
    (check,) = (check for check in checks(shape) if check.name == name)
    with pytest.raises((AssertionError, sharp.ShapeError), match=message):
        check()


def test_every_check_has_a_fault_that_fires_it():
    assert {name for name, _, _ in FAULTS} == set(LAWS)
