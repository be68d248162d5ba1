"""Builds the Keras functional model of a graph."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras

from archspec import files
from archspec.graph.ir import Graph, Node, Output
from archspec.lowering import Call, Constant, frames_needed, layer_name, layer_names, lower

# Makes a node's layer from the stock class and its options. Training swaps in faster ones.
LayerMaker = Callable[[Node, type, dict[str, Any]], Any]


def stock_layer(node: Node, layer_class: type, options: dict[str, Any]) -> Any:
    return layer_class(**options)


def build_model(graph: Graph, name: str) -> keras.Model:
    inputs = model_input(graph)
    outputs = connect(graph, inputs, graph.outputs)
    return keras.Model(inputs, outputs if len(outputs) > 1 else outputs[0], name=layer_name(name))


def model_input(graph: Graph) -> Any:
    return keras.Input(graph.input_shape, dtype="float32", name="input")


def allow_depth(layers: int) -> None:
    """For good, since the caller may save or copy the model."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), frames_needed(layers)))


def connect(
    graph: Graph, inputs: Any, outputs: Sequence[Output], make_layer: LayerMaker = stock_layer
) -> list[Any]:
    """Apply the layers that `outputs` need to the tensor `inputs`."""
    allow_depth(len(graph.nodes))
    names = layer_names(graph)
    tensors = {0: inputs}
    for node in graph.feeding(outputs)[1:]:
        sources = [tensors[source] for source in node.inputs]
        tensors[node.index] = _apply(
            lower(node, graph), node, names[node.index], sources, make_layer
        )
    return [tensors[output.node] for output in outputs]


def _apply(root: Call, node: Node, name: str, sources: list[Any], make_layer: LayerMaker) -> Any:
    results: dict[Call, Any] = {}

    def value(item: Any) -> Any:
        if isinstance(item, Constant):
            return item.value
        if isinstance(item, int):
            return sources[item]
        if item not in results:
            results[item] = call(item, [value(source) for source in item.inputs])
        return results[item]

    def call(item: Call, inputs: list[Any]) -> Any:
        target = operator.attrgetter(item.target)(keras)
        options = {key: value(o) if isinstance(o, Call) else o for key, o in item.options.items()}
        if not item.target.startswith("layers."):
            return target(*inputs, **options)
        options["name"] = name if item is root else f"{name}__{target.__name__.lower()}"
        layer = make_layer(node, target, options | {"dtype": "float32"})
        return layer(inputs if len(inputs) > 1 else inputs[0])

    return value(root)


def save_model(model: keras.Model, path: Path) -> None:
    with files.replacing(path) as scratch:
        model.save(scratch)
