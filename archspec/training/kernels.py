"""Chooses the fastest way to run each layer in training, for the backend and device at hand."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import keras

from archspec.graph.ir import Graph, Node
from archspec.hardware import cpu_has, cpu_has_bfloat16
from archspec.runtime import Device
from archspec.runtime.onednn import has_kernel_for_small_maps, overhangs
from archspec.training.widths import RECTIFIERS, VECTOR_CHANNELS, keeps_channels, spare_widths

if TYPE_CHECKING:
    from archspec.training.backends.tensorflow_cpu.convolutions import Way

_PRODUCTS = ("conv", "conv_transpose", "dense")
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
_LARGEST_FAST_DEPTHWISE = 3  # a larger kernel's gradient takes twice as long in bfloat16
_MOST_SPLIT_GROUPS = 64


class Kernels:
    """Makes each node's layer, and remembers in `chosen` where that is not the stock one."""

    def __init__(self, graph: Graph, device: Device, precision: str, batch_size: int) -> None:
        self.precision, self._graph, self._batch_size = precision, graph, batch_size
        self.chosen: set[str] = set()
        self._on_tensorflow_cpu = device.backend == "tensorflow" and not device.is_gpu
        exact = _exact_nodes(graph)
        candidates = [n for n in graph.nodes if precision != "float32" and n.index not in exact]
        self._widths: dict[int, int] = {}
        if self._on_tensorflow_cpu and precision != "float16":
            self._widths = spare_widths(graph, {n.index for n in candidates if _is_wide_product(n)})
        self._reduced: set[int] = set()
        for node in candidates:
            if not self._on_tensorflow_cpu or self._gains_on_cpu(node):
                self._reduced.add(node.index)

    def _gains_on_cpu(self, node: Node) -> bool:
        """Products gain, and what only moves memory. Other elementwise ops take twice as long."""
        if node.op in _PRODUCTS:
            return _is_wide_product(node)
        if not any(source in self._reduced for source in node.inputs):
            return False
        fits = self._widths.get(node.inputs[0], node.shape[-1]) % VECTOR_CHANNELS["bfloat16"] == 0
        if node.op == "batch_norm":
            return fits
        if node.op == "depthwise_conv":
            is_small = max(node.args["kernel_size"]) <= _LARGEST_FAST_DEPTHWISE
            return fits and is_small and keeps_channels(node) and _is_undilated_2d(node)
        return (node.op in _INDIFFERENT or node.activation in RECTIFIERS) and not node.cost.params

    def make(self, node: Node, layer_class: type, options: dict[str, Any]) -> Any:
        if node.index in self._reduced:
            options = options | {"dtype": f"mixed_{self.precision}"}
        if not self._on_tensorflow_cpu:
            return layer_class(**options)
        from archspec.training.backends.tensorflow_cpu import batch_norm, channels, convolutions

        if node.op == "batch_norm" and node.args["axis"] == -1:
            self.chosen.add("fused batch norm")
            layer_class = batch_norm.FastBatchNorm
        elif node.op in ("conv", "depthwise_conv"):
            layer_class = convolutions.with_ways(layer_class)
            width = self._widths.get(node.index, node.shape[-1])
            options = options | {"ways": list(self._ways(node)), "width": width}
        if node.index in self._widths:
            self.chosen.add("spare channels")
        elif node.inputs[0] in self._widths and keeps_channels(node):
            layer_class = channels.without_spare_channels(layer_class, node.shape[-1])
        return layer_class(**options)

    def _ways(self, node: Node) -> Iterator[Way]:
        """Each decides again on the batch that it gets, which may hold shrunk pictures."""
        from archspec.training.backends.tensorflow_cpu import (
            convolutions,
            gradients,
            small_maps,
            winograd,
        )

        if node.op == "conv" and node.args["groups"] > 1:
            if node.args["groups"] <= _MOST_SPLIT_GROUPS:
                self.chosen.add("a convolution per group")
                yield convolutions.by_group
            return
        if node.op == "conv" and {*node.args["kernel_size"], *node.args["strides"]} == {1}:
            self.chosen.add("1x1 convolutions as products")
            yield convolutions.as_product
        batch = (self._batch_size, *self._graph.nodes[node.inputs[0]].shape)
        has_slow_gradient = self._is_bfloat16(node) and _is_undilated_2d(node)
        # AMX has a kernel of its own for filter gradients.
        if has_slow_gradient and node.op == "conv" and not cpu_has("amx_bf16"):
            if gradients.gains(node.args, batch, (self._batch_size, *node.shape)):
                self.chosen.add("filter gradients as convolutions")
            yield gradients.with_filter_gradient_by_convolution
        if has_kernel_for_small_maps(node):
            if overhangs(self._graph, node):
                self.chosen.add("convolutions for small maps")
            yield small_maps.convolve
        if has_slow_gradient and node.op == "depthwise_conv" and max(node.args["strides"]) > 1:
            yield gradients.with_exact_input_gradient
        # Winograd's costs are known for x86 without bfloat16. With it, few layers are in float32.
        has_known_costs = cpu_has("avx2") and not cpu_has_bfloat16()
        is_exact = node.op == "conv" and node.index not in self._reduced
        if has_known_costs and is_exact and winograd.gains(node.args, batch):
            self.chosen.add("Winograd convolutions")
            yield winograd.convolve

    def _is_bfloat16(self, node: Node) -> bool:
        return self.precision == "bfloat16" and node.index in self._reduced

    def optimizer(self, name: str) -> Any:
        """The class that does what Keras's optimizer of this name does."""
        if self._on_tensorflow_cpu and name in ("SGD", "Adam"):
            from archspec.training.backends.tensorflow_cpu import optimizers

            self.chosen.add("fused optimizer")
            return getattr(optimizers, f"Fused{name}")
        return getattr(keras.optimizers, name)


def start_epoch(seed: int, epoch: int) -> None:
    """PyTorch's dropout draws from a global generator, which no checkpoint holds.

    TensorFlow is left alone, as a new seed makes it compile the step again.
    """
    if keras.backend.backend() == "torch":
        keras.utils.set_random_seed((seed + 1_000_003 * (epoch + 1)) % 2**32)


def _is_wide_product(node: Node) -> bool:
    is_wide = node.op in _PRODUCTS and node.shape[-1] >= _NARROWEST_REDUCED
    return is_wide and node.activation in (None, *RECTIFIERS)


def _is_undilated_2d(node: Node) -> bool:
    return bool(node.args["dilation_rate"] == (1, 1))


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
