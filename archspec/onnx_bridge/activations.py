"""Keras's activations, by name, in the ops of ONNX."""

from __future__ import annotations

from collections.abc import Callable
from math import sqrt

from archspec.onnx_bridge.saved import Layer
from archspec.onnx_bridge.tensors import Tensor


def activated(layer: Layer, x: Tensor) -> Tensor:
    return _ACTIVATIONS[layer.config["activation"]](x)


def softmax(x: Tensor, axis: int = -1) -> Tensor:
    return x.op("Softmax", axis=x.axis(axis))


def relu(layer: Layer, x: Tensor) -> Tensor:
    max_value, threshold = layer.config["max_value"], layer.config["threshold"]
    negative_slope: float = layer.config["negative_slope"]
    above = x.op("ThresholdedRelu", alpha=float(threshold)) if threshold else x
    if max_value is not None:
        above = above.clipped(0, max_value)
    elif not threshold:
        above = x.op("Relu")
    return above - (-x + float(threshold)).op("Relu") * negative_slope if negative_slope else above


def _sparse_plus(x: Tensor) -> Tensor:
    curved = (x + 1).clipped(0, 2)
    return curved * curved / 4 + (x - 1).op("Relu")


def _sparsemax(x: Tensor) -> Tensor:
    """The threshold is the largest of (the sum of the k highest values - 1) / k."""
    x = x.channels_last()
    ranked = x.op("TopK", x.op("Shape", start=-1).name, outputs=2)
    ones = x.op("Shape", start=-1).op("ConstantOfShape") + 1
    sums, counts = (part.op("CumSum", x.integers(-1)) for part in (ranked, ones))
    return (x - ((sums - 1) / counts).op("ReduceMax", axes=[-1])).op("Relu")


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "celu": lambda x: x.op("Elu"),  # the same, as its alpha is 1
    "elu": lambda x: x.op("Elu"),
    "exponential": lambda x: x.op("Exp"),
    "gelu": lambda x: x * ((x / sqrt(2)).op("Erf") + 1) * 0.5,
    "hard_shrink": lambda x: x.op("Shrink", lambd=0.5),
    "hard_sigmoid": lambda x: x.op("HardSigmoid", alpha=1 / 6),
    "hard_silu": lambda x: x.op("HardSwish"),
    "hard_tanh": lambda x: x.clipped(-1, 1),
    "leaky_relu": lambda x: x.op("LeakyRelu", alpha=0.2),
    "linear": lambda x: x,
    "log_sigmoid": lambda x: -(-x).op("Softplus"),
    "log_softmax": lambda x: x.op("LogSoftmax", axis=x.axis(-1)),
    "mish": lambda x: x * x.op("Softplus").op("Tanh"),
    "relu": lambda x: x.op("Relu"),
    "relu6": lambda x: x.clipped(0, 6),
    "selu": lambda x: x.op("Selu"),
    "sigmoid": lambda x: x.op("Sigmoid"),
    "silu": lambda x: x * x.op("Sigmoid"),
    "soft_shrink": lambda x: x.op("Shrink", lambd=0.5, bias=0.5),
    "softmax": softmax,
    "softplus": lambda x: x.op("Softplus"),
    "softsign": lambda x: x.op("Softsign"),
    "sparse_plus": _sparse_plus,
    "sparse_sigmoid": lambda x: x.op("HardSigmoid", alpha=0.5),
    "sparsemax": _sparsemax,
    "squareplus": lambda x: (x + (x * x + 4).op("Sqrt")) / 2,
    "tanh": lambda x: x.op("Tanh"),
    "tanh_shrink": lambda x: x - x.op("Tanh"),
}
