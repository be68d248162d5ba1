"""What each Keras layer that a spec can make stands for in ONNX."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial, reduce

from archspec.onnx_bridge import activations, normalisation, spatial
from archspec.onnx_bridge.saved import Layer, Untranslatable
from archspec.onnx_bridge.tensors import Tensor


def _dense(layer: Layer, x: Tensor) -> Tensor:
    kernel, *bias = layer.weights()
    product = x.channels_last().op("MatMul", x.floats(kernel))
    return activations.activated(layer, product + bias[0] if bias else product)


def _layer_scale(layer: Layer, x: Tensor) -> Tensor:
    if not re.fullmatch(r"(\w+(\w)),\2->\1", layer.config["equation"]):
        raise Untranslatable(f"its layer '{layer.name}' does more than scale channels")
    return activations.activated(layer, x * layer.weights()[0])


def _channel_range(layer: Layer, x: Tensor) -> Tensor:
    match layer.constants:
        case [[{"class_name": "__ellipsis__"}, {"config": {"step": None} as span}]]:
            return spatial.sliced(x, [-1], [span["start"]], [span["stop"]])
    raise Untranslatable(f"its layer '{layer.name}' picks more than a range of channels")


def _alike(tensors: tuple[Tensor, ...]) -> list[Tensor]:
    if len({tensor.rank for tensor in tensors}) > 1:
        raise Untranslatable("it joins tensors of different ranks")
    first = any(tensor.has_channels_first for tensor in tensors)
    return [tensor.channels_first(first) for tensor in tensors]


def _merged(op: str, layer: Layer, *tensors: Tensor) -> Tensor:
    return reduce(lambda merged, other: merged.op(op, other.name), _alike(tensors))


def _concatenated(layer: Layer, *tensors: Tensor) -> Tensor:
    first, *others = _alike(tensors)
    return first.op("Concat", *(x.name for x in others), axis=first.axis(layer.config["axis"]))


# By class, without its rank. Each is given the layer and its inputs.
_LAYERS: dict[str, Callable[..., Tensor]] = {
    "Conv": spatial.convolution,
    "SeparableConv": spatial.separable_convolution,
    "DepthwiseConv": spatial.depthwise_convolution,
    "ConvTranspose": spatial.transposed_convolution,
    "Dense": _dense,
    "EinsumDense": _layer_scale,
    "PReLU": lambda layer, x: x.with_operand("PRelu", layer.weights()[0]),
    "BatchNormalization": normalisation.batch_norm,
    "LayerNormalization": normalisation.layer_norm,
    "GroupNormalization": normalisation.group_norm,
    "Normalization": normalisation.normalization,
    "Rescaling": normalisation.rescaling,
    "Activation": activations.activated,
    "ReLU": activations.relu,
    "LeakyReLU": lambda layer, x: x.op("LeakyRelu", alpha=float(layer.config["negative_slope"])),
    "Softmax": lambda layer, x: activations.softmax(x, layer.config["axis"]),
    "MaxPooling": partial(spatial.pool, "MaxPool"),
    "AveragePooling": partial(spatial.pool, "AveragePool"),
    "GlobalMaxPooling": partial(spatial.global_pool, "GlobalMaxPool"),
    "GlobalAveragePooling": partial(spatial.global_pool, "GlobalAveragePool"),
    **dict.fromkeys(("Dropout", "SpatialDropout", "Identity"), lambda layer, x: x),
    "Flatten": lambda layer, x: x.channels_last().reshaped([-1]),
    "Reshape": lambda layer, x: x.channels_last().reshaped(layer.config["target_shape"]),
    "Permute": lambda layer, x: x.permuted([0, *layer.config["dims"]]),
    "ZeroPadding": spatial.zero_padding,
    "Cropping": spatial.cropping,
    "UpSampling": spatial.upsampling,
    "Concatenate": _concatenated,
    "Add": partial(_merged, "Add"),
    "Multiply": partial(_merged, "Mul"),
    "Maximum": partial(_merged, "Max"),
    "Average": lambda layer, *tensors: _merged("Add", layer, *tensors) / len(tensors),
    # The functions that make up `lrn`.
    "Square": lambda layer, x: x * x,
    "Pad": lambda layer, x: spatial.padded(x, layer.config["pad_width"]),
    "GetItem": _channel_range,
    "Power": lambda layer, x: x.with_operand("Pow", *layer.constants),
}


def write_layer(layer: Layer, inputs: list[Tensor]) -> Tensor:
    if (write := _LAYERS.get(re.sub(r"\dD", "", layer.kind))) is None:
        raise Untranslatable(f"no spec makes a {layer.kind}, as its layer '{layer.name}' is")
    return write(layer, *inputs)
