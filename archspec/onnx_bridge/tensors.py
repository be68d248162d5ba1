"""Tensors that add a node to an ONNX graph for each thing that is done to them.

ONNX slides windows over tensors with channels first, and Keras has them last. A tensor stays in
the layout that its last op left it in, so a network is mostly transposed only at its two ends.
Axes and constants are always given as Keras would have them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from onnx import helper

from archspec.data.samples import Array


@dataclass
class Writer:
    graph: Any
    constants: dict[str, Array] = field(default_factory=dict)
    scope: str = ""  # the layer that is being written
    transposed: dict[str, str] = field(default_factory=dict)

    def node(self, op: str, inputs: Sequence[str], outputs: int = 1, **attributes: Any) -> str:
        """Returns the name of its first output."""
        name = f"{self.scope}/{op}_{len(self.graph.node)}"
        names = [name, *(f"{name}:{number}" for number in range(1, outputs))]
        self.graph.node.append(helper.make_node(op, inputs, names, name, **attributes))
        return name

    def constant(self, value: Any, dtype: type = np.float32) -> str:
        name = f"{self.scope}/constant_{len(self.constants)}"
        self.constants[name] = np.asarray(value, dtype, order="C")
        return name


@dataclass(frozen=True)
class Tensor:
    writer: Writer
    name: str
    rank: int  # with the batch
    has_channels_first: bool = False

    def op(self, op: str, *others: str, **attributes: Any) -> Tensor:
        return replace(self, name=self.writer.node(op, [self.name, *others], **attributes))

    def floats(self, value: Any) -> str:
        return self.writer.constant(value)

    def integers(self, value: Any) -> str:
        return self.writer.constant(value, np.int64)

    def order(self) -> list[int]:
        """Keras's axes, as they are laid out."""
        axes = list(range(self.rank))
        return [0, axes[-1], *axes[1:-1]] if self.has_channels_first else axes

    def axis(self, axis: int) -> int:
        return self.order().index(axis % self.rank)

    def channels_first(self, wanted: bool = True) -> Tensor:
        result = replace(self, has_channels_first=wanted)
        if result.order() == self.order():
            return result
        transposed = self.writer.transposed
        if self.name not in transposed:
            transposed[self.name] = self.permuted(result.order()).name
        return replace(result, name=transposed[self.name])

    def channels_last(self) -> Tensor:
        return self.channels_first(False)

    def permuted(self, axes: Sequence[int]) -> Tensor:
        steps = [self.axis(axis) for axis in axes]
        moved = self if steps == sorted(steps) else self.op("Transpose", perm=steps)
        return replace(moved, has_channels_first=False)

    def reshaped(self, shape: Sequence[int]) -> Tensor:
        """`shape` is that of a sample, in the tensor's present layout."""
        return replace(self.op("Reshape", self.integers([0, *shape])), rank=len(shape) + 1)

    def clipped(self, low: float, high: float) -> Tensor:
        return self.op("Clip", self.floats(low), self.floats(high))

    def with_operand(self, op: str, other: Any) -> Tensor:
        """`other` is a tensor, or a constant that broadcasts."""
        if isinstance(other, Tensor):
            return self.op(op, other.channels_first(self.has_channels_first).name)
        if self.has_channels_first and np.ndim(other):
            other = np.array(other, ndmin=self.rank).transpose(self.order())[0]
        return self.op(op, self.floats(other))

    def __add__(self, other: Any) -> Tensor:
        return self.with_operand("Add", other)

    def __sub__(self, other: Any) -> Tensor:
        return self.with_operand("Sub", other)

    def __mul__(self, other: Any) -> Tensor:
        return self.with_operand("Mul", other)

    def __truediv__(self, other: Any) -> Tensor:
        return self.with_operand("Div", other)

    def __neg__(self) -> Tensor:
        return self.op("Neg")
