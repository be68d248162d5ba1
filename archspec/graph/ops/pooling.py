"""Pooling ops."""

from archspec.diagnostics import Refusal
from archspec.graph.kinds import SIZES, TRUTH, Choice, show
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

SLIDING = (Arg("strides", SIZES, None, each_axis), Arg("padding", Choice("valid", "same"), "valid"))


@op("max_pool", Family.POOLING, [Arg("pool_size", SIZES, 2, each_axis)], SLIDING, ranks=SPATIAL)
def pool(args: Args, shape: Shape) -> Inferred:
    """The maximum of each window. `strides` defaults to `pool_size`."""
    windows = tuple(map(Window, args["pool_size"], args["strides"] or args["pool_size"]))
    return Inferred((*slide(shape, windows, args["padding"]), shape[-1]), windows=windows)


@op(
    "avg_pool",
    Family.POOLING,
    [Arg("pool_size", SIZES, per_axis=each_axis)],
    SLIDING,
    ranks=SPATIAL,
)
def avg_pool(args: Args, shape: Shape) -> Inferred:
    """The mean of each window. `strides` defaults to `pool_size`."""
    pooled = pool(args, shape)
    unread = [
        [0, max(0, size - read)] for size, read in zip(shape, args["pool_size"], strict=False)
    ]
    if set(pooled.shape[:-1]) == {1} and any(after for _, after in unread):
        raise Refusal(
            f"leaves one position, and its {show_shape(args['pool_size'])} window reads only "
            f"part of {show_shape(shape)}",
            "for all of it write global_avg_pool: {keepdims: true}; "
            f"for that window alone put crop: {show(unread)} before it",
        )
    return pooled


def global_pool(args: Args, shape: Shape) -> Inferred:
    kept = (1,) * (len(shape) - 1) if args["keepdims"] else ()
    return Inferred((*kept, shape[-1]), windows=None)


for _name, _what in (("global_avg_pool", "mean"), ("global_max_pool", "maximum")):
    op(
        _name,
        Family.POOLING,
        named=[Arg("keepdims", TRUTH, False)],
        ranks=SPATIAL,
        doc=f"The {_what} of each channel over all positions.",
    )(global_pool)
