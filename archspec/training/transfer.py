"""Starts a network from trained weights, matched by their place in the spec."""

from __future__ import annotations

from pathlib import Path

import keras
import numpy as np
from keras import ops

from archspec.data.samples import Notify
from archspec.diagnostics import ArchspecError, counted
from archspec.keras_bridge.loading import load_model
from archspec.lowering import layer_names
from archspec.training.imagenet import is_imagenet_file
from archspec.training.models import FastModel, Weights, read_weights
from archspec.training.run_folder import RunFolder, model_file, record_of

_MOST_FITTED = 1024  # samples
_SHARPNESS = 8  # from scores between 0 and 1 to logits


def start_from(source: Path, fast: FastModel, notify: Notify) -> None:
    """`source` is a run or a `.keras` file."""
    record = RunFolder(source).record() if source.is_dir() else record_of(source)
    trained = read_weights(load_model(model_file(source)))
    graph, classes = fast.plan.graph, list(fast.plan.data.train.classes)
    names = layer_names(graph)
    weights = fast.weights()
    last = next(node for node in reversed(graph.feeding(graph.outputs[:1])) if node.cost.params)
    fresh = {}
    for node in (node for node in graph.nodes if node.cost.params):
        name = names[node.index]
        if name not in trained:
            fresh[node] = "not in the source"
        elif _shapes(trained, name) != _shapes(weights, name):
            fresh[node] = "other shapes"
        elif node is last and (is_imagenet_file(source) or (record and record.classes != classes)):
            fresh[node] = "other classes"
        else:
            weights[name] = trained[name]
    if len(fresh) == len(weights):
        raise ArchspecError(
            f"no layer of {source} has the place and shape of one in this spec",
            "give a run or a model built from this spec, or from one that it extends",
        )
    if stuck := [
        node.path for node in fresh if node.index in fast.plan.frozen and node.op != "batch_norm"
    ]:
        raise ArchspecError(
            f"{stuck[0]} is frozen and gets no weights from {source}, so it would stay random",
            "freeze less",
        )
    fast.set_weights(weights)
    if is_imagenet_file(source) and last.op == "dense" and len(last.shape) == 1:
        _fit_classifier(fast, fast.model.get_layer(names[last.index]))
    notify(
        f"took {counted(len(weights) - len(fresh), 'layer')} from {source}, "
        f"and left {len(fresh)} fresh{':' * bool(fresh)}"
    )
    for node, reason in fresh.items():
        notify(f"  {node.path} ({reason})")


def _fit_classifier(fast: FastModel, layer: keras.layers.Dense) -> None:
    """By ridge regression. Behind a random one, the layers before it learn the samples by heart."""
    batches = fast.plan.batches
    order = batches.shuffled()[:_MOST_FITTED]
    entering = keras.Model(fast.model.input, layer.input)
    parts = np.array_split(order, max(1, len(order) // batches.size))
    tensors = (entering(batches.samples.inputs(p).astype("float32"), training=True) for p in parts)
    features = np.concatenate([ops.convert_to_numpy(ops.cast(t, "float32")) for t in tensors])
    mean = features.mean(0) * layer.use_bias
    centred = (features - mean).astype(float)
    gram = centred @ centred.T
    ridge = np.trace(gram) / min(centred.shape) + 1e-9
    wanted = batches.samples.labels[order, None] == np.arange(len(batches.samples.classes))
    kernel = _SHARPNESS * centred.T @ np.linalg.solve(gram + ridge * np.eye(len(gram)), wanted)
    kernel = kernel[:, 1:] - kernel[:, :1] if layer.units == 1 else kernel
    layer.set_weights([kernel, -mean @ kernel][: 1 + layer.use_bias])


def _shapes(weights: Weights, layer: str) -> dict[str, tuple[int, ...]]:
    return {name: value.shape for name, value in weights[layer].items()}
