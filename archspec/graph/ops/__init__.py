"""Every op, declared once. Importing a module below enters its ops in `OPS`."""

from archspec.graph.ops import (  # noqa: F401
    elementwise,
    merges,
    normalisation,
    pooling,
    reshaping,
    weights,
)
from archspec.graph.ops.declaration import OPS, Arg, Args, Family, Op, Shape, Window, show_shape

MERGES = tuple(name for name, op in OPS.items() if op.family is Family.MERGE)

__all__ = ["MERGES", "OPS", "Arg", "Args", "Family", "Op", "Shape", "Window", "show_shape"]
