"""On TensorFlow the step is one graph, which XLA compiles where there is a GPU."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from archspec.data.samples import Array
from archspec.training.backends import BaseSteps, Chunk, rate_variable, value_of


def compiled(function: Callable[..., Any]) -> Any:
    return tf.function(function, autograph=False)


def tensors(variables: Iterable[Any]) -> list[Any]:
    return [keras.ops.convert_to_tensor(value_of(variable)) for variable in variables]


def fetch(variables: Iterable[Any]) -> list[Array]:
    """Views, since TensorFlow copies a variable before it changes one that is still being read."""
    return [np.asarray(tf.convert_to_tensor(value_of(variable))) for variable in variables]


class Steps(BaseSteps):
    def __init__(self, model: keras.Model, optimizer: Any, *functions: Any) -> None:
        super().__init__(model, optimizer, *functions)
        # Keras knows which of its layers XLA can compile, and does not use it on a processor.
        with_xla = model._resolve_auto_jit_compile()
        self._update = tf.function(self._learn, autograph=False, jit_compile=True)
        self._update = self._update if with_xla else self._learn
        self._compiled = compiled(self._chunk)

    def run(self, chunks: Iterable[Chunk]) -> Iterator[Array]:
        for chunk in chunks:
            yield self._compiled(chunk.batches, np.array(chunk.steps, np.int32), chunk.size).numpy()

    def _chunk(self, batches: Mapping[str, Any], steps: Any, size: Any) -> Any:
        def step(number: Any) -> Any:
            batch = {name: rows[number] for name, rows in batches.items()}
            return self._update(*self._prepare(batch, size), batch["rate"])

        if batches["rate"].shape[0] == 1:
            return step(0)[None]
        return tf.map_fn(
            step, tf.range(steps), fn_output_signature=tf.float32, parallel_iterations=1
        )

    def _learn(self, inputs: Any, wanted: Any, rate: Any) -> Any:
        model, optimizer = self._model, self._optimizer
        rate_variable(optimizer).assign(rate)
        with tf.GradientTape() as tape:
            loss, accuracy = self._objective(model(inputs, training=True), wanted, model.losses)
            scaled = optimizer.scale_loss(loss)
        optimizer.apply(tape.gradient(scaled, model.trainable_weights), model.trainable_weights)
        return tf.stack([loss, accuracy])
