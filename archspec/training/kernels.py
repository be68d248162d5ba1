"""Chooses the fastest way to run each layer in training, for the backend and device at hand."""

from __future__ import annotations

from typing import Any

import keras

from archspec.graph.ir import Graph, Node
from archspec.hardware import cpu_has
from archspec.runtime import Device
from archspec.runtime.onednn import has_kernel_for_small_maps, overhangs

# On TensorFlow's processor kernels, these cost the same in either precision.
_INDIFFERENT = (
    "relu",
    "max_pool",
    "concat",
    "add",
    "pad",
    "crop",
    "flatten",
    "reshape",
    "identity",
)
_NARROWEST_REDUCED = 8
_MOST_SPLIT_GROUPS = 64


class Kernels:
    """Makes each node's layer, and remembers in `chosen` where that is not the stock one."""

    def __init__(self, graph: Graph, device: Device, precision: str, batch_size: int) -> None:
        self.precision, self._graph, self._batch_size = precision, graph, batch_size
        self.chosen: set[str] = set()
        self._on_tensorflow_cpu = device.backend == "tensorflow" and not device.is_gpu
        exact = _exact_nodes(graph)
        self._reduced: set[int] = set()
        for node in graph.nodes if precision != "float32" else ():
            if node.index not in exact and (
                not self._on_tensorflow_cpu or self._gains_on_cpu(node)
            ):
                self._reduced.add(node.index)

    def _gains_on_cpu(self, node: Node) -> bool:
        """Only products gain. Elementwise ops and depthwise gradients take up to twice as long."""
        from archspec.training.backends.tensorflow_kernels import VECTOR_CHANNELS

        if node.op in ("conv", "conv_transpose", "dense"):
            return node.shape[-1] >= _NARROWEST_REDUCED and node.activation in (None, "relu")
        follows = any(source in self._reduced for source in node.inputs)
        if node.op == "batch_norm":
            return follows and node.shape[-1] % VECTOR_CHANNELS["bfloat16"] == 0
        return (
            follows
            and (node.op in _INDIFFERENT or node.activation == "relu")
            and not node.cost.params
        )

    def make(self, node: Node, layer_class: type, options: dict[str, Any]) -> Any:
        if node.index in self._reduced:
            options = options | {"dtype": f"mixed_{self.precision}"}
        if self._on_tensorflow_cpu:
            from archspec.training.backends.tensorflow_kernels import (
                FastBatchNorm,
                by_winograd,
                for_small_maps,
                split_by_group,
            )

            if node.op == "batch_norm" and node.args["axis"] == -1:
                self.chosen.add("fused batch norm")
                layer_class = FastBatchNorm
            elif node.op == "conv" and 1 < node.args["groups"] <= _MOST_SPLIT_GROUPS:
                self.chosen.add("a convolution per group")
                layer_class = split_by_group(layer_class)
            elif has_kernel_for_small_maps(node):
                if overhangs(self._graph, node):
                    self.chosen.add("convolutions for small maps")
                layer_class = for_small_maps(layer_class)
            if self._suits_winograd(node):
                self.chosen.add("Winograd convolutions")
                layer_class = by_winograd(layer_class)
        return layer_class(**options)

    def _suits_winograd(self, node: Node) -> bool:
        """Its costs are known for AVX2. Wider vectors make products cheaper, and not moves."""
        from archspec.training.backends.winograd import gains

        has_narrow_vectors = cpu_has("avx2") and not cpu_has("avx512f")
        batch = (self._batch_size, *self._graph.nodes[node.inputs[0]].shape)
        is_exact = node.op == "conv" and node.index not in self._reduced
        return has_narrow_vectors and is_exact and gains(node.args, batch)

    def optimizer(self, name: str) -> Any:
        """The class that does what Keras's optimizer of this name does."""
        if self._on_tensorflow_cpu and name in ("SGD", "Adam"):
            from archspec.training.backends import tensorflow_kernels

            self.chosen.add("fused optimizer")
            return getattr(tensorflow_kernels, f"Fused{name}")
        return getattr(keras.optimizers, name)


def start_epoch(seed: int, epoch: int) -> None:
    """PyTorch's dropout draws from a global generator, which no checkpoint holds.

    TensorFlow is left alone, as a new seed makes it compile the step again.
    """
    if keras.backend.backend() == "torch":
        keras.utils.set_random_seed((seed + 1_000_003 * (epoch + 1)) % 2**32)


def _exact_nodes(graph: Graph) -> set[int]:
    """The input's normalisation, every softmax and `lrn`, and each output's last layers."""
    exact = {0}
    for node in graph.nodes[1:]:
        normalises_input = node.op in ("rescale", "normalize", "batch_norm") and node.inputs[0] == 0
        continues = node.op in ("rescale", "normalize") and node.inputs[0] in exact
        if (
            normalises_input
            or continues
            or node.op == "lrn"
            or node.activation in ("softmax", "log_softmax")
        ):
            exact.add(node.index)
    for output in graph.outputs:
        node = graph.nodes[output.node]
        while not node.cost.params and len(node.inputs) == 1:
            exact.add(node.index)
            node = graph.nodes[node.inputs[0]]
        if node.op == "dense":
            exact.add(node.index)
    return exact
