"""What a network's outputs mean, so that the loss is right whatever they end in."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, NamedTuple

from archspec.diagnostics import ArchspecError
from archspec.graph.ir import Graph, Node
from archspec.graph.ops import OPS, Family

_SQUASHING = ("softmax", "sigmoid")
_AVERAGING = ("avg_pool", "global_avg_pool", "average", "upsample", "crop")
_DROPPING = tuple(name for name, op in OPS.items() if op.family is Family.REGULARISATION)


class Head(NamedTuple):
    # scores: the spec has no softmax, so the saved model gains one.
    # squashed: it ends in a softmax or sigmoid, which training folds into the loss.
    # probabilities: it averages such outputs, so training takes their logarithm.
    kind: Literal["scores", "squashed", "probabilities"]
    squashing: Node | None = None


def read_head(graph: Graph, output: int) -> Head:
    """Raises `ArchspecError` for an ending that no loss trains rightly."""
    end = graph.nodes[output]
    width = end.shape[-1]
    squashing = _squashing_before(graph, end, ())
    if squashing is None:
        squashing = _squashing_before(graph, end, _AVERAGING)
        head = Head("probabilities") if squashing else Head("scores")
    else:
        head = Head("squashed", squashing)
    if squashing is None:
        if earlier := _squashing_before(graph, end, (*_AVERAGING, *_DROPPING, "batch_norm")):
            raise ArchspecError(
                f"{end.path} comes after the {earlier.activation} at {earlier.path}",
                f"make {earlier.activation} the last step",
            )
        if end.activation == "log_softmax":
            _refuse_double(graph, end)
        elif end.activation:
            wanted = "sigmoid" if width == 1 else "softmax"
            raise ArchspecError(
                f"the network ends in {end.activation} at {end.path}, "
                "which gives no class probabilities",
                f"end it in {wanted}",
            )
        return head
    if squashing.activation == "softmax" and width == 1:
        raise ArchspecError(
            f"the softmax at {squashing.path} has one unit, so it always gives 1",
            "use sigmoid, or two units",
        )
    if squashing.activation == "sigmoid" and width > 1:
        raise ArchspecError(
            f"the network ends in {width} sigmoids at {squashing.path}, "
            "and each sample has one class",
            "end it in softmax",
        )
    if squashing.args.get("axis", -1) not in (-1, len(squashing.shape)):
        raise ArchspecError(
            f"the softmax at {squashing.path} is not over the last axis, which holds the classes"
        )
    _refuse_double(graph, squashing)
    return (
        head
        if len(graph.consumers[squashing.index]) <= (squashing is not end)
        else Head("probabilities")
    )


def _refuse_double(graph: Graph, last: Node) -> None:
    if "use_bias" in last.args:  # a dense layer or a convolution stands in between
        return
    if earlier := _squashing_before(graph, graph.nodes[last.inputs[0]], (*_AVERAGING, *_DROPPING)):
        message = (
            f"the {last.activation} at {last.path} follows a {earlier.activation} at {earlier.path}"
        )
        raise ArchspecError(message, "remove one: twice over, the network can hardly learn")


def _squashing_before(graph: Graph, node: Node, through: tuple[str, ...]) -> Node | None:
    """The softmax or sigmoid that `node` is, or that it only reshapes or passes `through`."""
    while node.activation not in _SQUASHING:
        reshapes = (
            node.op in ("flatten", "reshape")
            and graph.nodes[node.inputs[0]].shape[-1] == node.shape[-1]
        )
        if not reshapes and node.op not in through:
            return None
        if not all(
            _squashing_before(graph, graph.nodes[other], through) for other in node.inputs[1:]
        ):
            return None
        node = graph.nodes[node.inputs[0]]
    return node


def without_squashing(graph: Graph, heads: list[Head]) -> Graph:
    """The graph with scores where its outputs had a last softmax or sigmoid."""
    nodes = list(graph.nodes)
    for node in filter(None, (head.squashing for head in heads)):
        if "activation" in node.args:
            nodes[node.index] = replace(node, args={**node.args, "activation": "linear"})
        else:
            nodes[node.index] = replace(node, op="identity", args={})
    return replace(graph, nodes=tuple(nodes))
