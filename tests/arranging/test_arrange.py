from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

import sharp
from sharp.arranging import Order, arrange_points, guides
from sharp.arranging.archetypes import archetype_mixtures
from sharp.arranging.guides import written
from sharp.arranging.matching import transport

SQUARE = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
TRIANGLE = np.array([[0.0, 0], [1, 0], [0.5, 0.87]])
ELL = np.array([[0.0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]])
RANDOM = np.random.default_rng(0)
POINTS, VALUES = RANDOM.random((400, 2)), pd.Series(RANDOM.lognormal(size=400), name="price")


def in_one(outline, points=POINTS, features=None, **order):
    return arrange_points(
        points, np.zeros(len(points), int), {0: outline}, Order(**order), features
    )


def each_shape(model, X):
    labels = model.predict(X)
    return [(shape, labels == label) for label, shape in model.shapes_.items()]


def test_rows_rise_along_both_axes_and_stay_in_their_shapes(fitted, blobs):
    X, before = blobs[0], fitted.transform(blobs[0])
    Z = sharp.arrange(fitted, X, across=0, up=X[:, 1])
    for shape, rows in each_shape(fitted, X):
        assert shape.contains(Z[rows]).all()
        if not fitted._model.is_variational:  # whose thin, slanted shapes tie x to y
            assert spearmanr(X[rows, 0], Z[rows, 0])[0] > 0.9
            assert spearmanr(X[rows, 1], Z[rows, 1])[0] > 0.9
    np.testing.assert_array_equal(fitted.transform(X), before)
    np.testing.assert_array_equal(sharp.arrange(fitted, X), before)


@pytest.mark.parametrize(("role", "axis"), [("across", 0), ("up", 1)])
def test_one_axis_is_exact_even_and_keeps_neighbours_along_the_other(role, axis):
    Z = in_one(SQUARE, **{role: VALUES}).points
    assert (np.diff(Z[VALUES.argsort(), axis]) >= 0).all()
    assert np.histogram2d(*Z.T, 3, [[0, 1], [0, 1]])[0] == pytest.approx(400 / 9, rel=0.3)
    assert pdist(Z).min() > 0.9 / 20
    nearest = KDTree(POINTS).query(POINTS, 2)[1][:, 1]
    assert np.abs(Z[nearest, 1 - axis] - Z[:, 1 - axis]).mean() < 0.12  # by chance, 1/3


def test_a_concave_outline_is_filled_and_its_hollow_left_empty():
    Z = in_one(ELL, across=VALUES).points
    quarters = np.histogram2d(*Z.T, 2, [[0, 2], [0, 2]])[0]
    assert quarters.ravel() == pytest.approx([133, 133, 133, 0], rel=0.15)


def test_categories_fill_bands_in_their_own_order_with_their_shares():
    levels = pd.Categorical.from_codes(np.repeat([2, 0, 1, -1], [100, 200, 60, 40]), [*"zma"])
    found = in_one(SQUARE, across=pd.Series(levels), up=VALUES)
    x, y = found.points.T
    ranges = [x[levels.codes == code] for code in (0, 1, 2, -1)]
    assert all(a.max() <= b.min() for a, b in pairwise(ranges))
    assert spearmanr(VALUES[:100], y[:100])[0] > 0.99
    shares = dict(it.texts for it in guides(found) if it.kind == "band")
    assert shares == {"z": "50%", "m": "15%", "a": "25%", "missing": "10%"}


def test_missing_numbers_come_last_and_stay_out_of_the_range():
    values = pd.Series(np.r_[np.full(50, np.nan), np.arange(350.0)])
    found = in_one(SQUARE, across=values)
    assert found.points[:50, 0].min() >= found.points[50:, 0].max()
    (ruler,) = guides(found)
    assert ruler.texts == ["0", "174", "349"]
    assert ruler.points[2, 0] == found.points[-1, 0]


@pytest.mark.parametrize("outline", [SQUARE, TRIANGLE])
def test_outward_rises_from_the_middle(outline):
    Z = in_one(outline, outward=VALUES).points
    assert spearmanr(VALUES, np.linalg.norm(Z - outline.mean(0), axis=1))[0] > 0.95


def test_shares_lie_at_their_own_place_in_a_triangle():
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 400)
    found = in_one(TRIANGLE, corners=pd.DataFrame(100 * shares, columns=["sand", "silt", "clay"]))
    clockwise = TRIANGLE[[2, 1, 0]]
    assert np.linalg.norm(found.points - shares @ clockwise, axis=1).mean() < 0.05
    assert {it.texts[0]: [*it.points[0]] for it in guides(found)}["sand"] == [0.5, 0.87]


def test_a_squares_rounded_corners_count_as_four(digits_model, digits):
    X = digits[0][:400]
    Z = sharp.arrange(digits_model, X, corners=list(np.random.default_rng(0).random((4, 400))))
    assert len(np.unique(Z, axis=0)) == 400
    with pytest.raises(ValueError, match=r"names 3 columns, but .* has 4 corners"):
        sharp.arrange(digits_model, X, corners=[20, 21, 28])


def test_archetypes_are_the_extremes_that_rows_are_mixed_from():
    random = np.random.default_rng(0)
    shares = random.dirichlet([0.6] * 3, 900)
    found = archetype_mixtures(shares @ random.normal(size=(3, 12)) + 50, 3)
    assert (np.corrcoef(shares.T, found.T)[:3, 3:].max(1) > 0.98).all()


def test_a_grid_has_a_cell_for_each_row_and_keeps_neighbours(digits_model, digits):
    X = digits[0][:1400]
    Z, plain = sharp.arrange(digits_model, X, grid=True), digits_model.transform(X)
    cells = Z / pdist(Z).min()
    np.testing.assert_allclose(cells, cells.round(), atol=1e-6)
    assert all(shape.contains(Z[rows]).all() for shape, rows in each_shape(digits_model, X))
    assert sharp.metrics.recall(X, Z) > 0.85 * sharp.metrics.recall(X, plain)


def test_equal_rows_noise_and_overlapping_shapes_share_no_cell():
    clusters, outlines = np.arange(300) % 3, {0: SQUARE, 1: SQUARE + 0.3}
    found = arrange_points(np.full((300, 2), 0.5), clusters, outlines, Order(grid=True))
    assert pdist(found.points).min() == pytest.approx(found.cell)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("order", ["across", "outward", "archetypes", "grid"])
def test_a_cluster_of_very_few_rows(count, order):
    asked = {order: VALUES[:count] if order in ("across", "outward") else True}
    found = in_one(TRIANGLE, POINTS[:count], POINTS[:count], **asked)
    assert len(np.unique(found.points, axis=0)) == count
    assert found.outlines[0].contains(found.points).all()


def test_transport_by_blocks_is_close_to_the_best():
    random = np.random.default_rng(0)
    targets, sites = random.normal(size=(900, 2)), random.random((900, 2))
    chosen, best = transport(targets, sites), linear_sum_assignment(-targets @ sites.T)[1]
    assert sorted(chosen) == [*range(900)]
    assert np.diag(cdist(sites[chosen], sites[best])).mean() < 1 / 30


def test_a_frames_columns_are_ordered_as_what_they_hold():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": random.normal(size=200), "b": random.normal(size=200)}, range(200, 0, -1)
    )
    X["typed"] = [" " if row == 7 else str(row) for row in range(200)]
    X.iloc[::20, 0] = -999
    model = sharp.ShaRP("square", n_clusters=1, effort=0.3, random_state=0).fit(X)
    x = sharp.arrange(model, X, across="typed")[:, 0]
    assert (np.diff(np.delete(x, 7)) >= 0).all()
    assert x[7] == x.max()
    assert sharp.arrange(model, X, across="a")[::20, 0].min() > np.quantile(x, 0.9)
    days = pd.date_range("2020", periods=200)[::-1]
    assert (np.diff(sharp.arrange(model, X, up=days)[:, 1]) <= 0).all()


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"across": "confidense"}, "Did you mean 'confidence'"),
        ({"across": [1, 2]}, "one value for each of the 200 rows"),
        ({"up": np.full(200, np.nan)}, "no values"),
        ({"up": [f"row {it}" for it in range(200)]}, "200 different texts"),
        ({"across": 20, "outward": 21}, "in one way"),
        ({"corners": "abc"}, "'auto', or a column for each"),
        ({"across": 64}, "X has 64"),
    ],
)
def test_a_bad_order_is_refused(digits_model, digits, asked, message):
    with pytest.raises(ValueError, match=message):
        sharp.arrange(digits_model, digits[0][:200], **asked)


def test_round_shapes_have_no_corners_and_solids_no_order():
    turns = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    with pytest.raises(ValueError, match="shapes are round"):
        in_one(np.c_[np.cos(turns), np.sin(turns)], features=POINTS, archetypes=True)
    with pytest.raises(ValueError, match="n_components=2"):
        in_one(SQUARE, np.zeros((5, 3)), grid=True)


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([1999, 2007], ["1999", "2007"]),
        ([-0.01234, 18.25], ["−0.0123", "18.2"]),
        ([0.99991, 0.99998], ["0.9999", "1"]),
        ([25_000, 6_230_000], ["25,000", "6.23M"]),
        ([2e-9, 3e12], ["2e−9", "3e12"]),
    ],
)
def test_a_range_is_written_briefly_and_its_ends_differ(values, texts):
    assert written(values) == texts
