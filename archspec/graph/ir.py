"""The graph: layers in running order, and the tree of sections and blocks that holds them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from archspec.diagnostics import Refusal
from archspec.graph.ops import OPS, Args, Family, Shape, Window


class Cost(NamedTuple):
    trainable: int = 0
    non_trainable: int = 0
    macs: int = 0

    @property
    def params(self) -> int:
        return self.trainable + self.non_trainable

    @staticmethod
    def total(costs: Iterable[Cost]) -> Cost:
        return Cost(*map(sum, zip(*costs, strict=True)))


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """One layer, or the network's input."""

    index: int
    path: str  # its place in the spec, such as learner/top_2/branch_1/conv_module/conv
    op: str
    args: Args  # all of them, spelled out for each axis
    inputs: tuple[int, ...]
    shape: Shape
    cost: Cost
    windows: tuple[Window, ...] | None
    given: Args  # the arguments that the spec gave, as it gave them
    name: str | None = None

    @classmethod
    def input(cls, shape: Shape) -> Node:
        return cls(0, "input", "input", {}, (), shape, Cost(), (), {})

    @classmethod
    def applying(
        cls,
        op: str,
        given: Args,
        inputs: Sequence[Node],
        index: int,
        path: str,
        shown: Args,
        name: str | None = None,
    ) -> Node:
        """Raises `Refusal`."""
        args, result = OPS[op].apply(given, [source.shape for source in inputs])
        if max(result.shape) >= 2**63:
            raise Refusal(f"{op} gives a size that is not below 2^63")
        cost = Cost(result.trainable, result.non_trainable, result.macs)
        sources = tuple(source.index for source in inputs)
        return cls(index, path, op, args, sources, result.shape, cost, result.windows, shown, name)

    @property
    def kernels(self) -> tuple[str, ...]:
        return OPS[self.op].kernels if self.inputs else ()

    @property
    def family(self) -> Family | None:
        return OPS[self.op].family if self.inputs else None

    @property
    def activation(self) -> str | None:
        """The activation that this layer ends with."""
        named = self.args.get("activation", self.op if self.family is Family.ACTIVATION else None)
        return None if named == "linear" else named

    @property
    def output(self) -> int:
        return self.index

    def nodes(self) -> Iterator[Node]:
        yield self


GroupKind = Literal["section", "block", "steps", "merge", "branch", "aux"]


@dataclass(frozen=True, slots=True, eq=False)
class Group:
    """Layers that belong together in the spec. A merge holds its branches, then its own layer."""

    kind: GroupKind
    path: str
    callee: str
    given: Args
    children: tuple[Node | Group, ...]
    input: int
    output: int  # for `aux`, the head's result
    cost: Cost
    name: str | None = None
    parameters: tuple[str, ...] = ()  # a block's, in order

    @property
    def inputs(self) -> tuple[int, ...]:
        return (self.input,)

    def nodes(self) -> Iterator[Node]:
        return (item for item in self.walk() if isinstance(item, Node))

    def walk(self) -> Iterator[Node | Group]:
        """This group and everything in it, in the spec's order."""
        pending: list[Node | Group] = [self]
        while pending:
            item = pending.pop()
            yield item
            if isinstance(item, Group):
                pending += reversed(item.children)


Item = Node | Group


class Output(NamedTuple):
    node: int
    loss_weight: float = 1


@dataclass(frozen=True)
class Graph:
    """`nodes[0]` is the input, and `outputs[0]` the main output."""

    nodes: tuple[Node, ...]
    sections: tuple[Group, ...]
    outputs: tuple[Output, ...]

    @property
    def input_shape(self) -> Shape:
        return self.nodes[0].shape

    @property
    def output_shapes(self) -> list[Shape]:
        return [self.nodes[output.node].shape for output in self.outputs]

    @cached_property
    def cost(self) -> Cost:
        return Cost.total(node.cost for node in self.nodes)

    @cached_property
    def consumers(self) -> list[list[int]]:
        """For each node, the nodes that read it."""
        readers: list[list[int]] = [[] for _ in self.nodes]
        for node in self.nodes:
            for source in node.inputs:
                readers[source].append(node.index)
        return readers

    def feeding(self, outputs: Iterable[Output]) -> list[Node]:
        """The nodes that `outputs` depend on, in running order."""
        needed = {output.node for output in outputs}
        for node in reversed(self.nodes):
            if node.index in needed:
                needed.update(node.inputs)
        return [node for node in self.nodes if node.index in needed]

    def structure(self) -> object:
        """Equal for the same layers in the same places."""
        return [(node.path, node.op, node.args, node.inputs) for node in self.nodes], self.outputs

    def walk(self) -> Iterator[Item]:
        return (item for section in self.sections for item in section.walk())
