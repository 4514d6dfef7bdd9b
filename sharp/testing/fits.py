"""Short fits with a shape, by both methods, and a round trip through a model file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.datasets import make_blobs

from sharp.errors import LabelWarning, ShapeError
from sharp.estimator import ShaRP, load
from sharp.shapes.contract import Shape
from sharp.shapes.parameters import ParameterSpace
from sharp.shapes.registry import find, register, unregister
from sharp.testing.probing import require

X, Y = make_blobs(300, 5, centers=3, random_state=0)
EFFORTS = {"transport": 0.3, "variational": 0.03}
INSIDE = 0.99


def fit(space: ParameterSpace, method: str) -> None:
    model = _fitted(space, method)
    points, clusters = model.transform(X), model.predict(X)
    require(bool(np.isfinite(points).all()), "The plot has points that aren't finite.")
    inside = sum(int(it.contains(points[clusters == c]).sum()) for c, it in model.shapes_.items())
    require(
        inside >= INSIDE * len(X),
        f"Only {inside} of {len(X)} rows lie in the support of their cluster's shape.",
    )
    require(
        np.allclose(model.transform(X[::-7]), points[::-7], atol=1e-4 * np.ptp(points)),
        "A row's place depends on the other rows, or changes from call to call.",
    )


def save_and_load(space: ParameterSpace) -> None:
    with TemporaryDirectory() as folder, _findable(type(space.shape)):
        for method in EFFORTS:
            model, path = _fitted(space, method), Path(folder, method)
            model.save(path)
            loaded = load(path)
            require(
                all(
                    dict(it.shape) == dict(model.shapes_[c].shape)
                    for c, it in loaded.shapes_.items()
                ),
                "The options change when saved. Each must survive pydantic's JSON.",
            )
            require(
                np.array_equal(loaded.transform(X), model.transform(X)),
                f"A {method} model moves its rows when it is saved and loaded.",
            )


@lru_cache(maxsize=len(EFFORTS))
def _fitted(space: ParameterSpace, method: Any) -> ShaRP:
    model = ShaRP(space.shape, method=method, n_components=space.dims, effort=EFFORTS[method])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LabelWarning)  # so short a fit may not learn the labels
        return model.set_params(random_state=0, verbose=False).fit(X, Y)


@contextmanager
def _findable(shape: type[Shape]) -> Iterator[None]:
    """A model file names its shape, so one that isn't installed is registered for a while."""
    try:
        find(shape.name)
    except ShapeError:
        register(shape)
    else:
        yield
        return
    try:
        yield
    finally:
        unregister(shape.name)
