"""Ops that learn weights: convolutions, dense layers and scales."""

from math import prod

from archspec.diagnostics import Refusal
from archspec.graph.kinds import COUNT, INTEGER, NUMBER, SIZE, SIZES, Choice, ListOf, show
from archspec.graph.ops.arguments import ACTIVATION, BIAS, check_activation, weight
from archspec.graph.ops.declaration import (
    SPATIAL,
    Arg,
    Args,
    Family,
    Inferred,
    Shape,
    Window,
    each_axis,
    op,
    show_shape,
)
from archspec.graph.ops.sliding import slide

FILTERS = Arg("filters", SIZE)
KERNEL_SIZE = Arg("kernel_size", SIZES, per_axis=each_axis)
STRIDES = Arg("strides", SIZES, 1, each_axis)
PADDING = Arg("padding", Choice("valid", "same"), "valid")
DILATION = Arg("dilation_rate", SIZES, 1, each_axis)
DEPTH_MULTIPLIER = Arg("depth_multiplier", SIZE, 1)


def _windows(args: Args) -> tuple[Window, ...]:
    check_activation(args["activation"])
    if max(args["strides"]) > 1 and max(args["dilation_rate"]) > 1:
        raise Refusal("cannot have both strides and dilation_rate above 1")
    axes = zip(args["kernel_size"], args["dilation_rate"], args["strides"], strict=True)
    return tuple(Window((size - 1) * dilation + 1, stride) for size, dilation, stride in axes)


def _convolved(args: Args, shape: Shape, channels: int, kernel_weights: int) -> Inferred:
    windows = _windows(args)
    positions = slide(shape, windows, args["padding"])
    weights = kernel_weights + channels * args["use_bias"]
    return Inferred((*positions, channels), weights, 0, prod(positions) * kernel_weights, windows)


def _require_equal_strides(args: Args) -> None:
    if len(set(args["strides"])) > 1:
        message = f"needs the same stride on both axes, not {show(args['strides'])}"
        raise Refusal(message, "TensorFlow cannot run it otherwise", "strides")


@op(
    "conv",
    Family.WEIGHTS,
    [FILTERS, KERNEL_SIZE, STRIDES, PADDING._replace(kind=Choice("valid", "same", "causal"))],
    [DILATION, Arg("groups", SIZE, 1), ACTIVATION, *BIAS, *weight("kernel")],
    ranks=SPATIAL,
)
def conv(args: Args, shape: Shape) -> Inferred:
    """Convolution. `causal` padding is for 1D inputs."""
    filters, groups = args["filters"], args["groups"]
    if args["padding"] == "causal" and len(shape) != 2:
        raise Refusal(f"pads 'causal' only in 1D, and its input is {show_shape(shape)}")
    for count, what in ((shape[-1], "input channels"), (filters, "filters")):
        if count % groups:
            raise Refusal(f"cannot split {count} {what} into {groups} groups")
    return _convolved(
        args, shape, filters, prod(args["kernel_size"]) * shape[-1] // groups * filters
    )


@op(
    "separable_conv",
    Family.WEIGHTS,
    [FILTERS, KERNEL_SIZE, STRIDES, PADDING],
    [DILATION, DEPTH_MULTIPLIER, ACTIVATION, *BIAS, *weight("depthwise"), *weight("pointwise")],
    ranks=(1, 2),
)
def separable_conv(args: Args, shape: Shape) -> Inferred:
    """A depthwise convolution, then a pointwise one."""
    _require_equal_strides(args)
    inner, filters = shape[-1] * args["depth_multiplier"], args["filters"]
    return _convolved(args, shape, filters, inner * (prod(args["kernel_size"]) + filters))


@op(
    "depthwise_conv",
    Family.WEIGHTS,
    [KERNEL_SIZE],
    [STRIDES, PADDING, DILATION, DEPTH_MULTIPLIER, ACTIVATION, *BIAS, *weight("depthwise")],
    ranks=(1, 2),
)
def depthwise_conv(args: Args, shape: Shape) -> Inferred:
    """Convolves each channel on its own."""
    _require_equal_strides(args)
    channels = shape[-1] * args["depth_multiplier"]
    return _convolved(args, shape, channels, prod(args["kernel_size"]) * channels)


@op(
    "conv_transpose",
    Family.WEIGHTS,
    [FILTERS, KERNEL_SIZE, STRIDES, PADDING],
    [
        Arg(
            "output_padding",
            ListOf(COUNT, "a whole number, or one per axis", or_one=True),
            None,
            each_axis,
        ),
        DILATION,
        ACTIVATION,
        *BIAS,
        *weight("kernel"),
    ],
    ranks=SPATIAL,
)
def conv_transpose(args: Args, shape: Shape) -> Inferred:
    """Transposed convolution, which enlarges its input by its strides."""
    sizes, windows = [], []
    extras = args["output_padding"] or (None,) * (len(shape) - 1)
    for size, window, extra in zip(shape, _windows(args), extras, strict=False):
        extent, stride = window.extent, int(window.stride)
        if args["padding"] == "valid":
            last = max(extent, stride) if extra is None else extent + extra
        else:
            last = stride if extra is None else extent % 2 + extra
        # The matching convolution must bring the output back to the input's size.
        if extra is not None and (extra >= stride or last == 0):
            message = f"cannot use output_padding {extra} with stride {stride} and kernel {extent}"
            raise Refusal(message, "leave output_padding out", "output_padding")
        sizes.append((size - 1) * stride + last)
        windows.append(Window(-(-extent // stride), 1 / stride))
    filters = args["filters"]
    kernel = prod(args["kernel_size"]) * shape[-1] * filters
    weights = kernel + filters * args["use_bias"]
    return Inferred((*sizes, filters), weights, 0, prod(shape[:-1]) * kernel, tuple(windows))


@op("dense", Family.WEIGHTS, [Arg("units", SIZE), ACTIVATION], [*BIAS, *weight("kernel")])
def dense(args: Args, shape: Shape) -> Inferred:
    """A fully connected layer on the last axis."""
    check_activation(args["activation"])
    units = args["units"]
    weights = (shape[-1] + args["use_bias"]) * units
    return Inferred((*shape[:-1], units), weights, 0, prod(shape) * units)


@op("layer_scale", Family.WEIGHTS, [Arg("init", NUMBER, 1)])
def layer_scale(args: Args, shape: Shape) -> Inferred:
    """Multiplies each channel by a learned factor that starts at `init`."""
    return Inferred(shape, shape[-1])


@op(
    "prelu",
    Family.WEIGHTS,
    named=[
        Arg("shared_axes", ListOf(INTEGER, "an axis or a list of axes", or_one=True), None),
        *weight("alpha", "zeros"),
    ],
)
def prelu(args: Args, shape: Shape) -> Inferred:
    """ReLU with a learned negative slope for each value; `shared_axes: [1, 2]` gives one per
    channel in 2D."""
    shared = args["shared_axes"]
    shared = (shared,) if isinstance(shared, int) else shared or ()
    if not all(1 <= axis <= len(shape) for axis in shared):
        message = f"cannot share axes {show(shared)} of {show_shape(shape)}"
        raise Refusal(message, f"axes count from 1 to {len(shape)}", "shared_axes")
    return Inferred(shape, prod(size for axis, size in enumerate(shape, 1) if axis not in shared))
