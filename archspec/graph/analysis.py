"""Figures that need the whole graph: receptive fields and memory."""

from math import prod
from typing import NamedTuple

from archspec.graph.ir import Graph, Item
from archspec.graph.ops import Shape

BYTES_PER_VALUE = 4


def receptive_fields(graph: Graph) -> list[Shape | None]:
    """For each node, how many input positions along each axis reach one of its positions.

    A field ends at a global pool, flatten, reshape or permute. A merge takes the largest field of
    the branches that have one, so a squeeze-and-excite gate does not count.
    """
    rank = len(graph.input_shape) - 1
    # For each axis: the field's size, and the distance in the input between two positions.
    states: list[list[tuple[float, float]] | None] = [[(1, 1)] * rank or None]
    for node in graph.nodes[1:]:
        incoming = [state for source in node.inputs if (state := states[source])]
        if not incoming or node.windows is None:
            states.append(None)
            continue
        state = [max(axis) for axis in zip(*incoming, strict=True)]
        for axis, window in enumerate(node.windows):
            size, jump = state[axis]
            # The cap keeps thousands of strided layers from overflowing a float.
            state[axis] = (size + (window.extent - 1) * jump, min(jump * window.stride, 2**63))
        states.append(state)
    return [tuple(round(size) for size, _ in state) if state else None for state in states]


class Memory(NamedTuple):
    """Bytes in float32."""

    weights: int
    activations: int  # every layer's output, as training keeps them


def memory(part: Graph | Item, batch_size: int) -> Memory:
    values = sum(
        prod(node.shape) for node in (part.nodes if isinstance(part, Graph) else part.nodes())
    )
    return Memory(part.cost.params * BYTES_PER_VALUE, values * batch_size * BYTES_PER_VALUE)
