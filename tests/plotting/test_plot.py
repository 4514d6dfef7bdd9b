import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba
from matplotlib.path import Path
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

import sharp
from sharp import ShaRP
from sharp.describe import describe_clusters
from sharp.plotting import canvas, dots, plot_decisions, plot_reconstructions
from sharp.plotting.colours import GREY, Colouring
from sharp.plotting.page import figure_of
from sharp.plotting.scene import Scene
from sharp.plotting.style import Style
from tests.plotting.reading import caption, marked, names


@pytest.mark.parametrize("labelled", [False, True])
def test_every_row_is_drawn_and_every_cluster_named(fitted, blobs, labelled):
    X, y = blobs
    ax = sharp.plot(fitted, X, y if labelled else None, outlines=True)
    drawn = np.asarray(ax.collections[0].get_offsets())
    np.testing.assert_allclose(np.sort(drawn, axis=0), np.sort(fitted.transform(X), axis=0))
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == len(ax.patches) == 4
    assert names(ax) == ["0", "1", "2", "3"]
    assert ax.get_aspect() == 1


def test_a_class_keeps_its_colour_in_a_plot_of_other_rows(fitted, blobs):
    X, y = blobs
    whole = sharp.plot(fitted, X, y).get_legend().legend_handles[3].get_color()
    part = sharp.plot(fitted, X[y == 3], y[y == 3]).collections[0].get_facecolors()
    assert (part == whole).all()


def test_labels_stay_text(blobs):
    X, y = blobs
    labels = np.array([r"$\nonsense$", "_hidden", "c", None])[y]
    ax = sharp.plot(ShaRP(random_state=0).fit(X, labels), X, labels)
    ax.figure.canvas.draw()
    listed = [text.get_text() for text in ax.get_legend().get_texts()]
    assert listed == [r"$\nonsense$", "_hidden", "c", "no label"]


def test_a_view_of_part_of_the_rows_says_so_and_keeps_a_rare_cluster(
    digits_model, digits, monkeypatch
):
    monkeypatch.setattr(dots, "MAX_POINTS", 60)
    monkeypatch.setattr(dots, "ALWAYS_SHOWN", 3)
    X, y = digits
    X = np.vstack([X[y == 0][:2], np.tile(X[y == 1], (9, 1))])
    ax = sharp.plot(digits_model, X)
    assert len(ax.collections[0].get_offsets()) == 60
    assert f"Showing 60 of {len(X):,} rows" in caption(ax)
    assert "0" in names(ax)


def test_colour_by_a_feature_or_a_measure(fitted, blobs):
    X, y = blobs
    placed, rows = fitted.place(X), fitted.compared_rows(X)
    for color, values in [
        (2, X[:, 2]),
        (X[:, 0], X[:, 0]),
        ("confidence", placed.confidence),
        ("density", sharp.metrics.density(rows)),
        ("trustworthiness", sharp.metrics.trustworthiness(rows, placed.points, per_row=True)),
    ]:
        drawn = sharp.plot(fitted, X, y, color=color, names=False).collections[0]
        own = np.asarray(drawn.get_offsets())[:, 0].argsort()
        np.testing.assert_array_equal(drawn.get_array()[own], values[placed.points[:, 0].argsort()])
        assert drawn.colorbar is not None
    with pytest.raises(ValueError, match="Did you mean 'novelty'"):
        sharp.plot(fitted, X, color="novel")


@pytest.mark.parametrize(("dims", "kind"), [(1, "rectilinear"), (3, "3d")])
def test_other_dimensions(blobs, dims, kind):
    X, y = blobs[0], blobs[1] % 3
    ax = sharp.plot(ShaRP(n_components=dims, random_state=0).fit(X, y), X, y, outlines=True)
    ax.figure.canvas.draw()
    assert (ax.name, len(marked(ax, "part"))) == (kind, 1)


def test_missing_values_are_drawn_and_identifiers_refused(fitted, blobs):
    X, y = blobs
    ax = sharp.plot(fitted, X, pd.Series(X[:, 0], dtype="Float64").mask(y == 0))
    assert len(ax.collections[0].get_offsets()) == len(X)
    with pytest.raises(ValueError, match="classes or numbers"):
        sharp.plot(fitted, X, [f"row {index}" for index in range(len(X))])


def test_a_found_cluster_isnt_named_like_a_label(blobs):
    ax = sharp.plot(ShaRP(effort=0.3, random_state=0).fit(blobs[0]), *blobs)
    assert names(ax)[0] == "cluster 0"


def test_the_stages_of_a_trajectory_are_bridged_in_order():
    random = np.random.default_rng(0)
    time = random.random(600)
    X = np.outer(time, np.full(10, 12)) + random.normal(size=(600, 10))
    model = ShaRP("square", random_state=0).fit(X, (4 * time).astype(int))
    ax = sharp.plot(model, X)
    ends = [line.get_xydata()[[0, -1]] for line in marked(ax, "link")]
    points, labels = model.transform(X), model.labels_
    nearest = [np.linalg.norm(pair[:, None] - points, axis=2).argmin(1) for pair in ends]
    assert sorted(labels[rows].tolist() for rows in nearest) == [[0, 1], [1, 2], [2, 3]]
    assert "joined in the data" in caption(ax)


@pytest.mark.parametrize("covered", [False, True])
def test_a_name_avoids_a_bridge_or_else_the_bridge_runs_on_beneath_it(covered, monkeypatch):
    if covered:
        monkeypatch.setattr("sharp.plotting.drawing.BRIDGE_WORTH", 0.0)
    dots = np.random.default_rng(0).random((600, 2))
    points, clusters = dots + np.repeat([[0, 0], [0, 1.4], [3, 0]], 200, 0), np.arange(600) // 200
    scene = Scene(points, clusters, ["lower", "upper", "aside"], links={(0, 1): 1.0})
    (ax,) = figure_of(scene, [Colouring(np.ones((600, 4)))], Style()).axes
    assert sorted(names(ax)) == ["aside", "lower", "upper"]
    assert np.isnan(marked(ax, "clear-link")[0].get_xydata()).any() == covered
    assert np.isfinite(marked(ax, "link")[0].get_xydata()).all()


def test_a_hidden_subtype_is_enclosed():
    X, kinds = make_blobs([450, 50, 200], 10, random_state=0)
    model = ShaRP("square", random_state=0).fit(X, kinds // 2)
    ax = sharp.plot(model, X)
    (line,) = marked(ax, "part")
    inside = Path(line.get_paths()[0].vertices).contains_points(model.transform(X))
    assert inside[kinds == 1].mean() > 0.9
    assert inside[kinds != 1].mean() < 0.02
    assert not marked(ax, "link")
    assert "well-separated part" in caption(ax)


def test_noise_is_grey_and_unnamed_and_given_membership_is_said(blobs):
    X, y = blobs[0], np.where(np.arange(400) < 40, -1, blobs[1])
    model = ShaRP(noise_label=-1, membership="given", random_state=0).fit(X, y)
    ax = sharp.plot(model, X, y)
    grey = (ax.collections[0].get_facecolors() == to_rgba(GREY)).all(1)
    assert grey.tolist() == [True] * 40 + [False] * 360
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [*names(ax), "noise"]
    assert "given rather than learned" in caption(ax)


def test_a_row_unlike_the_training_data_is_ringed(digits_model, digits):
    X = np.vstack([digits[0][:200], 16 - digits[0][0]])
    (rings,) = marked(sharp.plot(digits_model, X), "novel")
    np.testing.assert_allclose(rings.get_offsets(), digits_model.transform(X[-1:]))


@pytest.mark.parametrize("kind", ["svg", "pdf"])
def test_the_same_figure_gives_the_same_file(digits_model, digits, tmp_path, kind):
    paths = [tmp_path / f"{name}.{kind}" for name in "ab"]
    for path in paths:
        canvas.save(sharp.plot(digits_model, digits[0][:50]).figure, path)
    assert paths[0].read_bytes() == paths[1].read_bytes()


@pytest.mark.parametrize("classifier", [LogisticRegression(), LinearSVC()], ids=["proba", "plain"])
def test_a_decision_map_has_the_classifiers_colour_under_each_row(digits_model, digits, classifier):
    X, y = digits[0][:300], np.where(digits[1][:300] == 0, "zero", "other")
    ax = plot_decisions(digits_model, classifier.fit(X, y), X, y, resolution=60)
    pixels, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    across, up = ax.collections[0].get_offsets().data.T
    rows = ((top - up) / (top - bottom) * pixels.shape[0]).astype(int)
    columns = ((across - left) / (right - left) * pixels.shape[1]).astype(int)
    assert (pixels[rows, columns, :3] == ax.collections[0].get_facecolors()[:, :3]).mean() > 0.97
    assert "of 300 rows" in caption(ax)


def test_a_tile_shows_the_reconstruction_at_its_place(digits_model):
    image = plot_reconstructions(digits_model, tiles=10, cmap="gray").images[0]
    left, right, _, top = image.get_extent()
    step = (right - left) / (image.get_array().shape[1] / 10)
    wanted = digits_model.inverse_transform([[left + 2.5 * step, top - 4.5 * step]])
    assert np.corrcoef(image.get_array()[41:49, 21:29, 0].ravel(), wanted)[0, 1] > 0.99
    with pytest.raises(ValueError, match="aren't an image"):
        plot_reconstructions(digits_model, (5, 5))


@pytest.mark.parametrize("form", [lambda X: X + 1e9, sparse.csr_array], ids=["offset", "sparse"])
def test_features_that_set_a_cluster_apart_and_vary_across_it(form):
    random, y = np.random.default_rng(0), np.arange(300) % 3
    X = random.normal(size=(300, 8)) * np.r_[np.full(7, 0.3), 0]
    X[:, :3] += 9 * np.eye(3)[y]
    X[np.arange(300), 3 + y] = random.uniform(-4, 4, 300)
    model = ShaRP(random_state=0).fit(form(X), y)
    found = describe_clusters(model, form(X), top=1).set_index("role")
    assert found["feature"].tolist() == [0, 3, 1, 4, 2, 5]
    own, others = X[y == 0, 0], X[y != 0, 0]
    d = (own.mean() - others.mean()) / np.sqrt((own.var() + others.var()) / 2)
    assert found.loc["sets apart", "score"].iloc[0] == pytest.approx(d)
    points = model.transform(form(X))[y == 0]
    explained = LinearRegression().fit(points, X[y == 0, 3]).score(points, X[y == 0, 3])
    assert found.loc["varies across", "score"].iloc[0] == pytest.approx(
        1 - (1 - explained) * 99 / 97
    )
