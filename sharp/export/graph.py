"""Tracing the stages, and joining them into one ONNX graph.

Tracing takes seconds for each cluster. So each kind of cluster is traced once, as a function that
the graph calls with every cluster's own tensors.
"""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, inliner, numpy_helper
from torch import Tensor, nn

from sharp.export.stages import ClusterMap, Head, Placing
from sharp.files.recipe import Recipe
from sharp.methods.encoder import LayoutEncoder
from sharp.methods.projection import Projection

OPSET = 18
DOMAIN = "sharp"
EXAMPLE_ROWS = 5
ANY_ROWS = {0: torch.export.Dim.DYNAMIC}


def assembled(
    projection: Projection, classes: NDArray[Any], recipe: Recipe, dtype: np.dtype[Any]
) -> onnx.ModelProto:
    encoder, shaping = projection.encoder, projection.shaping
    assert isinstance(encoder, LayoutEncoder)
    assert shaping is not None
    dims = projection.anchors.places.shape[1]
    X = torch.from_numpy(np.ones((EXAMPLE_ROWS, len(encoder.preparation.offset)), dtype))
    names = ["features", "clusters", "points_0", "confidence", "novelty"]
    model = _traced(Head(encoder, recipe, dims), (X,), (ANY_ROWS,), ["X"], names)
    graph, examples = model.graph, Head(encoder, recipe, dims)(X)[:3]

    functions: dict[str, onnx.FunctionProto] = {}
    for step, (cluster, locator) in enumerate(encoder.locators.items()):
        own = ClusterMap.of(cluster, locator, shaping)
        if own.kind() not in functions:
            functions[own.kind()] = _function(f"Place{len(functions)}", own, examples)
        tensors = {f"cluster_{cluster}_{i}": each.numpy() for i, each in enumerate(own.tensors())}
        graph.initializer.extend(numpy_helper.from_array(t, name) for name, t in tensors.items())
        inputs, name = ["features", "clusters", f"points_{step}"], functions[own.kind()].name
        call = helper.make_node(name, [*inputs, *tensors], [f"points_{step + 1}"], domain=DOMAIN)
        graph.node.append(call)

    labels, real = _labels(classes), helper.np_dtype_to_tensor_dtype(dtype)
    graph.initializer.append(labels)
    graph.node.append(helper.make_node("Cast", [graph.node[-1].output[0]], ["points"], to=real))
    graph.node.append(helper.make_node("Gather", [labels.name, "clusters"], ["cluster"]))
    del graph.input[:], graph.output[:], graph.value_info[:]
    graph.input.append(helper.make_tensor_value_info("X", real, ["rows", X.shape[1]]))
    graph.output.append(helper.make_tensor_value_info("points", real, ["rows", dims]))
    for name, kind in {"cluster": labels.data_type, "confidence": real, "novelty": real}.items():
        graph.output.append(helper.make_tensor_value_info(name, kind, ["rows"]))
    model.functions.extend(functions.values())
    model.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    # Not every runtime knows functions.
    model = inliner.inline_local_functions(model)
    used = {name for node in model.graph.node for name in node.input}
    for index in reversed(range(len(model.graph.initializer))):
        if model.graph.initializer[index].name not in used:
            del model.graph.initializer[index]
    del model.opset_import[:]
    model.opset_import.append(helper.make_opsetid("", OPSET))
    return model


def _labels(classes: NDArray[Any]) -> onnx.TensorProto:
    values = classes.tolist()
    whole = all(type(value) is int and abs(value) < 2**63 for value in values)
    labels = np.array(values, np.int64) if whole else np.array([*map(str, values)], object)
    return numpy_helper.from_array(labels, "labels")


def _function(name: str, example: ClusterMap, inputs: tuple[Tensor, ...]) -> onnx.FunctionProto:
    # Copies, or two fields that share a tensor would become one input.
    tensors = [each.clone() for each in example.tensors()]
    names = ["features", "clusters", "points", *(f"tensor_{i}" for i in range(len(tensors)))]
    shapes = (ANY_ROWS, ANY_ROWS, ANY_ROWS, [None] * len(tensors))
    graph = _traced(Placing(example), (*inputs, tensors), shapes, names, ["placed"]).graph
    constants = [helper.make_node("Constant", [], [t.name], value=t) for t in graph.initializer]
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_function(DOMAIN, name, names, ["placed"], [*constants, *graph.node], opsets)


def _traced(
    module: nn.Module, example: tuple[Any, ...], shapes: Any, inputs: list[str], outputs: list[str]
) -> onnx.ModelProto:
    with _quiet():
        program = torch.onnx.export(
            module.eval(),
            example,
            dynamic_shapes=shapes,
            input_names=inputs,
            output_names=outputs,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter's notes hold stack traces, with paths on the user's machine.
    parts: list[Any] = [model, model.graph, *model.graph.node, *model.graph.initializer]
    for part in parts:
        del part.metadata_props[:]
        part.ClearField("doc_string")
    return model


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter talks of its own affairs, such as torchvision not being installed."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.setLevel(level)
