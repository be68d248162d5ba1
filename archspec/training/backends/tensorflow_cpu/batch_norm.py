"""Batch norm over the last axis, in a few kernels where Keras's layer takes dozens."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from archspec.training.backends.tensorflow_cpu.channels import TakesSpareChannels, padded, trimmed
from archspec.training.widths import VECTOR_CHANNELS


class FastBatchNorm(TakesSpareChannels, keras.layers.BatchNormalization):  # type: ignore[misc]
    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        channels, width = self.moving_mean.shape[0], inputs.shape[-1]
        if not (training and self.trainable):
            return padded(super().call(trimmed(inputs, channels), training=training), width)
        gamma = padded(self.gamma if self.scale else tf.ones(channels), width)
        beta = padded(self.beta if self.center else tf.zeros(channels), width)
        fits = width % VECTOR_CHANNELS["float32"] == 0
        normalise = _fused if fits and inputs.shape.rank > 2 else _in_wide_rows
        x = (
            inputs
            if self.compute_dtype == "bfloat16" and normalise is _fused
            else tf.cast(inputs, tf.float32)
        )
        y, mean, variance = normalise(x, gamma, beta, self.epsilon)
        for moving, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            latest = trimmed(value, channels)
            moving.assign(self.momentum * moving.value + (1 - self.momentum) * latest)
        return tf.cast(y, self.compute_dtype)


def _fused(x: Any, gamma: Any, beta: Any, epsilon: float) -> tuple[Any, Any, Any]:
    channels = x.shape[-1]
    as_images = x if x.shape.rank == 4 else tf.reshape(x, (-1, 1, x.shape[-2], channels))
    y, mean, variance, *_ = tf.raw_ops.FusedBatchNormV3(
        x=as_images, scale=gamma, offset=beta, mean=[], variance=[], epsilon=epsilon
    )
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
