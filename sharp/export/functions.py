"""One operator as an ONNX function, by way of torch's exporter."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnx
import torch
from onnx import helper
from torch import Tensor, nn

from sharp.export.tracing import Traceable, tensors_of

OPSET = 18
DOMAIN = "sharp"


def function_of(name: str, operator: Any, values: list[Tensor], results: int) -> onnx.FunctionProto:
    # Copies, or two inputs that share a tensor would become one.
    values, tensors = ([it.clone() for it in each] for each in (values, tensors_of(operator)))
    names = [f"input_{number}" for number in range(len(values) + len(tensors))]
    outputs = [f"output_{number}" for number in range(results)]
    shapes = ([{0: torch.export.Dim.DYNAMIC}] * len(values), [None] * len(tensors))
    graph = _traced(Traceable(operator), (values, tensors), shapes, names, outputs).graph
    constants = [helper.make_node("Constant", [], [t.name], value=t) for t in graph.initializer]
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_function(DOMAIN, name, names, outputs, [*constants, *graph.node], opsets)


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
