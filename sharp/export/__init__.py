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

    Its input `X` has the columns of numbers, in `dtype`: float64 or float32. If the model has
    columns of categories, a second input, `categories`, has those as text. Its outputs are
    `points`, `cluster`, `confidence` and `novelty`. It fills in NaN if the model does.
    """
    check_is_fitted(model)
    dtype = np.dtype(dtype)
    if model._model.is_variational:
        raise ValueError(
            "Only method='transport' can be exported: ONNX can't draw a plugin's noise."
        )
    encoding = model._encoding
    if encoding and any(it.kind == "documents" for it in encoding.coders.values()):
        raise ValueError("A model of documents can't be exported: ONNX can't read their words.")
    if dtype not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float64 or float32, not {dtype}.")
    with needs_extra("onnx"):
        import onnx
        import onnxruntime
        import onnxscript  # noqa: F401 (torch's exporter needs it)

        from sharp.export.assembly import assembled

    recipe = Recipe.of(model)
    exported = assembled(model._model, model.classes_, recipe, encoding, dtype)
    exported.producer_name, exported.producer_version = "sharp", version("sharp-projection")
    about: dict[str, Any] = {} if recipe.names is None else {"features": recipe.names}
    if encoding and encoding.is_mixed:
        about["features"] = [str(name) for name in encoding.numeric_names]
        levels = encoding.categories.items()
        about["categories"] = {str(encoding.names[place]): it.spellings for place, it in levels}
    onnx.helper.set_model_props(exported, {key: json.dumps(it) for key, it in about.items()})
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
    table, encoding, inputs = model.inverse_transform(places), model._encoding, {}
    rows = encoding.numbers(table) if encoding and encoding.is_mixed else recipe.undo(table)
    # Slightly off, so that none is a training row that the model would recognise.
    rows = (rows + 1e-3 * rows.std(0) * random.random(rows.shape)).astype(dtype)
    if encoding and encoding.is_mixed:
        table[encoding.numeric_names] = rows.astype(np.float64)
        levels = table.iloc[:, list(encoding.categories)].astype("string").fillna("")
        inputs["categories"] = levels.to_numpy(object)
    else:
        table = recipe.apply(rows.astype(np.float64))
    inputs["X"] = rows
    given = {each.name: inputs[each.name] for each in session.get_inputs()}
    (points, _, confidence, novelty), wanted = session.run(None, given), model.place(table)
    pairs = [(points, wanted.points), (confidence, wanted.confidence), (novelty, wanted.novelty)]
    if not all(np.allclose(got, own, rtol=TOLERANCE, atol=TOLERANCE) for got, own in pairs):
        raise ModelFileError("onnxruntime's results differ from the model's, so none was exported.")
