"""A fitted model's `transform` as an ONNX file, which runs without Python or torch."""

import json
import os
import warnings
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils.validation import check_is_fitted

from sharp.atomic import replacing
from sharp.errors import ModelFileError, needs_extra
from sharp.files.recipe import Recipe

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

PROBES_PER_CLUSTER = 8
MAX_PROBE_CELLS = 2**24
TOLERANCE = 1e-4


def to_onnx(model: "ShaRP", path: str | os.PathLike[str], *, dtype: DTypeLike = "float64") -> None:
    """Write an ONNX model that gives what `model.place` does, after checking that it does.

    Its input is `X`, (rows, features), of `dtype`: float64 or float32. Its outputs are `points`,
    `cluster`, `confidence` and `novelty`. A model from the command line also fills in NaN, and
    scales counts, as that did.
    """
    check_is_fitted(model)
    dtype = np.dtype(dtype)
    if model._model.is_variational:
        raise ValueError(
            "Only method='transport' can be exported: ONNX can't draw a plugin's noise."
        )
    if dtype not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float64 or float32, not {dtype}.")
    with needs_extra("onnx"):
        import onnx
        import onnxruntime
        import onnxscript  # noqa: F401 (torch's exporter needs it)

        from sharp.export.assembly import assembled

    recipe = Recipe.of(model)
    exported = assembled(model._model, model.classes_, recipe, dtype)
    exported.producer_name, exported.producer_version = "sharp", version("sharp-projection")
    if recipe.names is not None:
        onnx.helper.set_model_props(exported, {"features": json.dumps(recipe.names)})
    content = exported.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    _check(session, model, recipe, dtype)
    if count := len(model._model.operator("clusters").keys):
        warnings.warn(
            f"{count:,} training rows are drawn in their given class only because the model "
            "recognises them. The ONNX model puts them in their predicted class, like new rows.",
            stacklevel=2,
        )
    with replacing(path) as draft:
        draft.write_bytes(content)


def _check(session: Any, model: "ShaRP", recipe: Recipe, dtype: np.dtype[Any]) -> None:
    """On typical rows from all over each shape, since a model holds no real ones."""
    random = np.random.default_rng(0)
    places = np.vstack(
        [
            shape.centre + random.random((PROBES_PER_CLUSTER, 1)) * (edge - shape.centre)
            for shape in model.shapes_.values()
            for edge in [random.choice(shape.outline, PROBES_PER_CLUSTER)]
        ]
    )
    places = random.permutation(places)[: max(MAX_PROBE_CELLS // model.n_features_in_, 2)]
    rows = recipe.undo(model.inverse_transform(places))
    # Slightly off, so that none is a training row that the model would recognise.
    rows = (rows + 1e-3 * rows.std(0) * random.random(rows.shape)).astype(dtype)
    points, _, confidence, novelty = session.run(None, {"X": rows})
    wanted = model.place(recipe.apply(rows.astype(np.float64)))
    pairs = [(points, wanted.points), (confidence, wanted.confidence), (novelty, wanted.novelty)]
    if not all(np.allclose(got, own, rtol=TOLERANCE, atol=TOLERANCE) for got, own in pairs):
        raise ModelFileError("onnxruntime's results differ from the model's, so none was exported.")
