"""Plans spare channels of zeros, which bring odd widths up to whole vector registers.

A convolution before batch norm makes them from a padded kernel. They pass through layers that treat
each channel alone, and end in the next convolution's padded kernel or are cut off.
"""

from __future__ import annotations

from collections.abc import Container

from archspec.graph.ir import Graph, Node

# Channels in one vector register. On other counts fused batch norm is 5 to 25 times slower.
VECTOR_CHANNELS = {"float32": 8, "bfloat16": 16}
RECTIFIERS = ("relu", "relu6")
_POOLS = ("max_pool", "avg_pool", "global_avg_pool", "global_max_pool")


def spare_widths(graph: Graph, in_bfloat16: Container[int]) -> dict[int, int]:
    """By node: the width that it hands on, where that includes spare channels.

    In float32, narrow layers lose more by the wider products than batch norm gains.
    """
    widths: dict[int, int] = {}
    outputs = {output.node for output in graph.outputs}
    for node in graph.nodes[1:]:
        readers = [graph.nodes[reader] for reader in graph.consumers[node.index]]
        if node.index in outputs or not all(_is_plain(r) or keeps_channels(r) for r in readers):
            continue
        spare = -node.shape[-1] % VECTOR_CHANNELS["bfloat16"]
        if keeps_channels(node) and node.inputs[0] in widths:
            widths[node.index] = widths[node.inputs[0]]
        elif spare and node.index in in_bfloat16 and _makes_spares(node, readers):
            widths[node.index] = node.shape[-1] + spare
    return widths


def keeps_channels(node: Node) -> bool:
    """Whether it treats each channel alone, and so can carry spare ones."""
    if node.op == "batch_norm":
        return bool(node.args["axis"] == -1)
    if node.op == "depthwise_conv":
        return node.args["depth_multiplier"] == 1 and _spares_zeros(node)
    return node.op in _POOLS or (node.activation in RECTIFIERS and not node.cost.params)


def _makes_spares(node: Node, readers: list[Node]) -> bool:
    return _is_plain(node) and _spares_zeros(node) and [r.op for r in readers] == ["batch_norm"]


def _is_plain(node: Node) -> bool:
    return node.op == "conv" and node.args["groups"] == 1


def _spares_zeros(node: Node) -> bool:
    """Neither its activation nor a penalty on its output notices them."""
    return node.activation in (None, *RECTIFIERS) and not node.args["activity_regularizer"]
