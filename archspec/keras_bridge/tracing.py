"""Follows a Keras model from its input to its outputs, and makes a graph of what it meets."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np

from archspec.diagnostics import ArchspecError, Refusal
from archspec.graph.ir import Graph, Node, Output
from archspec.graph.ops import MERGES, OPS, Shape, show_shape
from archspec.keras_bridge.layer_readers import ARITHMETIC, Said, per_channel, read_layer, refusal
from archspec.language.expansion import MAX_LAYERS


class Trace:
    """`graph` has no sections. Its nodes' paths are the names of the layers that they came from."""

    def __init__(self, model: keras.Model, input_shape: Shape | None = None) -> None:
        self.layers: dict[int, Any] = {}  # those with weights, by node
        self.tensors: dict[int, Any] = {}  # the outermost model's, by node
        shape = _input_shape(model, input_shape)
        self._nodes = [Node.input(shape)]
        ends = self._through(model, [self._nodes[0]], self.tensors)
        self.graph = Graph(tuple(self._nodes), (), tuple(Output(end.index) for end in ends))

    def _through(self, model: Any, inputs: list[Node], tensors: dict[int, Any]) -> list[Node]:
        found = dict(zip(map(id, model.inputs), inputs, strict=True))
        pending = list(reversed(model.outputs))
        while pending:
            if id(tensor := pending[-1]) in found:
                pending.pop()
                continue
            layer, call = _origin(tensor)
            said, sources = _lrn(tensor) or (None, call.input_tensors)
            if missing := [source for source in sources if id(source) not in found]:
                pending += reversed(missing)
                continue
            nodes = [found[id(source)] for source in sources]
            try:
                results = (
                    [self._add(layer, said, nodes)] if said else self._call(layer, call, nodes)
                )
            except Refusal as error:
                raise refusal(layer.name, type(layer).__name__, error.message, error.hint) from None
            for output, node in zip(call.outputs, results, strict=True):
                found[id(output)], tensors[node.index] = node, output
        return [found[id(output)] for output in model.outputs]

    def _call(self, layer: Any, call: Any, inputs: list[Node]) -> list[Node]:
        kind, options = type(layer).__name__, call.arguments.kwargs
        if options.get("training") is True:
            raise Refusal("it is called with training=True, so it would differ when it predicts")
        if isinstance(layer, keras.Model):
            return self._through(layer, inputs, {})
        if kind == "CustomScaleLayer":
            scaled = self._add(layer, Said("rescale", {"scale": layer.scale}), inputs[1:])
            return [self._add(layer, Said("add", {}), [inputs[0], scaled])]
        if function := ARITHMETIC.get(kind):
            operands = keras.tree.flatten([call.arguments.args, list(options.values())])
            return [self._arithmetic(layer, function, operands, inputs)]
        said = read_layer(layer, inputs[0].shape)
        if said.op in ("identity", "linear") or (said.op in MERGES and len(inputs) == 1):
            return inputs[:1]
        if said.op == "avg_pool":
            inputs = [self._cropped_to_window(layer, said, inputs[0])]
        node = self._add(layer, said, inputs)
        if node.cost.params:
            if any(layer is other for other in self.layers.values()):
                raise Refusal("it is used twice, and the language has no shared weights")
            self.layers[node.index] = layer
        return [node]

    def _arithmetic(
        self, layer: Any, function: str, operands: list[Any], inputs: list[Node]
    ) -> Node:
        constants = [value for value in operands if not isinstance(value, keras.KerasTensor)]
        is_first = isinstance(operands[0], keras.KerasTensor)
        if function == "divide" and not (constants and is_first):
            raise Refusal("the language cannot divide by a tensor")
        if constants:
            value = np.asarray(constants if constants[1:] else constants[0], float)
            scale, offset = {
                "add": (1, value),
                "multiply": (value, 0),
                "subtract": (1, -value) if is_first else (-1, value),
            }.get(function) or (1 / value, 0)
            pairs = (("scale", scale), ("offset", offset))
            args = {name: per_channel(values, inputs[0].shape) for name, values in pairs}
            return self._add(layer, Said("rescale", args), inputs)
        if function == "subtract":
            inputs = [inputs[0], self._add(layer, Said("rescale", {"scale": -1}), inputs[1:])]
        rank = max(len(node.shape) for node in inputs)
        for at, node in enumerate(inputs):
            if len(node.shape) < rank and isinstance(layer, keras.layers.Multiply):
                target = [*[1] * (rank - len(node.shape)), *node.shape[:-1], -1]
                inputs[at] = self._add(layer, Said("reshape", {"target_shape": target}), [node])
        op = "multiply" if function == "multiply" else "add"
        return self._add(layer, Said(op, {}), inputs) if inputs[1:] else inputs[0]

    def _cropped_to_window(self, layer: Any, said: Said, source: Node) -> Node:
        """The language wants it said outright when one window leaves part of its input unread."""
        axes = list(zip(source.shape, said.args["pool_size"], said.args["strides"], strict=False))
        is_one = all(0 <= size - window < stride for size, window, stride in axes)
        unread = [[0, size - window] for size, window, _ in axes]
        if is_one and said.args["padding"] == "valid" and np.any(unread):
            return self._add(layer, Said("crop", {"cropping": unread}), [source])
        return source

    def _add(self, layer: Any, said: Said, inputs: list[Node]) -> Node:
        if len(self._nodes) > MAX_LAYERS:
            raise ArchspecError(f"the model has over {MAX_LAYERS:,} layers")
        op = OPS[said.op]
        given = {k: op.args[k].kind.read(f"its {k}", v, str) for k, v in said.args.items()}
        node = Node.applying(op.name, given, inputs, len(self._nodes), layer.name, given)
        self._nodes.append(node)
        return node


def _origin(tensor: Any) -> tuple[Any, Any]:
    """The layer that made a tensor, and the record of that call."""
    layer, number, _ = tensor._keras_history
    return layer, layer._inbound_nodes[number]


def _lrn(tensor: Any) -> tuple[Said, list[Any]] | None:
    """If the tensor ends the layers that `lrn` is built from: that op, and its input."""
    chain = [_origin(tensor)]
    while len(chain) < 7 and chain[-1][1].input_tensors:
        chain.append(_origin(chain[-1][1].input_tensors[-1]))
    kinds = [type(layer).__name__ for layer, _ in chain]
    if kinds[:3] != ["Multiply", "Power", "Rescaling"] or "Square" not in kinds:
        return None
    (_, product), (_, power), (scaling, _), (_, total), *_ = chain
    args = {
        "radius": len(total.input_tensors) // 2,
        "bias": scaling.offset,
        "alpha": scaling.scale,
        "beta": -power.arguments.args[1],
    }
    return Said("lrn", args), product.input_tensors[:1]


def _input_shape(model: keras.Model, given: Shape | None) -> Shape:
    try:
        first, *others = model.inputs
    except (AttributeError, ValueError):
        raise ArchspecError(
            f"the model '{model.name}' has no layers wired to an input",
            "give it a keras.Input, and save it again",
        ) from None
    if others:
        raise refusal(
            others[0].name, "InputLayer", "the language has one input, and this is a second"
        )
    own = tuple(first.shape[1:])
    shape = given or own
    text = "x".join(str(size or "?") for size in own)
    if None in shape:
        example = ",".join(str(size or 224) for size in own)
        raise ArchspecError(
            f"the model's input is {text}", f"give its sizes, as in --input {example}"
        )
    if len(shape) != len(own) or any(a not in (None, b) for a, b in zip(own, shape, strict=True)):
        raise ArchspecError(f"the model's input is {text}, which {show_shape(shape)} does not fit")
    return shape
