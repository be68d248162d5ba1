"""Lets layers carry the spare channels of zeros that `widths` plans."""

from __future__ import annotations

from functools import cache
from typing import Any

import keras
import tensorflow as tf


def padded(values: Any, *widths: int) -> Any:
    """With zeros, until its last axes have these widths.

    Not by `tf.pad`: TensorFlow takes a padded kernel for a padded input, and aborts.
    """
    tensor = tf.convert_to_tensor(values)
    for axis, width in enumerate(widths, tensor.shape.rank - len(widths)):
        if spare := width - tensor.shape[axis]:
            sizes = list(keras.ops.shape(tensor))
            sizes[axis] = spare
            tensor = tf.concat([tensor, tf.zeros(sizes, tensor.dtype)], axis)
    return tensor


def trimmed(values: Any, channels: int) -> Any:
    """By a split, whose gradient is five times faster than a slice's."""
    spare = values.shape[-1] - channels
    return tf.split(values, [channels, spare], -1)[0] if spare else values


class TakesSpareChannels:
    """Keras goes on seeing the true widths, and makes the variables for those."""

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)  # type: ignore[misc]
        self.input_spec = None


@cache
def without_spare_channels(stock: type, channels: int) -> type:
    class Narrowed(stock):  # type: ignore[misc]
        def __call__(self, *inputs: Any, **options: Any) -> Any:
            return trimmed(super().__call__(*inputs, **options), channels)

    return Narrowed
