"""Public ImageNet weights, as plain models of the shipped specs that they belong to."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import ops

from archspec.diagnostics import ArchspecError
from archspec.graph.ir import Graph, Node
from archspec.keras_bridge.builder import connect, model_input
from archspec.keras_bridge.loading import application
from archspec.keras_bridge.tracing import Trace
from archspec.language.compiler import compile_spec
from archspec.language.library import IMAGENET_WEIGHTS, shipped_specs
from archspec.lowering import NORMALIZATION_LAYER, layer_name, layer_names

_TIMM_MEAN, _TIMM_STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def pretrained_model(spec: str) -> keras.Model:
    """It takes raw RGB pixels."""
    graph, source = compile_spec(str(shipped_specs()[spec])).graph, IMAGENET_WEIGHTS[spec]
    if source.startswith("timm/"):
        weights, mean, std = _timm_weights(source), 255 * _TIMM_MEAN, 255 * _TIMM_STD
        nodes = [node for node in graph.nodes if node.cost.params]
    else:
        (weights, mean, std), nodes = _keras_weights(source), _by_wiring(graph)
    model, names = normalising_model(graph, mean, std, spec), layer_names(graph)
    for node, values in zip(nodes, weights, strict=True):
        model.get_layer(names[node.index]).set_weights(values)
    return model


def normalising_model(graph: Graph, mean: Any, std: Any, name: str) -> keras.Model:
    inputs = model_input(graph)
    prepared = keras.layers.Normalization(
        mean=mean.tolist(), variance=(std**2).tolist(), name=NORMALIZATION_LAYER
    )(inputs)
    return keras.Model(inputs, connect(graph, prepared, graph.outputs)[0], name=layer_name(name))


def _timm_weights(repository: str) -> list[list[Any]]:
    """A ResNet's, in the order of its spec's layers."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read once, as the library starts
    import huggingface_hub
    from safetensors.numpy import load_file

    try:
        path = huggingface_hub.hf_hub_download(repository, "model.safetensors")
    except OSError as error:
        raise ArchspecError(
            f"cannot download {repository} from Hugging Face: {str(error).partition('. ')[0]}",
            "connect to the internet once; the file is then cached",
        ) from None
    tensors = load_file(path)

    def layers(convolution: str, norm: str) -> Iterator[list[Any]]:
        if f"{convolution}.weight" in tensors:
            yield [tensors[f"{convolution}.weight"].transpose(2, 3, 1, 0)]
            yield [
                tensors[f"{norm}.{n}"] for n in ("weight", "bias", "running_mean", "running_var")
            ]

    weights = list(layers("conv1", "bn1"))
    for block in sorted({key[: len("layer1.0")] for key in tensors if key.startswith("layer")}):
        for names in (("conv1", "bn1"), ("conv2", "bn2"), ("downsample.0", "downsample.1")):
            weights += layers(*(f"{block}.{name}" for name in names))
    return [*weights, [tensors["fc.weight"].T, tensors["fc.bias"]]]


def _keras_weights(name: str) -> tuple[list[list[Any]], Any, Any]:
    """In the order of `_by_wiring`, with the mean and spread that they expect of RGB pixels."""
    model = application(name, weights="imagenet")
    trace = Trace(model)
    nodes = _by_wiring(trace.graph)
    weights = [trace.layers[node.index].get_weights() for node in nodes]
    scalings = [n for n in trace.graph.nodes[: nodes[0].index] if n.op in ("rescale", "normalize")]
    mean, std, order = preprocessing(name, [model.get_layer(node.path) for node in scalings])
    weights[0][0] = weights[0][0][:, :, order]
    return weights, mean, std


def preprocessing(name: str, layers: list[Any]) -> tuple[Any, Any, Any]:
    """What an application's `preprocess_input` and first `layers` do, found by trying them.

    For red, green and blue: the mean, the spread, and the channel in which it arrives.
    """
    prepare = sys.modules[getattr(keras.applications, name).__module__].preprocess_input
    pixels = prepare(
        np.vstack([np.zeros(3), 255 * np.eye(3)]).reshape(4, 1, 1, 3).astype("float32")
    )
    for layer in layers:
        pixels = layer(pixels)
    black, *colours = ops.convert_to_numpy(pixels).reshape(4, 3).astype(float)
    gains = (np.array(colours) - black) / 255
    order = np.abs(gains).argmax(1)
    std = 1 / gains[range(3), order]
    return -black[order] * std, std, order


def _by_wiring(graph: Graph) -> list[Node]:
    """The layers with weights, in an order that does not depend on how a sum was written."""
    depths: list[int] = []
    for node in graph.nodes:
        depths.append(max((depths[i] for i in node.inputs), default=0) + bool(node.cost.params))
    order: dict[int, None] = {}
    pending = [graph.outputs[0].node]
    while pending:
        node = graph.nodes[pending[-1]]
        sources = (
            node.inputs if node.op == "concat" else sorted(node.inputs, key=depths.__getitem__)
        )
        if missing := [source for source in sources if source not in order]:
            pending.append(missing[0])
        else:
            order[pending.pop()] = None
    return [graph.nodes[index] for index in order if graph.nodes[index].cost.params]
