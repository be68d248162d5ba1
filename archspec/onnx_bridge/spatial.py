"""The layers that work along the spatial axes: convolutions, pools, margins and enlarging."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from archspec.data.samples import Array
from archspec.graph.ops.weights import conv_transpose
from archspec.onnx_bridge.activations import activated
from archspec.onnx_bridge.saved import Layer
from archspec.onnx_bridge.tensors import Tensor

_CUBIC_TABLE = 1024  # TensorFlow looks its cubic weights up, at this many steps a pixel


def _extents(sizes: Sequence[int], config: dict[str, Any]) -> Array:
    return np.asarray(np.subtract(sizes, 1) * config.get("dilation_rate", 1) + 1)


def _window(layer: Layer, sizes: Sequence[int]) -> dict[str, Any]:
    config, extents = layer.config, _extents(sizes, layer.config)
    positions, strides = np.array(layer.shape[:-1]), config["strides"]
    missing = ((positions - 1) // strides * strides + extents - positions).clip(0)
    before, after = {
        "valid": (0 * extents, 0 * extents),
        "same": (missing // 2, missing - missing // 2),
        "causal": (extents - 1, 0 * extents),
    }[config["padding"]]
    return {"kernel_shape": sizes, "strides": strides, "pads": np.append(before, after).tolist()}


def _convolved(op: str, x: Tensor, kernel: Array, bias: list[Array], **attributes: Any) -> Tensor:
    weights = [np.moveaxis(kernel, (-1, -2), (0, 1)), *bias]
    return x.channels_first().op(op, *map(x.floats, weights), **attributes)


def _slid(layer: Layer, x: Tensor, kernel: Array, bias: list[Array]) -> Tensor:
    return _convolved(
        "Conv",
        x,
        kernel,
        bias,
        group=layer.shape[-1] // kernel.shape[-2],
        dilations=layer.config["dilation_rate"],
        **_window(layer, layer.config["kernel_size"]),
    )


def _as_groups(depthwise_kernel: Array) -> Array:
    return depthwise_kernel.reshape(*depthwise_kernel.shape[:-2], 1, -1)


def convolution(layer: Layer, x: Tensor) -> Tensor:
    kernel, *bias = layer.weights()
    return activated(layer, _slid(layer, x, kernel, bias))


def depthwise_convolution(layer: Layer, x: Tensor) -> Tensor:
    kernel, *bias = layer.weights()
    return activated(layer, _slid(layer, x, _as_groups(kernel), bias))


def separable_convolution(layer: Layer, x: Tensor) -> Tensor:
    depthwise, pointwise, *bias = layer.weights()
    inner = _slid(layer, x, _as_groups(depthwise), [])
    return activated(layer, _convolved("Conv", inner, pointwise, bias))


def transposed_convolution(layer: Layer, x: Tensor) -> Tensor:
    """Every position that the kernel reaches, then cut or padded to the layer's size."""
    config, (kernel, *bias) = layer.config, layer.weights()
    wanted = conv_transpose({"output_padding": None} | config, layer.shape).shape[:-1]
    last_starts = np.subtract(layer.shape[:-1], 1) * config["strides"]
    surplus = last_starts + _extents(config["kernel_size"], config) - wanted
    before = surplus.clip(0) // 2 * (config["padding"] == "same")
    result = _convolved(
        "ConvTranspose",
        x,
        kernel,
        bias,
        strides=config["strides"],
        dilations=config["dilation_rate"],
        pads=np.append(before, surplus.clip(0) - before).tolist(),
        output_padding=(-surplus).clip(0).tolist(),
    )
    return activated(layer, result)


def pool(op: str, layer: Layer, x: Tensor) -> Tensor:
    return x.channels_first().op(op, **_window(layer, layer.config["pool_size"]))


def global_pool(op: str, layer: Layer, x: Tensor) -> Tensor:
    pooled = x.channels_first().op(op)
    return pooled if layer.config["keepdims"] else pooled.reshaped([-1])


def padded(x: Tensor, margins: Any) -> Tensor:
    """`margins` has a pair for every axis."""
    return x.op("Pad", x.integers(np.array(margins)[x.order()].T.ravel()))


def sliced(x: Tensor, axes: Sequence[int], starts: Any, ends: Any) -> Tensor:
    return x.op("Slice", *map(x.integers, (starts, ends, [x.axis(axis) for axis in axes])))


def zero_padding(layer: Layer, x: Tensor) -> Tensor:
    return padded(x, [(0, 0), *np.reshape(layer.config["padding"], (-1, 2)), (0, 0)])


def cropping(layer: Layer, x: Tensor) -> Tensor:
    before, after = np.reshape(layer.config["cropping"], (-1, 2)).T
    return sliced(x, range(1, x.rank - 1), before, layer.shape[:-1] - after)


def upsampling(layer: Layer, x: Tensor) -> Tensor:
    x, factors = x.channels_first(), np.ravel(layer.config["size"])
    kind = layer.config.get("interpolation", "nearest")
    if kind in ("nearest", "bilinear"):
        return x.op("Resize", "", x.floats([1, 1, *factors]), mode=kind.removeprefix("bi"))
    down, across = map(_interpolation, [kind] * 2, layer.shape, factors)
    wide = x.op("MatMul", x.floats(across.T))
    return replace(x, name=x.writer.node("MatMul", [x.floats(down), wide.name]))


def _interpolation(kind: str, size: int, factor: int) -> Array:
    """For each new position on an axis, the weight of each old one."""
    distance = np.abs((np.arange(size * factor)[:, None] + 0.5) / factor - 0.5 - np.arange(size))
    if kind == "bicubic":
        distance = np.round(distance * _CUBIC_TABLE) / _CUBIC_TABLE
        near, far = (
            np.polyval([1.5, -2.5, 0, 1], distance),
            np.polyval([-0.5, 2.5, -4, 2], distance),
        )
        weights = np.select([distance < 1, distance < 2], [near, far])
    else:
        lobes = int(kind.removeprefix("lanczos"))
        weights = np.sinc(distance) * np.sinc(distance / lobes) * (distance < lobes)
    return np.asarray(weights / weights.sum(1, keepdims=True))
