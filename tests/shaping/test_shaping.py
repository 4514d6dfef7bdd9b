"""Shapes are learned, regularizers act, and rows fill what `shapes_` describes."""

from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pytest
from measures import hull_area, inside_hull, moved
from scipy.spatial import KDTree
from sklearn.datasets import make_blobs

import sharp
from sharp import ShaRP
from sharp.shapes.builtin.triangle import Triangle

SHAPES = ["ellipse", "square", "triangle"]


def learned(model, name):
    return np.array([shape.params[name] for shape in model.shapes_.values()])


@pytest.mark.parametrize(
    ("shape", "name", "target"),
    [
        ("ellipse", "scale", 1),
        ("ellipse", "centre", 0),
        ("square", "scale", 1),
        ("square", "centre", 0),
        ("triangle", "concentration", 1),
        ("triangle", "scale", 1),
        ("triangle", "translation", 0),
    ],
)
def test_a_regularizers_weight_moves_its_parameter_and_the_projection(
    quick, blobs, shape, name, target
):
    X, y = blobs
    if target:
        X = X + np.linspace(-4, 4, len(X))[:, None]  # long clusters, which pull against the prior
    loose, tight = (quick(shape, regularizer_weights={name: w}).fit(X, y) for w in (0, 30))
    errors = [np.abs(learned(model, name) - target).mean() for model in (loose, tight)]
    # Positions can shrink only until the shapes touch.
    assert errors[1] < (0.95 if target == 0 else 0.8) * errors[0]
    assert moved(loose.transform(X), tight.transform(X)) > 0.002


def test_every_free_parameter_is_learned(method, blobs):
    X, y = blobs
    X = X + np.linspace(-4, 4, len(X))[:, None]  # round clusters would leave an even shape as it is
    fitted = ShaRP("triangle", method=method, random_state=0).fit(X, y)
    for name, start in {"concentration": 1, "angle": 0, "scale": 1, "translation": 0}.items():
        assert np.abs(learned(fitted, name) - start).max(axis=0).min() > 0.01


@pytest.mark.parametrize("shape", SHAPES)
def test_rows_lie_in_their_support(quick, blobs, shape):
    model = quick(shape)
    Z = model.fit_transform(*blobs)
    for label, learned_shape in model.shapes_.items():
        assert learned_shape.contains(Z[model.labels_ == label]).all()
        assert not learned_shape.contains(Z + 1000).any()


def test_params_and_size_give_the_triangle_in_the_plot(digits_model, digits):
    model = digits_model.reshape("triangle")
    Z, drawn = model.transform(digits[0]), model.predict(digits[0])
    for label, shape in model.shapes_.items():
        cos, sin = np.cos(shape.params["angle"][0]), np.sin(shape.params["angle"][0])
        base = np.array([[0, 0], [0.5, 3**0.5 / 2], [1, 0]]) * shape.params["scale"]
        corners = shape.size * (base @ [[cos, sin], [-sin, cos]] + shape.params["translation"])
        assert inside_hull(corners, Z[drawn == label]).all()
        assert hull_area(Z[drawn == label]) > 0.75 * hull_area(corners)


def test_frozen_translation_gives_a_fan_about_one_point(method, blobs):
    model = ShaRP("triangle", shape_params={"translate": False}, method=method, random_state=0)
    Z = model.fit_transform(*blobs)
    assert not learned(model, "translation").any()
    bearings = np.exp(1j * np.arctan2(Z[:, 1], Z[:, 0]))
    headings = np.array([bearings[model.labels_ == label].mean() for label in range(4)])
    assert np.abs(headings).min() > 0.85
    assert np.diff(np.sort(np.angle(headings))).min() > 0.4
    assert all(shape.contains([0, 0]) for shape in model.shapes_.values())


@pytest.mark.parametrize(
    ("shape", "options"),
    [*((name, None) for name in SHAPES), ("triangle", {"translate": False})],
)
@pytest.mark.parametrize("classes", [3, 30])
def test_shapes_dont_overlap_even_where_classes_do(shape, options, classes):
    X, y = make_blobs(40 * classes, 5, centers=classes, cluster_std=3, random_state=1)
    model = ShaRP(shape, shape_params=options, random_state=0).fit(X, y)
    assert len(model.shapes_) == classes
    mixes = np.random.default_rng(0).dirichlet([0.3] * 3, 200)
    for first, second in permutations(model.shapes_.values(), 2):
        probes = mixes @ second.outline if shape == "triangle" else second.outline
        assert not inside_hull(first.outline, 0.999 * probes + 0.001 * second.centre).any()


def test_area_follows_the_row_count_down_to_a_floor():
    X, y = make_blobs([800, 400, 4], 5, random_state=0)
    large, half, rare = (s.area for s in ShaRP("square", random_state=0).fit(X, y).shapes_.values())
    assert large / half == pytest.approx(2, rel=0.15)
    assert 0.04 < rare / large < 0.15


@pytest.mark.parametrize("seed", range(8))
def test_the_data_decides_an_ellipses_orientation(seed):
    X = np.random.default_rng(seed).normal(size=(600, 2)) * [8, 1]
    plain = ShaRP(shape_strength=0, random_state=seed).fit(X)
    layouts = plain.transform(X), plain.reshape(shape_strength=1).transform(X)
    (_, _, before), (_, spread, after) = (np.linalg.svd(Z - Z.mean(0), False) for Z in layouts)
    assert abs(before[0] @ after[0]) > 0.95
    assert spread[0] > 1.15 * spread[1]


def in_unit_square(count, seed):
    """A cluster's rows and its outline, scaled to the unit square."""
    X, y = make_blobs([count, 1000], 8, random_state=seed)
    model = ShaRP("square", random_state=seed)
    outline = model.fit(X, y).shapes_[0].outline
    low, size = outline.min(0), np.ptp(outline, axis=0)
    return (model.transform(X[y == 0]) - low) / size, (outline - low) / size


@pytest.mark.parametrize("count", [30, 300, 5000])
def test_a_cluster_fills_its_square_evenly(count):
    # One fit has too few cells to tell their variance.
    fits = [in_unit_square(count, seed)[0] for seed in range(6)]
    grid = {"bins": round(count**0.5 / 2), "range": [(0, 1)] * 2}
    cells = np.array([np.histogram2d(*unit.T, **grid)[0] for unit in fits])
    # For points placed at random, the variance of a cell's count equals its mean.
    assert cells.var() < 0.8 * cells.mean()


@pytest.mark.parametrize("count", [30, 300, 5000])
def test_a_cluster_fills_its_square_to_the_corners(count):
    (unit, edge), spacing = in_unit_square(count, 0), count**-0.5
    corners = edge[(edge @ [[1, 1, -1, -1], [1, -1, 1, -1]]).argmax(0)]
    # Among thousands of rows, a corner looks crisp if it is reached to a few hundredths.
    assert KDTree(unit).query(corners)[0].max() < max(1.6 * spacing, 0.035)
    rim = np.minimum(unit, 1 - unit).min(1) < spacing
    assert rim.mean() < 1.15 * (1 - (1 - 2 * spacing) ** 2)
    # In a lattice, every point would be equally far from its nearest.
    gaps = KDTree(unit).query(unit, 2)[0][:, 1]
    assert gaps.std() > 0.15 * gaps.mean()


@pytest.mark.parametrize("columns", [5, 40])
def test_rows_past_the_sample_fill_the_shape_without_a_pile(columns):
    X = np.random.default_rng(0).standard_t(5, size=(30_000, columns))
    Z = ShaRP("square", random_state=0, max_rows=3000).fit_transform(X)
    unit = (Z - Z.min(0)) / np.ptp(Z, axis=0)
    cells = np.histogram2d(*unit.T, bins=6)[0] * 36 / len(Z)
    assert 0.55 < cells.min() < cells.max() < 1.7
    assert np.mean(np.minimum(unit, 1 - unit).min(1) < 0.01) < 0.06


def test_a_shape_per_class(quick, blobs):
    model = quick({0: "square", 1: "triangle"}, shape_params={"omega": 9}, effort=1)
    Z = model.fit_transform(*blobs)
    names = {label: each.shape.name for label, each in model.shapes_.items()}
    assert names == {0: "square", 1: "triangle", 2: "ellipse", 3: "ellipse"}
    assert model.shapes_[0].shape.omega == 9
    assert all(s.contains(Z[model.labels_ == c]).all() for c, s in model.shapes_.items())


def test_strength_runs_from_the_plain_layout_to_the_shapes(quick, blobs):
    none, half, full = (
        quick("square", shape_strength=s).fit_transform(*blobs) for s in (0, 0.5, 1)
    )
    np.testing.assert_allclose(half, (none + full) / 2, atol=1e-5)
    assert moved(full, none) > 0.01


def test_the_plain_layout_doesnt_depend_on_the_shape(blobs):
    first, second = (
        ShaRP(s, shape_strength=0, random_state=0).fit_transform(*blobs) for s in SHAPES[:2]
    )
    np.testing.assert_array_equal(first, second)


def test_reshape_gives_a_new_model_with_the_same_clusters(fitted, blobs):
    X, _ = blobs
    before = fitted.transform(X)
    squares = fitted.reshape("square", {"omega": 30})
    Z = squares.transform(X)
    np.testing.assert_array_equal(fitted.transform(X), before)
    np.testing.assert_array_equal(squares.predict(X), fitted.labels_)
    assert (fitted.shape, squares.shape, squares.shapes_[0].shape.omega) == (
        "triangle",
        "square",
        30,
    )
    for label in range(4):
        own = Z[squares.labels_ == label]
        assert hull_area(own) > 0.85 * np.ptp(own, axis=0).prod()
    assert np.mean((squares.inverse_transform(Z) - X) ** 2) < 0.1 * X.var()


def test_reshape_equals_fitting_that_shape(blobs):
    reshaped = ShaRP(random_state=0).fit(*blobs).reshape("square")
    direct = ShaRP("square", random_state=0).fit_transform(*blobs)
    np.testing.assert_array_equal(reshaped.transform(blobs[0]), direct)


@pytest.mark.parametrize("dims", [1, 3])
def test_other_dimensions(quick, blobs, dims):
    model = quick("square", n_components=dims)
    Z = model.fit_transform(*blobs)
    assert Z.shape == (400, dims)
    assert all(s.contains(Z[model.labels_ == c]).all() for c, s in model.shapes_.items())
    assert model.inverse_transform(Z).shape == blobs[0].shape


def test_frozen_parameters_stay_put_and_are_saved(quick, blobs, tmp_path):
    model = quick({0: "triangle"}, frozen_params=["angle", "concentration"]).fit(*blobs)
    model.save(tmp_path / "model")
    loaded = sharp.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.transform(blobs[0]), model.transform(blobs[0]))
    assert not learned(loaded, "angle").any()
    assert (loaded.shapes_[0].params["concentration"] == 1).all()
    assert (learned(loaded, "scale") != 1).all()


@pytest.mark.parametrize("strength", [0.5, 1])
def test_clusters_are_patches_on_one_sphere(quick, blobs, strength):
    X, y = blobs
    model = quick("sphere", n_components=3, shape_strength=strength).fit(X, y)
    Z = model.transform(np.vstack([X, 50 * X]))
    np.testing.assert_allclose(np.linalg.norm(Z, axis=1), 1, atol=1e-6)
    for label, patch in model.shapes_.items():
        assert strength < 1 or patch.contains(Z[:400][model.labels_ == label]).all()
    assert np.mean((model.inverse_transform(Z[:400]) - X) ** 2) < 0.5 * X.var()


@pytest.mark.parametrize("sizes", [[500, 20], [40] * 30])
def test_patches_dont_overlap_and_are_filled(sizes):
    X, y = make_blobs(sizes, 5, cluster_std=0.3, random_state=1)
    model = ShaRP("sphere", n_components=3, random_state=0)
    Z = model.fit_transform(X, y)
    caps = list(zip(learned(model, "direction"), learned(model, "radius")[:, 0], strict=True))
    for (first, reach), (second, other_reach) in combinations(caps, 2):
        assert np.arccos(first @ second) > reach + other_reach
    direction, radius = caps[0]
    shares = (1 - Z[model.labels_ == 0] @ direction) / (1 - np.cos(radius))
    assert shares.mean() == pytest.approx(0.5, abs=0.1)


def test_a_solid_layout_goes_onto_the_sphere_but_not_the_reverse(blobs):
    X, y = blobs
    Z = ShaRP(n_components=3, effort=0.3, random_state=0).fit(X, y).reshape("sphere").transform(X)
    np.testing.assert_allclose(np.linalg.norm(Z, axis=1), 1)
    with pytest.raises(sharp.ShapeError, match="too flat"):
        ShaRP("sphere", n_components=3, effort=0.3).fit(X, y).reshape("cube")


def ring_of(sizes, shape, dims=2, init=None):
    """Four clusters around the origin, and perhaps a fifth on it."""
    centres = 20 * np.array([[1, 0], [0, 1], [-1, 0], [0, -1], [0, 0]])[: len(sizes)]
    X, y = make_blobs(sizes, centers=centres, random_state=0)
    model = ShaRP(shape, n_components=dims, effort=0.5, random_state=len(sizes) + bool(init))
    Z = model.fit_transform(X, y, init=init)
    assert all(each.contains(Z[y == label]).all() for label, each in model.shapes_.items())
    return model


@pytest.mark.parametrize(("shape", "dims"), [("triangle", 2), ("sphere", 3)])
def test_a_refit_without_changes_moves_no_shape(shape, dims):
    before = ring_of([100] * 4, shape, dims)
    for label, after in ring_of([100] * 4, shape, dims, before).shapes_.items():
        np.testing.assert_allclose(after.outline, before.shapes_[label].outline, atol=1e-6)


@pytest.mark.parametrize("growth", [0.5, 2])
def test_kept_shapes_grow_in_place_and_a_new_one_stays_clear(growth):
    before = ring_of([100] * 4, "square")
    after = ring_of([round(100 * growth), *[100] * 4], "square", init=before).shapes_
    assert after[0].area == pytest.approx(growth * after[1].area, rel=1e-4)
    assert after[4].area == pytest.approx(after[1].area, rel=1e-4)
    for label, old in before.shapes_.items():
        np.testing.assert_array_equal(after[label].params["scale"], old.params["scale"])
        assert np.linalg.norm(after[label].centre - old.centre) < 0.1
    for first, second in permutations(after.values(), 2):
        assert not first.contains(second.outline).any()


@pytest.mark.parametrize("ratio", [3, 10, 30])
@pytest.mark.parametrize("shape", ["square", "ellipse", "laplace"])
def test_only_a_regularizer_holds_the_proportions_back(shape, ratio):
    X = np.random.default_rng(0).uniform(-1, 1, (600, 2)) * [ratio, 1]
    free, held = (
        ShaRP(shape, regularizer_weights=weights, random_state=0).fit(X, [0] * 600, layout=X)
        for weights in ({"scale": 0}, None)
    )
    (ratio_free, ratio_held) = (
        max(s) / min(s) for s in (learned(it, "scale")[0] for it in (free, held))
    )
    assert ratio_free == pytest.approx(ratio, rel=0.15)
    assert 1.2 < ratio_held < 3


@pytest.mark.parametrize("role", ["angle", None])
def test_a_regularizer_on_its_angle_doesnt_pile_a_fan_up(role):
    class Leaning(Triangle):
        def params(self, dims):
            return [
                replace(it, role=role) if it.name == "angle" else it for it in super().params(dims)
            ]

        @sharp.regularizer(1e-4)
        def angle(self, params):
            return params["angle"].square().sum(-1)

    X, y = make_blobs(400, 5, centers=8, random_state=0)
    model = ShaRP(Leaning(translate=False), random_state=0)
    Z = model.fit_transform(X, y)
    assert (sum(shape.contains(Z) for shape in model.shapes_.values()) == 1).all()


def test_shapes_that_cant_move_apart_are_reported(blobs):
    with pytest.warns(UserWarning, match="Some shapes overlap"):
        ShaRP("triangle", frozen_params=["translation", "angle"], random_state=0).fit(*blobs)


def test_a_parameters_penalty_is_weighed_by_name(blobs):
    options = {"method": "variational", "effort": 0.15, "random_state": 0}
    loose, tight = (
        ShaRP(regularizer_weights={"centre_penalty": weight}, **options).fit(*blobs)
        for weight in (0, 5)
    )
    assert np.abs(learned(tight, "centre")).mean() < 0.2 * np.abs(learned(loose, "centre")).mean()
