"""Gradients of 2D convolutions, where oneDNN's own kernels for them are slow in bfloat16."""

from __future__ import annotations

from math import prod
from typing import Any

import tensorflow as tf

from archspec.graph.ops import Args
from archspec.training.backends.tensorflow_cpu.convolutions import directly, margins

# Fitted to 500 random layers: MACs for each value to be transposed, for each step along a row.
_LEAST_WORK = 15
_SMALLEST_BATCH = 8
_CACHED_VALUES, _PART = 4_000_000, 32  # a batch with more values is taken in parts of this size


def gains(args: Args, shape: tuple[int, ...], output: tuple[int, ...]) -> bool:
    """Whether the filter gradient gets faster, for these shapes of a batch."""
    work = prod(output) * prod(args["kernel_size"]) * shape[-1] / (prod(shape) + prod(output))
    return bool(shape[0] >= _SMALLEST_BATCH and work * args["strides"][1] / output[2] > _LEAST_WORK)


def with_filter_gradient_by_convolution(layer: Any, inputs: Any, kernel: Any) -> Any:
    """The forward kernel runs near the peak, and the filter gradient's at half of it or less."""
    shape = tuple(inputs.shape)
    output = (*layer.compute_output_shape(shape)[:-1], kernel.shape[-1])
    if None in shape or not gains(layer.get_config(), shape, output):
        return None
    is_large = prod(shape) + prod(output) > _CACHED_VALUES
    parts = shape[0] // _PART if is_large and shape[0] % _PART == 0 else 1

    def forward(x: Any, kernel: Any) -> Any:
        def backward(dy: Any) -> Any:
            dx = tf.raw_ops.Conv2DBackpropInput(
                input_sizes=shape, filter=kernel, out_backprop=dy, **_geometry(layer)
            )
            pairs = zip(tf.split(x, parts), tf.split(dy, parts), strict=True)
            return dx, tf.add_n([_filter_gradient(layer, *pair) for pair in pairs])

        return directly(layer, x, kernel), backward

    return tf.custom_gradient(forward)(inputs, kernel)


def _filter_gradient(layer: Any, x: Any, dy: Any) -> Any:
    """The input convolved with the output's gradient, with the batch as the channels.

    The input's own channels are laid out along its rows, and dilation steps over them.
    """
    (count, *_, channels), (down, across) = x.shape, layer.strides
    (top, bottom), (left, right) = margins(layer, x)
    if min(bottom, right) < 0:
        x = x[:, : x.shape[1] + bottom, : x.shape[2] + right]
    rows = tf.reshape(tf.transpose(tf.reshape(x, (count, -1))), (1, x.shape[1], -1, count))
    padding = [(0, 0), (top, max(0, bottom)), (left * channels, max(0, right) * channels), (0, 0)]
    gradient = tf.nn.conv2d(
        rows, tf.transpose(dy, (1, 2, 0, 3)), 1, padding, dilations=(down, across * channels)
    )
    return tf.reshape(gradient, (*layer.kernel_size, channels, -1))


def with_exact_input_gradient(layer: Any, inputs: Any, kernel: Any) -> Any:
    """For a strided depthwise convolution, that one is 10 to 60 times faster in float32."""

    def forward(x: Any, kernel: Any) -> Any:
        def backward(dy: Any) -> Any:
            dx = tf.raw_ops.DepthwiseConv2dNativeBackpropInput(
                input_sizes=tf.shape(x),
                filter=tf.cast(kernel, tf.float32),
                out_backprop=tf.cast(dy, tf.float32),
                **_geometry(layer),
            )
            dkernel = tf.raw_ops.DepthwiseConv2dNativeBackpropFilter(
                input=x, filter_sizes=kernel.shape, out_backprop=dy, **_geometry(layer)
            )
            return tf.cast(dx, x.dtype), dkernel

        return directly(layer, x, kernel), backward

    return tf.custom_gradient(forward)(inputs, kernel)


def _geometry(layer: Any) -> dict[str, Any]:
    return {"strides": (1, *layer.strides, 1), "padding": layer.padding.upper()}
