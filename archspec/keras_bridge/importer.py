"""Turns a Keras model into a spec, and proves that the spec computes the same."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from archspec.diagnostics import ArchspecError, SpecError, printable
from archspec.graph.analysis import memory
from archspec.graph.ops import Shape
from archspec.hardware import require_memory
from archspec.keras_bridge.builder import build_model
from archspec.keras_bridge.loading import APPLICATIONS, application, open_model
from archspec.keras_bridge.pretrained import normalising_model, preprocessing
from archspec.keras_bridge.tracing import Trace
from archspec.language.compiler import Compiled, compile_spec, room_to_recurse
from archspec.language.workspace import Workspace
from archspec.lowering import NORMALIZATION_LAYER, layer_names
from archspec.views.program.patterns import outline
from archspec.views.program.spec_text import spec_text
from archspec.views.program.wiring import Wiring

_TOLERANCE, _REDUCED_TOLERANCE = 1e-4, 5e-2  # as shares of a tensor's largest value


class Imported(NamedTuple):
    text: str
    network: Compiled
    model: keras.Model  # built from the spec, with the original's weights
    difference: float


def import_source(
    source: str, path: Path, input_shape: Shape | None, *, with_weights: bool
) -> Imported:
    """`source` is a file or `keras.applications.NAME`, and `path` where the spec will be."""
    if not source.startswith(APPLICATIONS) or Path(source).exists():
        return import_model(open_model(Path(source)), Path(source).name, path, input_shape)
    name = source.removeprefix(APPLICATIONS)
    sizes = {"input_shape": input_shape} if input_shape else {}
    original = application(name, weights="imagenet" if with_weights else None, **sizes)
    imported = import_model(original, source, path)
    return imported._replace(model=_preprocessed(imported, name)) if with_weights else imported


def _preprocessed(imported: Imported, name: str) -> keras.Model:
    """The model with the application's `preprocess_input` inside, where training finds it."""
    mean, std, order = preprocessing(name, [])
    if np.allclose([mean, std - 1], 0):
        return imported.model
    graph, names = imported.network.graph, layer_names(imported.network.graph)
    model = normalising_model(graph, mean, std, imported.network.name)
    model.set_weights(imported.model.get_weights())
    first = model.get_layer(next(names[node.index] for node in graph.nodes if node.cost.params))
    first.kernel.assign(ops.take(first.kernel, order, axis=2))
    return model


@room_to_recurse()
def import_model(
    original: keras.Model, origin: str, path: Path, input_shape: Shape | None = None
) -> Imported:
    trace = Trace(original, input_shape)
    require_memory(
        memory(trace.graph, 1).activations, "trying the model out", "give it a smaller input"
    )
    wiring = Wiring(trace.graph)
    text = spec_text(
        outline(wiring.steps), trace.graph.input_shape, f"Imported from {printable(origin)}."
    )
    if trace.graph.nodes[1:] and trace.graph.nodes[1].path == NORMALIZATION_LAYER:
        text += "\ntrain: {normalize: none}\n"
    try:
        network = compile_spec(str(path), workspace=Workspace({path.resolve(): text}))
    except SpecError as error:
        raise ArchspecError(
            f"the language cannot say this model: {error.message}", error.hint
        ) from None
    model, names = build_model(network.graph, network.name), layer_names(network.graph)[1:]
    rebuilt = {
        node.index: model.get_layer(name) for node, name in zip(wiring.nodes, names, strict=True)
    }
    for index, layer in trace.layers.items():
        rebuilt[index].set_weights(layer.get_weights())
    # A softmax can flatten a difference, so what enters the last layers with weights counts too.
    feeding = (trace.graph.nodes[index].inputs[0] for index in list(trace.layers)[-2:])
    probes = [index for index in feeding if index in trace.tensors and index]
    inputs = np.random.default_rng(0).uniform(0, 1, (2, *trace.graph.input_shape)).astype("float32")
    inputs[1] *= 255
    expected = _values(original, [trace.tensors[index] for index in probes], inputs)
    actual = _values(model, [rebuilt[index].output for index in probes], inputs)
    difference = max(map(_difference, actual, expected))
    is_exact = all(layer.compute_dtype == "float32" for layer in trace.layers.values())
    if not difference <= (_TOLERANCE if is_exact else _REDUCED_TOLERANCE):
        raise ArchspecError(
            f"the spec's outputs differ from the model's by {difference:.1e}", "nothing was written"
        )
    return Imported(text, network, model, difference)


def _values(model: keras.Model, probes: list[Any], inputs: Any) -> list[Any]:
    probed = keras.Model(model.inputs[0], [*model.outputs, *probes])
    return [
        ops.convert_to_numpy(ops.cast(v, "float32")) for v in keras.tree.flatten(probed(inputs))
    ]


def _difference(actual: Any, expected: Any) -> float:
    overflows = ~np.isfinite(expected)  # as inputs up to 255 may make it
    if actual.shape != expected.shape or overflows[0].all():
        return float("inf")
    actual, expected = np.where(overflows, 0, [actual, expected])
    by_sample = np.abs([actual - expected, expected]).reshape(2, len(actual), -1).max(-1)
    return float(np.nan_to_num(by_sample[0] / by_sample[1].clip(1e-30), nan=np.inf).max())
