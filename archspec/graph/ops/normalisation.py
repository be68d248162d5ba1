"""Ops that normalise or rescale."""

from math import prod

from archspec.diagnostics import Refusal
from archspec.graph.kinds import (
    INTEGER,
    NON_NEGATIVE,
    NUMBER,
    NUMBERS,
    POSITIVE,
    TRUTH,
    ListOf,
    Number,
    show,
)
from archspec.graph.ops.arguments import AXIS, INITIALIZERS, weight
from archspec.graph.ops.declaration import Arg, Args, Family, Inferred, Shape, axis_index, op

AFFINE = (
    Arg("epsilon", POSITIVE, 1e-3),
    Arg("center", TRUTH, True),
    Arg("scale", TRUTH, True),
    *weight("beta", "zeros"),
    *weight("gamma", "ones"),
)


def _affine_weights(args: Args, size: int) -> int:
    return size * int(args["center"] + args["scale"])


def _per_channel(args: Args, shape: Shape) -> Inferred:
    for name, value in args.items():
        if isinstance(value, tuple) and len(value) not in (1, shape[-1]):
            message = f"has {len(value)} values of {name} for {shape[-1]} channels"
            raise Refusal(message, "give one value, or one per channel", name)
    return Inferred(shape)


@op(
    "batch_norm",
    Family.NORMALISATION,
    named=[
        AXIS,
        Arg("momentum", Number(least=0, most=1), 0.99),
        *AFFINE,
        Arg("moving_mean_initializer", INITIALIZERS, "zeros"),
        Arg("moving_variance_initializer", INITIALIZERS, "ones"),
    ],
)
def batch_norm(args: Args, shape: Shape) -> Inferred:
    """Batch normalisation. Its moving mean and variance count as non-trainable parameters."""
    size = shape[axis_index(args["axis"], shape)]
    return Inferred(shape, _affine_weights(args, size), 2 * size)


@op(
    "layer_norm",
    Family.NORMALISATION,
    named=[Arg("axis", ListOf(INTEGER, "an axis or a list of axes", or_one=True), -1), *AFFINE],
)
def layer_norm(args: Args, shape: Shape) -> Inferred:
    """Layer normalisation."""
    axes = args["axis"] if isinstance(args["axis"], tuple) else (args["axis"],)
    indices = [axis_index(axis, shape) for axis in axes]
    if indices != sorted(set(indices)):
        raise Refusal(f"needs its axes in order and each once, not {show(axes)}", about="axis")
    return Inferred(shape, _affine_weights(args, prod(shape[index] for index in indices)))


@op("group_norm", Family.NORMALISATION, [Arg("groups", Number(least=-1, whole=True), 32)], AFFINE)
def group_norm(args: Args, shape: Shape) -> Inferred:
    """Normalises groups of channels; `groups: -1` makes each channel a group."""
    if args["groups"] == 0 or shape[-1] % args["groups"]:
        raise Refusal(f"cannot split {shape[-1]} channels into {args['groups']} groups")
    return Inferred(shape, _affine_weights(args, shape[-1]))


@op(
    "lrn",
    Family.NORMALISATION,
    named=[
        Arg("radius", Number(least=0, most=100, whole=True), 2),
        Arg("bias", POSITIVE, 1),
        Arg("alpha", NON_NEGATIVE, 2e-5),
        Arg("beta", NUMBER, 0.75),
    ],
)
def lrn(args: Args, shape: Shape) -> Inferred:
    """Local response normalisation: `x / (bias + alpha * S) ** beta`, where S sums the squares of
    the channels within `radius`. Unlike in Caffe and PyTorch, `alpha` is not divided by their
    number."""
    return Inferred(shape)


op(
    "normalize",
    Family.NORMALISATION,
    named=[
        Arg("mean", NUMBERS),
        Arg(
            "std", ListOf(POSITIVE, "a number above 0, or a list with one per channel", or_one=True)
        ),
    ],
    doc="`(x - mean) / std` with fixed values, one or one per channel.",
)(_per_channel)
op(
    "rescale",
    Family.NORMALISATION,
    [Arg("scale", NUMBERS), Arg("offset", NUMBERS, 0)],
    doc="`x * scale + offset` with fixed values, one or one per channel.",
)(_per_channel)
