"""Runs a plain model on many samples: compiled, in float32, and with batch norm folded away."""

from __future__ import annotations

from collections import Counter
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from archspec import runtime
from archspec.data.samples import Array
from archspec.training.backends import backend
from archspec.training.scores import for_each_class

_FOLDABLE = (layers.Conv1D, layers.Conv2D, layers.Conv3D, layers.Dense, layers.DepthwiseConv2D)
_GPU_BATCH_FACTOR = 4  # no activations are kept, so this fits wherever a training batch did


class Predictor:
    def __init__(self, model: keras.Model, batch_size: int) -> None:
        self._is_gpu = runtime.start_keras().is_gpu
        self.batch_size = batch_size * (_GPU_BATCH_FACTOR if self._is_gpu else 1)
        self._plain = model
        self._state: list[Any] = []
        self._folded: Folded | None = None
        self._compiled = backend().compiled(self._probabilities)
        self._rows = 2  # in the batches that it is compiled for; oneDNN can be very slow on 1

    def refresh(self) -> None:
        """Follow a change in the plain model's weights."""
        self._state = []
        if self._folded:
            self._folded.refresh()

    def __call__(self, inputs: Array) -> Array:
        self._folded = self._folded or Folded(self._plain)
        model = self._folded.model
        groups = model.trainable_variables, model.non_trainable_variables
        state = self._state = self._state or list(map(backend().tensors, groups))
        self._rows = max(self._rows, min(len(inputs), self.batch_size))
        # A short batch is filled up, since its size would need a compilation of its own.
        batches = np.resize(inputs, (-(-len(inputs) // self._rows), self._rows, *inputs.shape[1:]))
        results = backend().fetch([self._compiled(*state, batch) for batch in batches])
        return for_each_class(np.concatenate(results)[: len(inputs)])

    def _probabilities(self, trainable: Any, others: Any, inputs: Any) -> Any:
        assert self._folded
        return self._folded.model.stateless_call(trainable, others, ops.cast(inputs, "float32"))[0]


class Folded:
    """A copy of a model in which each convolution has taken in the batch norm after it."""

    def __init__(self, plain: keras.Model) -> None:
        pairs = _foldable_pairs(plain)
        self._merged = [
            (layer, norm, type(layer).from_config(layer.get_config() | {"use_bias": True}))
            for layer, norm in pairs
        ]
        stand_ins = {id(layer): merged for layer, _, merged in self._merged}
        dropped = {id(norm) for _, norm in pairs}

        def call(layer: Any, *inputs: Any, **options: Any) -> Any:
            return inputs[0] if id(layer) in dropped else layer(*inputs, **options)

        self.model = (
            keras.models.clone_model(
                plain,
                clone_function=lambda layer: stand_ins.get(id(layer), layer),
                call_function=call,
            )
            if pairs
            else plain
        )
        self.refresh()

    def refresh(self) -> None:
        for layer, norm, merged in self._merged:
            kernel, *bias = backend().fetch(layer.weights)
            named = dict(
                zip([w.name for w in norm.weights], backend().fetch(norm.weights), strict=True)
            )
            gain = named.get("gamma", 1) / np.sqrt(named["moving_variance"] + norm.epsilon)
            offset = (sum(bias) - named["moving_mean"]) * gain + named.get("beta", 0)
            # A depthwise kernel's last two axes together are its outputs.
            outputs = kernel.shape[-2:] if isinstance(layer, layers.DepthwiseConv2D) else -1
            merged.set_weights([kernel * gain.reshape(outputs), offset])


def _foldable_pairs(model: keras.Model) -> list[tuple[Any, Any]]:
    readers = Counter(id(t) for step in model.operations for t in keras.tree.flatten(step.input))
    makers = {id(layer.output): layer for layer in model.layers if type(layer) in _FOLDABLE}
    return [
        (layer, norm)
        for norm in model.layers
        if isinstance(norm, layers.BatchNormalization)
        and norm.axis == -1
        and (layer := makers.get(id(norm.input)))
        and layer.activation is keras.activations.linear
        and readers[id(norm.input)] == 1
    ]
