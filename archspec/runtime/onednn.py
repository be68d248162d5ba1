"""Which networks TensorFlow's oneDNN kernels suit."""

from __future__ import annotations

from archspec.graph.ir import Graph, Node


def suits_onednn_on_avx2(graph: Graph) -> bool:
    """Its filter gradient is 5 to 30 times slower in 3D, and for a kernel larger than its input."""
    convolutions = [n for n in graph.nodes if n.op in ("conv", "conv_transpose")]
    return needs_onednn(graph) or not any(
        len(node.shape) == 4 or (overhangs(graph, node) and not has_kernel_for_small_maps(node))
        for node in convolutions
    )


def needs_onednn(graph: Graph) -> bool:
    """On a processor, TensorFlow has no other kernel for a dilated transposed convolution."""
    return any(n.op == "conv_transpose" and max(n.args["dilation_rate"]) > 1 for n in graph.nodes)


def overhangs(graph: Graph, node: Node) -> bool:
    """Whether the node's kernel is larger than its input, along some axis."""
    pairs = zip(node.windows or (), graph.nodes[node.inputs[0]].shape, strict=False)
    return any(window.extent > size for window, size in pairs)


def has_kernel_for_small_maps(node: Node) -> bool:
    """Whether training has a way around that slow gradient."""
    is_plain = node.op == "conv" and node.args["groups"] == 1
    is_depthwise = node.op == "depthwise_conv" and len(node.shape) == 3
    return (is_plain or is_depthwise) and node.args["padding"] == "same"
