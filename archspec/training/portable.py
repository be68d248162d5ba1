"""Restates the layers that LiteRT's converter refuses, in ops that it takes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from archspec.data.samples import Array

_CONVOLUTIONS = (layers.Conv1D, layers.Conv2D, layers.Conv3D)
_TRANSPOSED = (layers.Conv1DTranspose, layers.Conv2DTranspose, layers.Conv3DTranspose)


def portable(model: keras.Model) -> keras.Model:
    """A model with the same function, for inference only."""

    def call(layer: Any, *args: Any, **kwargs: Any) -> Any:
        if stand_in := _stand_in(layer):
            return layers.Lambda(partial(stand_in, layer), layer.output.shape[1:])(*args)
        return layer(*args, **kwargs)

    return keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=call)


def _stand_in(layer: Any) -> Callable[[Any, Any], Any] | None:
    if isinstance(layer, _CONVOLUTIONS):
        is_dilated_volume = layer.rank == 3 and max(layer.dilation_rate) > 1
        return _convolution if layer.groups > 1 or is_dilated_volume else None
    if isinstance(layer, _TRANSPOSED):
        return _transposed_convolution
    if isinstance(layer, layers.UpSampling2D) and layer.interpolation.startswith(("bic", "lanc")):
        return _interpolation
    if isinstance(layer, layers.MaxPooling3D | layers.AveragePooling3D):
        return _volume_pool
    if isinstance(layer, layers.Normalization):
        return _normalization
    if isinstance(layer, layers.EinsumDense):  # layer_scale
        return lambda layer, x: x * _value(layer.kernel)
    if isinstance(layer, layers.PReLU) and len(layer.output.shape) > 4:
        return lambda layer, x: tf.maximum(x, 0) + _value(layer.alpha) * tf.minimum(x, 0)
    return None


def _value(variable: Any) -> Array:
    with tf.init_scope():  # out of the graph that is being traced
        return np.asarray(variable)


def _normalization(layer: Any, x: Any) -> Any:
    spread = np.maximum(np.sqrt(_value(layer.variance)), keras.config.epsilon())
    return (x - _value(layer.mean)) / spread


def _dilated_kernel(layer: Any) -> Array:
    kernel, rates = _value(layer.kernel), layer.dilation_rate
    sizes = [(size - 1) * rate + 1 for size, rate in zip(kernel.shape, rates, strict=False)]
    dilated = np.zeros((*sizes, *kernel.shape[-2:]), np.float32)
    dilated[tuple(slice(None, None, rate) for rate in rates)] = kernel
    return dilated


def _finished(layer: Any, y: Any) -> Any:
    return layer.activation(y + _value(layer.bias) if layer.use_bias else y)


def _convolution(layer: Any, x: Any) -> Any:
    kernel, padding = _dilated_kernel(layer), layer.padding.upper()
    if padding == "CAUSAL":
        x, padding = tf.pad(x, [[0, 0], [len(kernel) - 1, 0], [0, 0]]), "VALID"
    parts = layer.groups if layer.rank == 3 else 1  # below 3D, LiteRT has groups
    pairs = zip(tf.split(x, parts, -1), np.split(kernel, parts, -1), strict=True)
    results = [tf.nn.convolution(*pair, layer.strides, padding) for pair in pairs]
    return _finished(layer, tf.concat(results, -1))


def _transposed_convolution(layer: Any, x: Any) -> Any:
    """Every position that the kernel reaches, then cut or padded to the layer's size."""
    kernel, wanted = _dilated_kernel(layer), layer.compute_output_shape(tuple(x.shape))[1:-1]
    axes = zip(x.shape[1:-1], layer.strides, kernel.shape, strict=False)
    reached = [(size - 1) * stride + extent for size, stride, extent in axes]
    y = tf.nn.conv_transpose(
        x, kernel, [tf.shape(x)[0], *reached, layer.filters], list(layer.strides), "VALID"
    )
    surplus = np.subtract(reached, wanted)
    starts = surplus.clip(0) // 2 * (layer.padding == "same")
    if (surplus < 0).any():
        y = tf.pad(y, [[0, 0], *([0, max(0, -extra)] for extra in surplus), [0, 0]])
    if (surplus > 0).any():
        y = tf.slice(y, [0, *starts, 0], [-1, *wanted, -1])
    return _finished(layer, y)


def _interpolation(layer: Any, x: Any) -> Any:
    """A matrix for each axis, read off what the layer does to single points."""
    _, height, width, _ = x.shape
    with tf.init_scope():
        down = layer.call(tf.eye(height)[:, :, None, None]).numpy()[:, :, 0, 0]
        across = layer.call(tf.eye(width)[:, None, :, None]).numpy()[:, 0, :, 0]
    for matrix in (down, across):  # each round moves the next axis to the end
        x = tf.transpose(x, (0, 2, 3, 1))
        product = tf.matmul(tf.reshape(x, (-1, len(matrix))), matrix)
        x = tf.reshape(product, (-1, *x.shape[1:3], matrix.shape[1]))
    return tf.transpose(x, (0, 2, 3, 1))


def _volume_pool(layer: Any, x: Any) -> Any:
    """A 2D pool of each slice, then one along the depth."""
    pool = tf.nn.max_pool2d if layer.pool_mode == "max" else tf.nn.avg_pool2d
    (size, *sizes), (stride, *strides) = layer.pool_size, layer.strides
    padding, (_, depth, *plane, channels) = layer.padding.upper(), x.shape
    slices = pool(tf.reshape(x, (-1, *plane, channels)), sizes, strides, padding)
    _, height, width, _ = slices.shape
    stacked = tf.reshape(slices, (-1, depth, height * width, channels))
    pooled = pool(stacked, (size, 1), (stride, 1), padding)
    return tf.reshape(pooled, (-1, pooled.shape[1], height, width, channels))
