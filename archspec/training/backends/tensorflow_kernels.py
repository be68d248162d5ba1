"""Faster stand-ins for stock layers on TensorFlow's CPU kernels, with the same variables."""

from __future__ import annotations

from functools import cache
from math import prod
from typing import Any

import keras
import tensorflow as tf

from archspec.training.backends import winograd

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
        fits = channels % VECTOR_CHANNELS["float32"] == 0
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


def _tap_table(layer: Any, inputs: Any) -> Any:
    """By input position, output position and tap of the kernel: 1 where that tap joins the two."""
    sizes, taps = inputs.shape[1:-1], prod(layer.kernel_size)
    with tf.init_scope():
        positions = tf.reshape(tf.eye(prod(sizes)), (-1, *sizes, 1))
        kernel = tf.reshape(tf.eye(taps), (*layer.kernel_size, 1, taps))
        table = keras.ops.conv(
            positions, kernel, layer.strides, layer.padding, "channels_last", layer.dilation_rate
        )
    return table.numpy()


def _joined_directly(layer: Any, inputs: Any) -> Any:
    """The convolution as one product of all input positions with all output positions."""
    count, channels = prod(inputs.shape[1:-1]), inputs.shape[-1]
    table = _tap_table(layer, inputs)
    joins = tf.constant(table.reshape(count, -1, table.shape[-1]), inputs.dtype)
    kernel = tf.reshape(layer.kernel, (table.shape[-1], *layer.kernel.shape[-2:]))
    matrix = tf.einsum("iot,tcf->icof", joins, kernel)
    if isinstance(layer, keras.layers.DepthwiseConv2D):
        x = tf.reshape(inputs, (-1, count, 1, channels, 1))
        y = tf.reduce_sum(x * tf.transpose(matrix, (0, 2, 1, 3)), 1)
    else:
        y = tf.reshape(inputs, (-1, count * channels)) @ tf.reshape(matrix, (count * channels, -1))
    return tf.reshape(y, (-1, *layer.compute_output_shape(inputs.shape)[1:]))


def _padded_first(layer: Any, inputs: Any, extents: list[int]) -> Any:
    margins = []
    for size, extent, stride in zip(inputs.shape[1:], extents, layer.strides, strict=False):
        total = max(0, (size - 1) // stride * stride + extent - size)
        margins.append((total // 2, total - total // 2))
    padded = tf.pad(inputs, [(0, 0), *margins, (0, 0)])
    return keras.ops.conv(
        padded, layer.kernel, layer.strides, "valid", "channels_last", layer.dilation_rate
    )


@cache
def for_small_maps(stock: type) -> type:
    """oneDNN's filter gradient is up to 200 times slower for a kernel larger than its input."""

    class ForSmallMaps(stock):  # type: ignore[misc]
        def call(self, inputs: Any) -> Any:
            spans = zip(self.kernel_size, self.dilation_rate, strict=True)
            extents, sizes = [(taps - 1) * gap + 1 for taps, gap in spans], inputs.shape[1:-1]
            overhangs = any(extent > size for extent, size in zip(extents, sizes, strict=True))
            if prod(sizes) < prod(self.kernel_size):  # most taps meet only padding
                y = _joined_directly(self, inputs)
            elif overhangs and not isinstance(self, keras.layers.DepthwiseConv2D):
                y = _padded_first(self, inputs, extents)
            else:
                return super().call(inputs)
            return self.activation(y + self.bias if self.use_bias else y)

    return ForSmallMaps


@cache
def by_winograd(stock: type) -> type:
    class ByWinograd(stock):  # type: ignore[misc]
        def convolution_op(self, inputs: Any, kernel: Any) -> Any:
            shape = tuple(inputs.shape)
            if None not in shape and winograd.gains(self.get_config(), shape):
                return winograd.convolve(inputs, tf.convert_to_tensor(kernel))
            return super().convolution_op(inputs, kernel)

    return ByWinograd


class FusedSGD(keras.optimizers.SGD):  # type: ignore[misc]
    """One pass over each variable, where Keras makes five."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if not self.momentum:
            super().update_step(gradient, variable, learning_rate)
            return
        tf.raw_ops.ResourceApplyKerasMomentum(
            var=variable.handle,
            accum=self.momentums[self._get_variable_index(variable)].value.handle,
            lr=tf.convert_to_tensor(learning_rate),
            grad=gradient,
            momentum=self.momentum,
            use_nesterov=self.nesterov,
        )


class FusedAdam(keras.optimizers.Adam):  # type: ignore[misc]
    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index, step = self._get_variable_index(variable), tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=tf.convert_to_tensor(learning_rate),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )
