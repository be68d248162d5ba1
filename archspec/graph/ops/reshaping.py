"""Ops that move, add or remove values without computing new ones."""

from math import prod
from typing import Any

from archspec.diagnostics import Refusal
from archspec.graph.kinds import COUNT, SHAPE, SIZES, Choice, ListOf, Number, show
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
    same_shape,
    show_shape,
)

MARGINS = ListOf(
    ListOf(COUNT, "a whole number or a pair", or_one=True),
    "a whole number of at least 0, or a [before, after] pair per axis",
    or_one=True,
)


def _margins(name: str, value: Any, rank: int) -> tuple[tuple[int, int], ...]:
    """A (before, after) pair for each axis."""
    is_flat_pair = isinstance(value, tuple) and [type(item) for item in value] == [int, int]
    if is_flat_pair and rank == 1:
        return (value,)
    if is_flat_pair and rank == 2 and value[0] != value[1]:
        first, second = value
        raise Refusal(
            f"{name} {show(value)} could be height and width, or before and after",
            f"write {show([[first, first], [second, second]])} for height and width, "
            f"or {show([value, value])} for before and after",
            name,
        )
    pairs = tuple(m if isinstance(m, tuple) else (m, m) for m in each_axis(name, value, rank))
    if any(len(pair) != 2 for pair in pairs):
        raise Refusal(f"{name} {show(value)} needs a [before, after] pair per axis", about=name)
    return pairs


op("identity", Family.SHAPE, doc="Passes its input on and adds no layer: a shortcut.")(same_shape)


@op("flatten", Family.SHAPE)
def flatten(args: Args, shape: Shape) -> Inferred:
    """Lays all values out along one axis."""
    return Inferred((prod(shape),), windows=None)


@op(
    "reshape",
    Family.SHAPE,
    [Arg("target_shape", ListOf(Number(least=-1, whole=True), "a list of sizes", or_one=True))],
)
def reshape(args: Args, shape: Shape) -> Inferred:
    """Gives the values another shape. One size may be -1, for whatever is left."""
    target = args["target_shape"]
    target = target if isinstance(target, tuple) else (target,)
    if target.count(-1) > 1 or 0 in target or len(target) > 5:
        message = f"takes up to 5 sizes above 0, of which one may be -1, not {show(target)}"
        raise Refusal(message, about="target_shape")
    rest = prod(shape) // abs(prod(target))
    result = tuple(rest if size == -1 else size for size in target)
    if prod(result) != prod(shape):
        raise Refusal(
            f"cannot turn {show_shape(shape)} ({prod(shape):,} values) into {show(target)}"
        )
    return Inferred(result, windows=None)


@op("permute", Family.SHAPE, [Arg("dims", SHAPE)])
def permute(args: Args, shape: Shape) -> Inferred:
    """Reorders the axes, which count from 1."""
    if sorted(args["dims"]) != list(range(1, len(shape) + 1)):
        message = f"must name each axis of {show_shape(shape)} once, not {show(args['dims'])}"
        raise Refusal(message, f"axes count from 1 to {len(shape)}", "dims")
    return Inferred(tuple(shape[axis - 1] for axis in args["dims"]), windows=None)


@op("pad", Family.SHAPE, [Arg("padding", MARGINS, 1, _margins)], ranks=SPATIAL)
def pad(args: Args, shape: Shape) -> Inferred:
    """Adds zeros around the spatial axes."""
    sizes = (size + sum(pair) for size, pair in zip(shape, args["padding"], strict=False))
    return Inferred((*sizes, shape[-1]))


@op("crop", Family.SHAPE, [Arg("cropping", MARGINS, per_axis=_margins)], ranks=SPATIAL)
def crop(args: Args, shape: Shape) -> Inferred:
    """Cuts positions off the spatial axes."""
    sizes = [size - sum(pair) for size, pair in zip(shape, args["cropping"], strict=False)]
    if min(sizes) < 1:
        raise Refusal(f"of {show(args['cropping'])} leaves nothing of {show_shape(shape)}")
    return Inferred((*sizes, shape[-1]))


@op(
    "upsample",
    Family.SHAPE,
    [Arg("size", SIZES, 2, each_axis)],
    [
        Arg(
            "interpolation",
            Choice("nearest", "bilinear", "bicubic", "lanczos3", "lanczos5"),
            "nearest",
        )
    ],
    ranks=SPATIAL,
)
def upsample(args: Args, shape: Shape) -> Inferred:
    """Enlarges the spatial axes by whole factors. Only 2D can interpolate."""
    if args["interpolation"] != "nearest" and len(shape) != 3:
        raise Refusal(f"interpolates only in 2D, and its input is {show_shape(shape)}")
    extent = {"nearest": 1, "bilinear": 2, "bicubic": 4, "lanczos3": 6, "lanczos5": 10}
    windows = tuple(Window(extent[args["interpolation"]], 1 / factor) for factor in args["size"])
    sizes = (size * factor for size, factor in zip(shape, args["size"], strict=False))
    return Inferred((*sizes, shape[-1]), windows=windows)
