"""Says a Keras layer in the language's ops, by reading the table of lowerings backwards."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np
from keras.src.applications.convnext import LayerScale, StochasticDepth
from keras.src.applications.inception_resnet_v2 import CustomScaleLayer

from archspec.diagnostics import ArchspecError, Refusal
from archspec.graph.ops import OPS, Shape
from archspec.graph.ops.arguments import INITIALIZERS, is_weight_option
from archspec.lowering import LOWERINGS, Layer

HELPER_LAYERS = {c.__name__: c for c in (CustomScaleLayer, LayerScale, StochasticDepth)}
ARITHMETIC = {
    "Add": "add",
    "Multiply": "multiply",
    "Subtract": "subtract",
    "TrueDivide": "divide",
    "Divide": "divide",
}
# Settings that change nothing about what a layer computes.
_IRRELEVANT = ("name", "trainable", "dtype", "data_format", "synchronized", "autocast")
_OPS = {
    lowering.name.format(rank): op
    for op, lowering in LOWERINGS.items()
    if isinstance(lowering, Layer) and not lowering.fixed
    for rank in (1, 2, 3)
}
_HINTS = {
    "Lambda": "it holds code, which import never runs; write it with stock layers",
    "Random": "take it out of the model, and use train.augment",
}


class Said(NamedTuple):
    op: str
    args: dict[str, Any]


def refusal(
    name: object, kind: object, reason: str | None = None, hint: str | None = None
) -> ArchspecError:
    hint = hint or next((h for start, h in _HINTS.items() if str(kind).startswith(start)), None)
    reason = reason or "the language has no op for it"
    return ArchspecError(f"cannot import the layer '{name}' ({kind}): {reason}", hint)


def is_readable(kind: object) -> bool:
    parts_of_lrn = ("Square", "Pad", "GetItem", "Power")
    return kind in (*_OPS, *_READERS, *ARITHMETIC, *HELPER_LAYERS, *parts_of_lrn, "TFOpLambda")


def read_layer(layer: Any, shape: Shape) -> Said:
    """`shape` enters it. Raises `Refusal`."""
    kind = type(layer).__name__
    if getattr(layer, "data_format", "channels_last") != "channels_last":
        raise Refusal("its channels come first, and the language's come last")
    if kind in _READERS and (said := _READERS[kind](layer, shape)):
        return said
    if kind not in _OPS:
        raise Refusal("the language has no op for it")
    op, config = OPS[_OPS[kind]], layer.get_config()
    parameters = inspect.signature(type(layer)).parameters
    for name in config.keys() - {*op.args, *_IRRELEVANT}:
        if name in parameters and config[name] and config[name] != parameters[name].default:
            raise Refusal(f"the language cannot say its {name}")
    args = {name: _argument(layer, name, config) for name in op.args}
    if kind.endswith("1D") and op.name in ("pad", "crop"):
        args = {name: [value] for name, value in args.items()}
    if isinstance(axis := args.get("axis"), list) and len(axis) == 1:
        axis = args["axis"] = axis[0]
    if axis == len(shape):
        args["axis"] = -1
    if op.name == "activation" and args["activation"] in OPS.keys() - {"leaky_relu"}:
        return Said(args["activation"], {})
    return Said(op.name, {name: value for name, value in args.items() if value is not None})


def _argument(layer: Any, name: str, config: dict[str, Any]) -> Any:
    value = config.get(name)
    if name == "activation" and not isinstance(value, str):
        raise Refusal("its activation is not one of Keras's names", "make it a layer of its own")
    if not is_weight_option(name):
        return _listed(value)
    if (value := getattr(layer, name, None)) is None:
        return None
    kind = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(value).__name__).lower()
    options = {key: option for key, option in value.get_config().items() if key != "seed"}
    if name.endswith("_regularizer"):
        return {key: _tidy(factor) for key, factor in options.items() if factor} or None
    if name.endswith("_constraint"):
        if options != type(value)().get_config():
            raise Refusal(f"the language cannot say the options of its {name}")
        return kind
    known = INITIALIZERS.options.get(kind, {})
    usual = inspect.signature(type(value)).parameters
    return {"name": kind} | {
        k: v for k, v in options.items() if k in known and v != usual[k].default
    }


def _listed(value: Any) -> Any:
    return list(map(_listed, value)) if isinstance(value, list | tuple) else _tidy(value)


def _tidy(value: Any) -> Any:
    """0.001 for the 0.0010000000474974513 that float32 has made of it."""
    is_single = isinstance(value, float | np.floating) and float(np.float32(value)) == value
    return float(str(np.float32(value))) if is_single else value


def per_channel(values: Any, shape: Shape) -> Any:
    """One number, or a list with one for each channel."""
    array = np.asarray(
        keras.ops.convert_to_numpy(values) if keras.ops.is_tensor(values) else values
    )
    if array.size not in (1, shape[-1]) or array.size != (*array.shape, 1)[max(0, array.ndim - 1)]:
        raise Refusal("its constants differ by position, and the language has one for each channel")
    numbers = [_tidy(float(number)) for number in array.ravel()]
    return numbers[0] if len(set(numbers)) == 1 else numbers


def _normalization(layer: Any, shape: Shape) -> Said:
    if layer.invert:
        raise Refusal("the language cannot say its invert")
    std = np.maximum(np.sqrt(keras.ops.convert_to_numpy(layer.variance)), keras.config.epsilon())
    return Said(
        "normalize", {"mean": per_channel(layer.mean, shape), "std": per_channel(std, shape)}
    )


def _dropout(layer: Any, shape: Shape) -> Said | None:
    if layer.noise_shape and tuple(layer.noise_shape) == (None, *[1] * len(shape)):
        return Said("drop_path", {"rate": layer.rate})
    return None


def _concatenate(layer: Any, shape: Shape) -> Said:
    if layer.axis not in (-1, len(shape)):
        raise Refusal(f"it joins axis {layer.axis}, and concat joins channels")
    return Said("concat", {})


def _reshape(layer: Any, shape: Shape) -> Said:
    *sizes, last = layer.target_shape
    follows = last == shape[-1] and -1 not in sizes  # then it holds for any width
    return Said("reshape", {"target_shape": [*sizes, -1 if follows else last]})


def _einsum(layer: Any, shape: Shape) -> Said | None:
    scales = re.fullmatch(r"(\w+(\w)),\2->\1", layer.equation) and not layer.bias_axes
    if scales and layer.activation is keras.activations.linear:
        return Said("layer_scale", {"init": getattr(layer.kernel_initializer, "value", 1)})
    return None


_READERS: dict[str, Callable[[Any, Shape], Said | None]] = {
    "Concatenate": _concatenate,
    "Dropout": _dropout,
    "EinsumDense": _einsum,
    "LayerScale": lambda layer, shape: Said("layer_scale", {"init": layer.init_values}),
    "Normalization": _normalization,
    "Rescaling": lambda layer, shape: Said(
        "rescale", {name: per_channel(getattr(layer, name), shape) for name in ("scale", "offset")}
    ),
    "Reshape": _reshape,
    "StochasticDepth": lambda layer, shape: Said("drop_path", {"rate": layer.drop_path_rate}),
}
