"""oneDNN's filter gradient is up to 200 times slower for a kernel larger than its input."""

from __future__ import annotations

from math import prod
from typing import Any

import keras
import tensorflow as tf

from archspec.training.backends.tensorflow_cpu.convolutions import (
    directly,
    extents,
    is_depthwise,
    margins,
)


def convolve(layer: Any, inputs: Any, kernel: Any) -> Any:
    """With `same` padding."""
    sizes = inputs.shape[1:-1]
    # A depthwise join is a broadcast product, which is slow in bfloat16.
    joins_slowly = is_depthwise(layer) and inputs.dtype == tf.bfloat16 and max(layer.strides) == 1
    most_taps_are_idle = prod(sizes) < prod(layer.kernel_size)
    if most_taps_are_idle and (prod(sizes) == 1 or not joins_slowly):
        return _joined_directly(layer, inputs, kernel)
    overhangs = any(extent > size for extent, size in zip(extents(layer), sizes, strict=True))
    if not overhangs or (is_depthwise(layer) and not joins_slowly):
        return None
    padding = [(before, max(0, after)) for before, after in margins(layer, inputs)]
    return directly(layer, tf.pad(inputs, [(0, 0), *padding, (0, 0)]), kernel, "valid")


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


def _joined_directly(layer: Any, inputs: Any, kernel: Any) -> Any:
    """The convolution as one product of all input positions with all output positions."""
    count, channels = prod(inputs.shape[1:-1]), inputs.shape[-1]
    table = _tap_table(layer, inputs)
    joins = tf.constant(table.reshape(count, -1, table.shape[-1]), inputs.dtype)
    matrix = tf.einsum("iot,tcf->icof", joins, tf.reshape(kernel, (-1, *kernel.shape[-2:])))
    width = kernel.shape[-1]
    if is_depthwise(layer):
        x = tf.reshape(inputs, (-1, count, 1, channels, 1))
        y, width = tf.reduce_sum(x * tf.transpose(matrix, (0, 2, 1, 3)), 1), channels * width
    else:
        y = tf.reshape(inputs, (-1, count * channels)) @ tf.reshape(matrix, (count * channels, -1))
    return tf.reshape(y, (-1, *table.shape[1:-1], width))
