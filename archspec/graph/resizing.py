"""Whether a network's weights also serve a smaller picture."""

from archspec.diagnostics import Refusal
from archspec.graph.ir import Graph
from archspec.graph.ops import OPS, Shape

# Their Keras layers are made for one size.
_FIXED_SIZE = ("reshape", "layer_scale")


def takes_size(graph: Graph, size: Shape) -> bool:
    """With the same weights, and for outputs of the same shape."""
    shapes = [(*size, graph.input_shape[-1])]
    for node in graph.nodes[1:]:
        inputs = [shapes[source] for source in node.inputs]
        try:
            _, inferred = OPS[node.op].apply(node.args, inputs)
        except Refusal:
            return False
        shapes.append(inferred.shape)
        is_resized = inputs[0] != graph.nodes[node.inputs[0]].shape
        if inferred.trainable != node.cost.trainable or (is_resized and node.op in _FIXED_SIZE):
            return False
    return [shapes[output.node] for output in graph.outputs] == graph.output_shapes
