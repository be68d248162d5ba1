"""What an op is: its arguments, and a rule from input shapes to output shape and costs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from archspec.diagnostics import Refusal, listing
from archspec.graph.kinds import REQUIRED, Kind, show

Shape = tuple[int, ...]
Args = Mapping[str, Any]


def show_shape(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


class Family(StrEnum):
    WEIGHTS = "weights"
    NORMALISATION = "normalisation"
    ACTIVATION = "activation"
    POOLING = "pooling"
    REGULARISATION = "regularisation"
    SHAPE = "shape"
    MERGE = "merge"


class Arg(NamedTuple):
    name: str
    kind: Kind
    default: Any = REQUIRED
    # Given the name, the value and the input's spatial rank, spells the value out for each axis.
    per_axis: Callable[[str, Any, int], Any] | None = None


class Window(NamedTuple):
    """Along one axis: how many input positions an output reads, and how far apart outputs are."""

    extent: int
    stride: float


class Inferred(NamedTuple):
    shape: Shape
    trainable: int = 0
    non_trainable: int = 0
    macs: int = 0
    # Empty if each position reads only itself; None if positions lose their meaning.
    windows: tuple[Window, ...] | None = ()


# Called with the arguments, then each input's shape.
Rule = Callable[..., Inferred]


@dataclass(frozen=True)
class Op:
    name: str
    family: Family
    doc: str
    args: Mapping[str, Arg]
    positional: tuple[str, ...]
    ranks: tuple[int, ...] | None
    rule: Rule

    @property
    def kernels(self) -> tuple[str, ...]:
        """The weights that its input is multiplied by, and that a recipe decays."""
        names = ("kernel", "depthwise", "pointwise")
        return tuple(name for name in names if f"{name}_initializer" in self.args)

    @property
    def has_window_first(self) -> bool:
        """Then a list after its name could be the window, or several arguments."""
        return self.positional in (("pool_size",), ("kernel_size",))

    def apply(self, given: Args, shapes: Sequence[Shape]) -> tuple[Args, Inferred]:
        """Complete the arguments and infer the result. Raises `Refusal`."""
        rank = len(shapes[0]) - 1
        if self.ranks and rank not in self.ranks:
            wanted = listing((f"{rank}D" for rank in self.ranks), "or")
            hint = "flatten or a global pool before it left no spatial axis" if rank == 0 else None
            raise Refusal(f"{self.name} needs a {wanted} input, not {show_shape(shapes[0])}", hint)
        args = {}
        for name, arg in self.args.items():
            value = given.get(name, arg.default)
            spelled_out = arg.per_axis and value is not None and arg.per_axis(name, value, rank)
            args[name] = spelled_out or value
        try:
            return args, self.rule(args, *shapes)
        except Refusal as refusal:
            raise Refusal(f"{self.name} {refusal.message}", refusal.hint, refusal.about) from None


OPS: dict[str, Op] = {}
SPATIAL = (1, 2, 3)


def op(
    name: str,
    family: Family,
    positional: Sequence[Arg] = (),
    named: Sequence[Arg] = (),
    *,
    ranks: tuple[int, ...] | None = None,
    doc: str | None = None,
) -> Callable[[Rule], Rule]:
    """Declare an op. The rule's refusals continue a sentence that starts with the op's name."""

    def declare(rule: Rule) -> Rule:
        args = {arg.name: arg for arg in (*positional, *named)}
        text = " ".join((doc or rule.__doc__ or "").split())
        OPS[name] = Op(name, family, text, args, tuple(a.name for a in positional), ranks, rule)
        return rule

    return declare


def same_shape(args: Args, shape: Shape) -> Inferred:
    return Inferred(shape)


def each_axis(name: str, value: Any, rank: int) -> tuple[Any, ...]:
    if not isinstance(value, tuple):
        return (value,) * rank
    if len(value) != rank:
        message = f"{name} {show(value)} does not fit a {rank}D input"
        raise Refusal(message, f"give one number, or a list of {rank}", name)
    return value


def axis_index(axis: int, shape: Shape) -> int:
    """An axis as Keras counts it, where 0 is the batch, as an index into `shape`."""
    if axis == 0 or abs(axis) > len(shape):
        hint = f"axes count from 1 to {len(shape)}, or back from -1; 0 is the batch"
        raise Refusal(f"has no axis {axis} in {show_shape(shape)}", hint, "axis")
    return axis - 1 if axis > 0 else len(shape) + axis
