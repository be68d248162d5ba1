"""Faster stand-ins for stock layers on TensorFlow's CPU kernels, with the same variables."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import keras
import tensorflow as tf

# Channels in one vector register. On other counts the fused kernel is 5 to 25 times slower.
VECTOR_CHANNELS = {"float32": 8, "bfloat16": 16}


class FastBatchNorm(keras.layers.BatchNormalization):  # type: ignore[misc]
    """Over the last axis, in a few kernels where Keras's layer takes dozens."""

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if not (training and self.trainable):
            return super().call(inputs, training=training)
        channels = inputs.shape[-1]
        gamma = tf.convert_to_tensor(self.gamma) if self.scale else tf.ones(channels)
        beta = tf.convert_to_tensor(self.beta) if self.center else tf.zeros(channels)
        # The fused kernel raises a smaller epsilon.
        fits = channels % VECTOR_CHANNELS["float32"] == 0 and self.epsilon >= 1.001e-5
        normalise = _fused if fits and inputs.shape.rank > 2 else _in_wide_rows
        x = (
            inputs
            if self.compute_dtype == "bfloat16" and normalise is _fused
            else tf.cast(inputs, tf.float32)
        )
        y, mean, variance = normalise(x, gamma, beta, self.epsilon)
        for moving, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(self.momentum * moving.value + (1 - self.momentum) * value)
        return tf.cast(y, self.compute_dtype)


def _fused(x: Any, gamma: Any, beta: Any, epsilon: float) -> tuple[Any, Any, Any]:
    channels = x.shape[-1]
    as_images = x if x.shape.rank == 4 else tf.reshape(x, (-1, 1, x.shape[-2], channels))
    y, mean, variance = tf.compat.v1.nn.fused_batch_norm(as_images, gamma, beta, epsilon=epsilon)
    count = tf.cast(tf.size(x, tf.int64) // channels, tf.float32)
    # The kernel's variance has Bessel's correction, and Keras's has not.
    return (
        y if x.shape.rank == 4 else tf.reshape(y, (-1, *x.shape[1:])),
        mean,
        variance * (count - 1) / count,
    )


def _in_wide_rows(x: Any, gamma: Any, beta: Any, epsilon: float) -> tuple[Any, Any, Any]:
    """Lays a line of positions out as one row, so that vector instructions serve any width."""
    channels, positions = x.shape[-1], x.shape[-2] if x.shape.rank > 2 else 1
    count = tf.cast(tf.size(x, tf.int64) // channels, tf.float32)

    def as_rows(tensor: Any) -> Any:
        return tf.reshape(tensor, (-1, positions * channels))

    def total(rows: Any) -> Any:
        return tf.reduce_sum(tf.reshape(tf.reduce_sum(rows, 0), (positions, channels)), 0)

    def spread(per_channel: Any) -> Any:
        return tf.tile(per_channel, [positions])

    def forward(x: Any, gamma: Any, beta: Any) -> Any:
        mean = total(as_rows(x)) / count
        centred = as_rows(x) - spread(mean)
        variance = total(centred * centred) / count
        inverse = tf.math.rsqrt(variance + epsilon)
        gain = gamma * inverse

        def backward(dy: Any, *unused: Any) -> Any:
            dy = as_rows(dy)
            dbeta, dgamma = total(dy), total(dy * centred) * inverse
            dx = dy * spread(gain) - centred * spread(gain * inverse * dgamma / count)
            return (
                tf.reshape(tf.nn.bias_add(dx, spread(-gain * dbeta / count)), (-1, *x.shape[1:])),
                dgamma,
                dbeta,
            )

        y = tf.nn.bias_add(centred * spread(gain), spread(beta))
        return (tf.reshape(y, (-1, *x.shape[1:])), mean, variance), backward

    return tf.custom_gradient(forward)(x, gamma, beta)  # type: ignore[no-any-return]


@cache
def split_by_group(stock: type) -> type:
    """A grouped convolution as one plain convolution per group, since Keras's is not native."""

    class Split(stock):  # type: ignore[misc]
        def convolution_op(self, inputs: Any, kernel: Any) -> Any:
            pairs = zip(
                tf.split(inputs, self.groups, -1), tf.split(kernel, self.groups, -1), strict=True
            )
            return tf.concat([super(Split, self).convolution_op(*pair) for pair in pairs], -1)

    return Split


def compiled_step(model: keras.Model, optimizer: Any) -> Callable[[Any, Any, float], Any]:
    """`train_on_batch` and the change of rate as one call, which saves a millisecond a step."""

    def step(inputs: Any, targets: Any, rate: Any) -> Any:
        optimizer.learning_rate.assign(rate)
        logs = model.train_step((inputs, targets))
        model.reset_metrics()  # afterwards, as the first step is what creates them
        return logs

    compiled = tf.function(
        step, reduce_retracing=True, jit_compile=bool(model.jit_compile), autograph=False
    )
    return lambda inputs, targets, rate: compiled(inputs, targets, tf.constant(rate, tf.float32))
