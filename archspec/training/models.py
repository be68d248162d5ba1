"""The two models of a run: a fast one that trains, and the plain one that is scored and saved."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from keras import ops

from archspec.data.samples import Array
from archspec.graph.ir import Graph, Node
from archspec.graph.ops import Family
from archspec.keras_bridge.builder import connect, model_input
from archspec.lowering import NORMALIZATION_LAYER, layer_name, layer_names
from archspec.runtime import Device
from archspec.training.backends import backend
from archspec.training.heads import Head, without_squashing
from archspec.training.kernels import Kernels
from archspec.training.plan import Plan

# By layer name, then by the weight's own name.
Weights = dict[str, dict[str, Array]]


def read_weights(
    model: keras.Model, value: Callable[[Any], Any] = lambda variable: variable
) -> Weights:
    layers = {layer.name: layer.weights for layer in model.layers if layer.weights}
    values = iter(backend().fetch(value(w) for weights in layers.values() for w in weights))
    return {name: {w.name: next(values) for w in weights} for name, weights in layers.items()}


def write_weights(model: keras.Model, weights: Mapping[str, Mapping[str, Array]]) -> None:
    for layer in model.layers:
        for weight in layer.weights if layer.name in weights else ():
            weight.assign(weights[layer.name][weight.name])


def _prepared(plan: Plan, inputs: Any) -> Any:
    """The recipe's normalisation, as a stock layer in float32."""
    kind, options = plan.preparation
    if kind == "none":
        return inputs
    layer = keras.layers.Rescaling if kind == "scale" else keras.layers.Normalization
    return layer(**options, name=NORMALIZATION_LAYER, dtype="float32")(inputs)


def plain_model(plan: Plan, name: str) -> keras.Model:
    """From raw inputs to the main output's probabilities, in stock float32 layers."""
    inputs = model_input(plan.graph)
    (output,) = connect(plan.graph, _prepared(plan, inputs), plan.graph.outputs[:1])
    if plan.heads[0].kind == "scores":
        squash = "sigmoid" if output.shape[-1] == 1 else "softmax"
        output = keras.layers.Activation(squash, name="probabilities", dtype="float32")(output)
    return keras.Model(inputs, output, name=layer_name(name))


class FastModel:
    """The network as it trains: in reduced precision, on fused kernels, and ending in scores.

    A bias before batch norm changes nothing but that layer's moving mean, and its gradient is 0.
    It is left out here and kept aside, so the weights still map onto the plain model's.
    """

    def __init__(self, plan: Plan, device: Device, precision: str) -> None:
        self.plan = plan
        graph = without_squashing(plan.graph, plan.heads)
        names = layer_names(graph)
        pairs = _biases_before_batch_norm(graph, plan.frozen)
        self._batch_norm_after = {names[biased.index]: names[norm.index] for biased, norm in pairs}
        self.biases = {
            names[biased.index]: np.zeros(biased.shape[-1], np.float32) for biased, _ in pairs
        }
        nodes = list(graph.nodes)
        for biased, _ in pairs:
            nodes[biased.index] = replace(biased, args={**biased.args, "use_bias": False})
        graph = replace(graph, nodes=tuple(nodes))
        self.kernels = Kernels(graph, device, precision, plan.batches.size)
        self._weighted: list[tuple[Node, Any]] = []  # with their layers
        self.last_layers = [
            next((node for node in reversed(graph.feeding([output])) if node.kernels), None)
            for output in graph.outputs
        ]
        inputs = model_input(graph)
        outputs = connect(graph, _prepared(plan, inputs), graph.outputs, self._make_layer)
        scores = [
            self._scores(output, head, i)
            for i, (output, head) in enumerate(zip(outputs, plan.heads, strict=True))
        ]
        self.model = keras.Model(inputs, scores if len(scores) > 1 else scores[0])
        self.model.input_spec = None  # it also takes shrunk pictures

    @property
    def matrices(self) -> list[tuple[Node, Any]]:
        """The weights of convolutions and dense layers, without their biases."""
        return [(n, w) for n, layer in self._weighted for w in layer.weights if w.name != "bias"]

    @property
    def speedups(self) -> list[str]:
        return sorted(
            self.kernels.chosen | ({"no bias before batch norm"} if self.biases else set())
        )

    def _make_layer(self, node: Node, layer_class: type, options: dict[str, Any]) -> Any:
        for kernel in node.kernels if self.plan.recipe["l2"] else ():
            options.setdefault(
                f"{kernel}_regularizer", keras.regularizers.L2(self.plan.recipe["l2"])
            )
        if node.family is Family.REGULARISATION and "rate" in options:
            options["rate"] *= self.plan.recipe["dropout"]
        layer = self.kernels.make(
            node, layer_class, options | {"trainable": node.index not in self.plan.frozen}
        )
        if node.kernels:
            self._weighted.append((node, layer))
        return layer

    def _scores(self, output: Any, head: Head, number: int) -> Any:
        """One float32 score for each class, shaped like the targets."""
        shape = (*self.plan.data.train.labels.shape[1:], output.shape[-1])
        scores = keras.layers.Reshape(shape, dtype="float32")(output)
        if shape[-1] == 1:  # a sigmoid is the softmax of 0 and its score
            other = 1 - scores if head.kind == "probabilities" else ops.zeros_like(scores)
            scores = ops.concatenate([other, scores], axis=-1)
        if head.kind == "probabilities":
            scores = ops.log(ops.maximum(scores, 1e-30))
        return keras.layers.Identity(name=f"scores{number}", dtype="float32")(scores)

    def weights(self, value: Callable[[Any], Any] = lambda variable: variable) -> Weights:
        """As the plain model has them."""
        weights = read_weights(self.model, value)
        for name, bias in self.biases.items():
            weights[name]["bias"] = bias
            norm = weights[self._batch_norm_after[name]]
            norm["moving_mean"] = norm["moving_mean"] + bias
        return weights

    def set_weights(self, weights: Weights) -> None:
        """From all layers' weights, as the plain model has them."""
        weights = {name: dict(layer) for name, layer in weights.items()}
        for name, norm in self._batch_norm_after.items():
            self.biases[name] = weights[name]["bias"]
            weights[norm]["moving_mean"] = weights[norm]["moving_mean"] - self.biases[name]
        write_weights(self.model, weights)


def _biases_before_batch_norm(graph: Graph, frozen: Iterable[int]) -> list[tuple[Node, Node]]:
    pairs = []
    for norm in graph.nodes:
        if norm.op != "batch_norm" or norm.args["axis"] != -1 or norm.index in frozen:
            continue
        biased = graph.nodes[norm.inputs[0]]
        is_plain = (
            biased.args.get("use_bias")
            and biased.args["bias_initializer"] == "zeros"
            and not any(
                biased.args[name]
                for name in ("bias_regularizer", "bias_constraint", "activity_regularizer")
            )
        )
        is_read_elsewhere = len(graph.consumers[biased.index]) > 1 or any(
            o.node == biased.index for o in graph.outputs
        )
        if is_plain and not biased.activation and not is_read_elsewhere:
            pairs.append((biased, norm))
    return pairs
