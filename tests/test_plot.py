import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import sharp
from sharp import ShaRP
from sharp.plotting import figure


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def texts(ax):
    return [text.get_text() for text in ax.texts]


@pytest.mark.parametrize("labelled", [False, True])
def test_every_row_is_drawn_and_every_cluster_named(fitted, blobs, labelled):
    X, y = blobs
    ax = sharp.plot(fitted, X, y if labelled else None, outlines=True)
    drawn = np.asarray(ax.collections[0].get_offsets())
    np.testing.assert_array_equal(np.sort(drawn, axis=0), np.sort(fitted.transform(X), axis=0))
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == len(ax.patches) == 4
    assert texts(ax)[1:] == ["0", "1", "2", "3"]
    assert ax.get_aspect() == 1


def test_a_class_keeps_its_colour_in_a_plot_of_other_rows(fitted, blobs):
    X, y = blobs
    whole = sharp.plot(fitted, X, y).get_legend().legend_handles[3].get_color()
    part = sharp.plot(fitted, X[y == 3], y[y == 3]).collections[0].get_facecolors()
    assert (part == whole).all()


def test_labels_stay_text(blobs):
    X, y = blobs
    names = np.array([r"$\nonsense$", "_hidden", "c", None])[y]
    ax = sharp.plot(ShaRP(random_state=0).fit(X, names), X, names)
    ax.figure.canvas.draw()
    listed = [text.get_text() for text in ax.get_legend().get_texts()]
    assert listed == [r"$\nonsense$", "_hidden", "c", "no label"]


def test_a_view_of_part_of_the_rows_says_so(fitted, blobs, monkeypatch):
    monkeypatch.setattr(figure, "MAX_POINTS", 100)
    ax = sharp.plot(fitted, *blobs)
    assert len(ax.collections[0].get_offsets()) == 100
    assert "Showing 100 of 400 rows" in texts(ax)[0]


def test_a_continuous_value_colours_the_points(fitted, blobs):
    X, _ = blobs
    ax = sharp.plot(fitted, X, X[:, 0])
    np.testing.assert_array_equal(np.sort(ax.collections[0].get_array()), np.sort(X[:, 0]))
    assert ax.collections[0].colorbar is not None


@pytest.mark.parametrize(("dims", "kind"), [(1, "rectilinear"), (3, "3d")])
def test_other_dimensions(blobs, dims, kind):
    ax = sharp.plot(ShaRP(n_components=dims, random_state=0).fit(*blobs), *blobs)
    ax.figure.canvas.draw()
    assert ax.name == kind


def test_missing_values_are_drawn_and_identifiers_refused(fitted, blobs):
    X, y = blobs
    ax = sharp.plot(fitted, X, pd.Series(X[:, 0], dtype="Float64").mask(y == 0))
    assert len(ax.collections[0].get_offsets()) == len(X)
    with pytest.raises(ValueError, match="classes or numbers"):
        sharp.plot(fitted, X, [f"row {index}" for index in range(len(X))])


def test_a_found_cluster_isnt_named_like_a_label(blobs):
    ax = sharp.plot(ShaRP(effort=0.3, random_state=0).fit(blobs[0]), *blobs)
    assert texts(ax)[1] == "cluster 0"
