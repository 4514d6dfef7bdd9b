"""Walking down a model's steps, and joining their traces into one ONNX graph.

Tracing takes seconds. So each kind of operator is traced once, as a function that the graph calls
with every cluster's own tensors.
"""

from collections.abc import Sequence
from itertools import count, groupby
from typing import Any

import numpy as np
import onnx
import pandas as pd
import torch
from numpy.typing import NDArray
from onnx import helper, inliner, numpy_helper
from torch import Tensor

from sharp.data.encoding import Encoding
from sharp.export.functions import DOMAIN, OPSET, function_of
from sharp.export.tracing import Reading, Stretch, kind_of, tensors_of
from sharp.files.recipe import Recipe
from sharp.model.model import Model
from sharp.model.operators.classification import confidence_in
from sharp.model.program import ByCluster, Step, as_tuple, needed

ML_DOMAIN = "ai.onnx.ml"
EXAMPLE_ROWS = 5


def assembled(
    model: Model,
    classes: NDArray[Any],
    recipe: Recipe,
    encoding: Encoding | None,
    dtype: np.dtype[Any],
) -> onnx.ModelProto:
    real, inputs = helper.np_dtype_to_tensor_dtype(dtype), []
    width = len(model.preparation.offset) if encoding is None else len(encoding.fill)
    graph = _Graph(torch.from_numpy(np.ones((EXAMPLE_ROWS, width), dtype)))
    steps = [Step.of(_reading(recipe, encoding), "X", "rows")] if width else []
    if width:
        inputs.append(helper.make_tensor_value_info("X", real, ["rows", width]))
    if encoding is not None and encoding.categories:
        if steps:
            graph.add([steps.pop()])
        graph.add_categories(encoding)
        shape: list[Any] = ["rows", len(encoding.categories)]
        inputs.append(helper.make_tensor_value_info("categories", onnx.TensorProto.STRING, shape))
    steps += [*model.forward, Step.of(confidence_in, "clusters logits", "confidence")]
    steps = needed(steps, graph.names, ["points", "clusters", "confidence", "novelty"])
    for by_cluster, group in groupby(steps, lambda step: isinstance(step.operator, ByCluster)):
        if by_cluster:
            for step in group:
                graph.add_by_cluster(step, model.skeleton.clusters.unique().tolist())
        else:
            graph.add(list(group))

    labels = _labels(classes)
    graph.initializers.append(labels)
    graph.nodes.append(
        helper.make_node("Gather", [labels.name, graph.names["clusters"]], ["cluster"])
    )
    for name in ("points", "confidence", "novelty"):
        graph.nodes.append(helper.make_node("Cast", [graph.names[name]], [name], to=real))
    outputs = [helper.make_tensor_value_info("points", real, ["rows", model.dims])]
    for name, kind in {"cluster": labels.data_type, "confidence": real, "novelty": real}.items():
        outputs.append(helper.make_tensor_value_info(name, kind, ["rows"]))
    return graph.finished(inputs, outputs)


def _reading(recipe: Recipe, encoding: Encoding | None) -> Reading:
    codes, fill = None, recipe.fill
    if encoding is not None and fill is None:
        fill = encoding.fill
        if encoding.codes:
            codes = np.full((max(map(len, encoding.codes.values())), len(fill)), np.nan)
            for column, own in encoding.codes.items():
                codes[: len(own), column] = own
    given = codes, fill, recipe.depth
    return Reading(*(it if it is None else torch.tensor(it, dtype=torch.double) for it in given))


class _Graph:
    """`names` gives the present name in the graph of each of the program's values."""

    def __init__(self, example: Tensor) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self.names, self._examples = {"X": "X"}, {"X": example}
        self._functions: dict[str, onnx.FunctionProto] = {}
        self._fresh = (f"value_{number}" for number in count())

    def add(self, steps: list[Step]) -> None:
        inputs: list[str] = []
        outputs: list[str] = []
        for step in steps:
            inputs += [name for name in step.inputs if name not in {*inputs, *outputs}]
            outputs += [name for name in step.outputs if name not in outputs]
        stretch = Stretch(steps, tuple(inputs), tuple(outputs))
        found = self._call(
            stretch, [self.names[it] for it in inputs], [self._examples[it] for it in inputs]
        )
        self._record(outputs, *found)

    def add_categories(self, encoding: Encoding) -> None:
        """Join the numbers in `rows`, if there are any, with the levels of `categories`."""
        blocks = [self.names["rows"]] if "rows" in self.names else []
        places = [np.flatnonzero(encoding.is_number)]
        for column, (place, coder) in enumerate(encoding.categories.items()):
            spellings = ["", *coder.spellings]
            codes = dict(zip(spellings, coder.codes(pd.Series(spellings)).tolist(), strict=True))
            cells = self._node("Gather", "categories", self._constant(torch.tensor(column)), axis=1)
            found = self._node(
                "LabelEncoder",
                cells,
                domain=ML_DOMAIN,
                keys_strings=list(codes),
                values_int64s=list(codes.values()),
                default_int64=coder.unseen,
            )
            blocks.append(self._node("Gather", self._constant(torch.tensor(coder.vectors)), found))
            places.append(np.arange(encoding.width)[encoding.span(place)])
        order = self._constant(torch.tensor(np.concatenate(places).argsort()))
        rows = self._node("Gather", self._node("Concat", *blocks, axis=1), order, axis=1)
        self._record(["rows"], [rows], [torch.ones(EXAMPLE_ROWS, encoding.width).double()])

    def add_by_cluster(self, step: Step, present: list[int]) -> None:
        assert isinstance(step.operator, ByCluster)
        (clusters, values), operators = (
            (self.names[name] for name in step.inputs),
            step.operator.operators,
        )
        places, parts, example = [], [], self._examples[step.inputs[1]]
        # Each cluster gets a spare last row, since one without rows crashes older onnxruntimes.
        spare, start, last = map(self._constant, (example[:1], *torch.tensor([[0], [-1]])))
        for cluster, operator in operators.items():
            own = self._node("Equal", clusters, self._constant(torch.tensor(cluster)))
            places.append(self._node("Transpose", self._node("NonZero", own)))
            rows = self._node("Concat", self._node("GatherND", values, places[-1]), spare, axis=0)
            names, examples = self._call(operator, [rows], [example])
            parts.append([self._node("Slice", name, start, last) for name in names])
        order = self._node("Concat", *places, axis=0)
        joined = [self._node("Concat", *each, axis=0) for each in zip(*parts, strict=True)]
        complete = operators.keys() >= set(present)
        names = [
            self._node("ScatterND", each if complete else values, order, each) for each in joined
        ]
        self._record(step.outputs, names, examples)

    def finished(self, inputs: list[Any], outputs: list[Any]) -> onnx.ModelProto:
        graph = helper.make_graph(self.nodes, "sharp", inputs, outputs, self.initializers)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(DOMAIN, 1)]
        functions = list(self._functions.values())
        model = helper.make_model(graph, opset_imports=opsets, functions=functions, ir_version=10)
        model = inliner.inline_local_functions(model)  # not every runtime knows functions
        used = {name for node in model.graph.node for name in node.input}
        for index in reversed(range(len(model.graph.initializer))):
            if model.graph.initializer[index].name not in used:
                del model.graph.initializer[index]
        del model.opset_import[1:]
        if any(node.domain == ML_DOMAIN for node in self.nodes):
            model.opset_import.append(helper.make_opsetid(ML_DOMAIN, 2))
        return model

    def _call(
        self, operator: Any, inputs: list[str], examples: list[Tensor]
    ) -> tuple[list[str], tuple[Tensor, ...]]:
        """The names of the operator's results, and examples of them."""
        results = as_tuple(operator(*examples))
        if (kind := kind_of(operator)) not in self._functions:
            name = f"Operator{len(self._functions)}"
            self._functions[kind] = function_of(name, operator, examples, len(results))
        tensors = [self._constant(tensor) for tensor in tensors_of(operator)]
        names, called = [next(self._fresh) for _ in results], self._functions[kind].name
        self.nodes.append(helper.make_node(called, [*inputs, *tensors], names, domain=DOMAIN))
        return names, results

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [name := next(self._fresh)], **attributes))
        return name

    def _constant(self, tensor: Tensor) -> str:
        self.initializers.append(numpy_helper.from_array(tensor.numpy(), name := next(self._fresh)))
        return name

    def _record(self, values: Sequence[str], names: list[str], examples: Sequence[Tensor]) -> None:
        self.names |= dict(zip(values, names, strict=True))
        self._examples |= dict(zip(values, examples, strict=True))


def _labels(classes: NDArray[Any]) -> onnx.TensorProto:
    values = classes.tolist()
    whole = all(type(value) is int and abs(value) < 2**63 for value in values)
    labels = np.array(values, np.int64) if whole else np.array([*map(str, values)], object)
    return numpy_helper.from_array(labels, "labels")
