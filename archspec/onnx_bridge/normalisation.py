"""The layers that normalise or rescale."""

from __future__ import annotations

from typing import Any

import numpy as np

from archspec.data.samples import Array
from archspec.onnx_bridge.saved import Layer, Untranslatable
from archspec.onnx_bridge.tensors import Tensor

_LEAST_SPREAD = 1e-7  # Keras's epsilon


def _axes(layer: Layer, x: Tensor) -> list[int]:
    return sorted(int(axis) % x.rank for axis in np.ravel(layer.config["axis"]))


def _along(axes: list[int], layer: Layer, values: Any) -> Array:
    """`values`, in a shape that broadcasts along the other axes."""
    return np.reshape(values, [size if a in axes else 1 for a, size in enumerate(layer.shape, 1)])


def _affine(layer: Layer, axes: list[int]) -> list[Array]:
    """Gamma and beta, also where the layer lacks them, and then its other weights."""
    weights, shape = iter(layer.weights()), [layer.shape[axis - 1] for axis in axes]
    gamma = next(weights) if layer.config["scale"] else np.ones(shape)
    beta = next(weights) if layer.config["center"] else np.zeros(shape)
    return [gamma, beta, *weights]


def batch_norm(layer: Layer, x: Tensor) -> Tensor:
    axes, epsilon = _axes(layer, x), float(layer.config["epsilon"])
    gamma, beta, mean, variance = weights = _affine(layer, axes)
    if x.axis(axes[0]) == 1:
        return x.op("BatchNormalization", *map(x.floats, weights), epsilon=epsilon)
    gain = gamma / np.sqrt(variance + epsilon)
    return (x - _along(axes, layer, mean)) * _along(axes, layer, gain) + _along(axes, layer, beta)


def layer_norm(layer: Layer, x: Tensor) -> Tensor:
    axes = _axes(layer, x)
    order = [axis for axis in range(x.rank) if axis not in axes] + axes
    normalised = x.permuted(order).op(
        "LayerNormalization",
        *map(x.floats, _affine(layer, axes)),
        axis=-len(axes),
        epsilon=float(layer.config["epsilon"]),
    )
    return normalised.permuted(np.argsort(order).tolist())


def group_norm(layer: Layer, x: Tensor) -> Tensor:
    if (axes := _axes(layer, x)) != [x.rank - 1]:
        raise Untranslatable(f"its layer '{layer.name}' groups another axis than the channels")
    *positions, channels = layer.shape
    groups = channels if layer.config["groups"] == -1 else layer.config["groups"]
    gamma, beta = _affine(layer, axes)
    grouped = x.channels_first().reshaped([groups, -1])
    unchanged = x.floats(np.ones(groups)), x.floats(np.zeros(groups))
    normalised = grouped.op(
        "InstanceNormalization", *unchanged, epsilon=float(layer.config["epsilon"])
    )
    return normalised.reshaped([channels, *positions]) * gamma + beta


def normalization(layer: Layer, x: Tensor) -> Tensor:
    axes = _axes(layer, x)
    mean, variance = (_along(axes, layer, layer.config[key]) for key in ("mean", "variance"))
    return (x - mean).with_operand("Div", np.sqrt(variance).clip(_LEAST_SPREAD))


def rescaling(layer: Layer, x: Tensor) -> Tensor:
    scaled, offset = x.with_operand("Mul", layer.config["scale"]), layer.config["offset"]
    return scaled.with_operand("Add", offset) if np.any(offset) else scaled
