"""Convolution layers that can take other ways to the same result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from math import prod
from typing import Any

import keras
import tensorflow as tf

from archspec.training.backends.tensorflow_cpu.channels import TakesSpareChannels, padded

# From the layer, its input and its kernel to the convolution, or to None if it would not gain.
Way = Callable[[Any, Any, Any], Any]
_MOST_PRODUCT_ROWS = 20_000


@cache
def with_ways(stock: Any) -> type:
    """For a plain or a depthwise convolution. The first way that answers is taken."""

    class WithWays(TakesSpareChannels, stock):  # type: ignore[misc]
        def __init__(self, ways: Sequence[Way], width: int, **options: Any) -> None:
            super().__init__(**options)
            self._ways, self._width = (*ways, directly), width

        def call(self, inputs: Any) -> Any:
            if is_depthwise(self):
                kernel = padded(self.kernel, inputs.shape[-1], self.depth_multiplier)
            else:
                kernel = padded(self.kernel, inputs.shape[-1] // self.groups, self._width)
            answers = (way(self, inputs, kernel) for way in self._ways)
            y = next(answer for answer in answers if answer is not None)
            if self.use_bias:
                y = tf.nn.bias_add(y, padded(self.bias, y.shape[-1]))
            return self.activation(y)

    return WithWays


def is_depthwise(layer: Any) -> bool:
    return hasattr(layer, "depth_multiplier")


def directly(layer: Any, inputs: Any, kernel: Any, padding: str | None = None) -> Any:
    convolve = keras.ops.depthwise_conv if is_depthwise(layer) else keras.ops.conv
    padding = padding or layer.padding
    if padding == "causal":
        (extent,) = extents(layer)
        inputs, padding = tf.pad(inputs, [(0, 0), (extent - 1, 0), (0, 0)]), "valid"
    return convolve(inputs, kernel, layer.strides, padding, "channels_last", layer.dilation_rate)


def extents(layer: Any) -> list[int]:
    spans = zip(layer.kernel_size, layer.dilation_rate, strict=True)
    return [(taps - 1) * gap + 1 for taps, gap in spans]


def margins(layer: Any, inputs: Any) -> list[tuple[int, int]]:
    """The padding before and after each spatial axis. It is negative where an end goes unread."""
    found = []
    for size, extent, stride in zip(inputs.shape[1:], extents(layer), layer.strides, strict=False):
        last_start = size - (1 if layer.padding == "same" else extent)
        total = last_start // stride * stride + extent - size
        before = max(0, total) // 2
        found.append((before, total - before))
    return found


def as_product(layer: Any, inputs: Any, kernel: Any) -> Any:
    """A 1x1 convolution is a matrix product, whose kernel costs less on few positions."""
    if None in inputs.shape or prod(inputs.shape[:-1]) > _MOST_PRODUCT_ROWS:
        return None
    product = tf.reshape(inputs, (-1, inputs.shape[-1])) @ tf.reshape(kernel, kernel.shape[-2:])
    return tf.reshape(product, (*inputs.shape[:-1], -1))


def by_group(layer: Any, inputs: Any, kernel: Any) -> Any:
    """One plain convolution for each group, since Keras's grouped one is not native."""
    pairs = zip(tf.split(inputs, layer.groups, -1), tf.split(kernel, layer.groups, -1), strict=True)
    return tf.concat([directly(layer, *pair) for pair in pairs], -1)
