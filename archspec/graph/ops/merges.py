"""Ops that join branches."""

from collections.abc import Sequence

from archspec.diagnostics import Refusal, listing
from archspec.graph.ops.declaration import Args, Family, Inferred, Shape, op, show_shape

_AXIS_NAMES = {
    1: ("features",),
    2: ("steps", "channels"),
    3: ("heights", "widths", "channels"),
    4: ("depths", "heights", "widths", "channels"),
}


def _joined(
    shapes: Sequence[Shape], *, ignore_last: bool = False, broadcast: bool = False
) -> Shape:
    """The shape that the branches agree on."""
    rank = len(shapes[0])
    if any(len(shape) != rank for shape in shapes):
        differing = ["ranks"]
    else:
        names = _AXIS_NAMES.get(rank) or tuple(f"axes {axis + 1}" for axis in range(rank))
        differing = [
            names[axis]
            for axis in range(rank - ignore_last)
            if len({shape[axis] for shape in shapes} - ({1} if broadcast else set())) > 1
        ]
    if differing:
        distinct = listing(dict.fromkeys(map(show_shape, shapes)))
        raise Refusal(f"cannot join {distinct}: {listing(differing)} differ")
    return tuple(map(max, zip(*shapes, strict=True)))


@op("concat", Family.MERGE)
def concat(args: Args, *shapes: Shape) -> Inferred:
    """Joins the branches' channels, in the order written."""
    return Inferred((*_joined(shapes, ignore_last=True)[:-1], sum(shape[-1] for shape in shapes)))


@op("multiply", Family.MERGE)
def multiply(args: Args, *shapes: Shape) -> Inferred:
    """The product of the branches. Axes of size 1 broadcast."""
    return Inferred(_joined(shapes, broadcast=True))


def elementwise(args: Args, *shapes: Shape) -> Inferred:
    return Inferred(_joined(shapes))


for _name, _what in (("add", "sum"), ("average", "mean"), ("maximum", "maximum")):
    op(_name, Family.MERGE, doc=f"The {_what} of branches of equal shape.")(elementwise)
