"""What a reader sees in a figure."""

from itertools import combinations

import numpy as np


def marked(ax, kind):
    return [artist for artist in ax.get_children() if artist.get_gid() == kind]


def texts(ax, kind):
    found = [it for it in ax.texts if it.get_gid() == kind]
    return [text.get_text().replace("\n", " ") for text in found]


def caption(ax):
    return texts(ax, "caption")[0]


def names(ax):
    return texts(ax, "name")


def dots_of(ax):
    return np.asarray(ax.collections[0].get_offsets())


def assert_legible(ax, *kinds):
    """These texts are on the page, and clear of each other and of every dot."""
    ax.figure.canvas.draw()
    found = [text for text in ax.texts if text.get_gid() in kinds]
    boxes, dots = [it.get_window_extent() for it in found], ax.transData.transform(dots_of(ax))
    assert min(text.get_fontsize() for text in found) >= 6.5
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert not any(box.count_contains(dots) for box in boxes)
    assert all(ax.figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
