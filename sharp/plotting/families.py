"""Many clusters in a few families, which are alike in the data and stand together in the plot."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.colors import to_rgba_array
from numpy.typing import NDArray

from sharp.data.groups import group_means
from sharp.describe.variables import STOP_WORDS

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

MANY_CLUSTERS = 20
HUES = to_rgba_array(
    [
        *("#3f90da", "#e76300", "#2e9e6b", "#832db6", "#bd1f01", "#d9a000"),
        *("#17a2b0", "#d1569b", "#a96b59", "#3b4fa8", "#7f9a22", "#626e91"),
    ]
)
SHADES = (0, -0.28, 0.28, -0.14, 0.14)
PLACE_WEIGHT = 1.0
"""Of the plot's distances beside the data's. More makes families rounder, and less alike."""


def families(model: "ShaRP") -> dict[int, int]:
    """By cluster number, from the largest family down. It is empty if the clusters are few."""
    shapes, seeds = model._model.shapes, model._model.seeds
    if len(shapes) <= MANY_CLUSTERS:
        return {}
    from sklearn.cluster import AgglomerativeClustering  # slow to import
    from sklearn.preprocessing import normalize

    centres = np.array([shape.centre for shape in shapes.values()])
    means = np.zeros((len(model.classes_), seeds.codes.shape[1]))
    found = group_means(seeds.codes.double(), seeds.clusters).numpy()
    means[: len(found)] = found
    # By direction, and by rank from the middle, or a few remote clusters would each be a family.
    places, traits = (normalize(it - it.mean(0)) for it in (centres, means[[*shapes]]))
    ranks = np.linalg.norm(centres - centres.mean(0), axis=1).argsort().argsort()
    places *= np.sqrt(2 * (ranks[:, None] + 0.5) / len(ranks))
    count = min(round(1.15 * len(shapes) ** 0.5), len(HUES))
    ward = AgglomerativeClustering(count)
    groups = ward.fit_predict(np.hstack([PLACE_WEIGHT * places, traits]))
    ranks = np.argsort(-np.bincount(groups), kind="stable").argsort()
    return dict(zip(shapes, ranks[groups].tolist(), strict=True))


def family_colours(model: "ShaRP") -> dict[Any, Any]:
    """By label. A family shares a hue, in shades that differ from one member to the next."""
    colours, seen, labels = {}, Counter[int](), model.classes_.tolist()
    found, shapes = families(model), model._model.shapes
    for cluster in sorted(found, key=lambda it: shapes[it].centre.sum()):
        family = found[cluster]
        colours[labels[cluster]] = shaded(HUES[family], SHADES[seen[family] % len(SHADES)])
        seen[family] += 1
    return colours


def shaded(colours: NDArray[np.floating], amounts: Any) -> NDArray[np.float64]:
    """Toward white by a positive amount, and toward black by a negative one."""
    amounts = np.asarray(amounts)[..., None] * [1, 1, 1, 0]
    return colours + np.abs(amounts) * ((amounts > 0) - colours)


def family_names(found: Mapping[int, int], names: Mapping[int, str]) -> dict[int, str]:
    """The words that are common in the names of a family's members, and rare in the others."""
    words = {code: _phrases(names[code]) for code in found}
    everywhere = Counter(word for own in words.values() for word in own)
    usual = {word for word, count in everywhere.items() if count > len(words) / 2}
    headings = {}
    for family in set(found.values()):
        left = [own - usual for code, own in words.items() if found[code] == family]
        size, chosen = len(left), list[str]()
        while len(chosen) < 2:
            counts = Counter(word for own in left for word in own)
            scores = {
                word: count**2 / everywhere[word] * (1 + 0.3 * word.count(" "))
                for word, count in sorted(counts.items())
                if count >= max(2, size / 5, everywhere[word] * (0.5 if chosen else 0.3))
            }
            if not scores:
                break
            chosen.append(max(scores, key=scores.__getitem__))
            left = [own for own in left if chosen[-1] not in own]
        if len(left) <= 0.7 * size:  # or it wouldn't speak for the family
            headings[family] = ", ".join(chosen)
    repeats = Counter(headings.values())
    return {family: heading for family, heading in headings.items() if repeats[heading] == 1}


def _phrases(name: str) -> set[str]:
    """Single words, and pairs such as "top up" and "not working"."""
    found = set()
    for term in name.split(","):
        words = [it.lower() if it.istitle() else it for it in re.findall(r"[^\W\d_]{2,}", term)]
        telling = set(words) - STOP_WORDS - {"high", "mid", "low"}
        found |= telling
        for first, second in pairwise(words):
            if first in telling | {"no", "not"} and second in telling | {"up"}:
                found.add(f"{first} {second}")
    return found
