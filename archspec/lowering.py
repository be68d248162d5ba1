"""Which Keras calls a node stands for, as data. Nothing here imports Keras."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from archspec.graph.ir import Graph, Node
from archspec.graph.ops.elementwise import PLAIN_ACTIVATIONS

# In a trained model, the layer that prepares its input.
NORMALIZATION_LAYER = "input_normalization"


@dataclass(frozen=True, eq=False)
class Call:
    """A call of `keras.<target>`.

    A layer is made from `options` and applied to `inputs`; a function is given both. An input is
    another call, a position among the node's inputs, or a `Constant`.
    """

    target: str
    options: dict[str, Any] = field(default_factory=dict)
    inputs: tuple[Call | int | Constant, ...] = (0,)


@dataclass(frozen=True)
class Constant:
    value: Any


# Given the node and the spatial rank of its input.
Lowering = Callable[[Node, int], Call]


def _options(node: Node) -> dict[str, Any]:
    """The node's arguments, which carry Keras's names."""
    return {name: _option(value) for name, value in node.args.items() if value is not None}


def _option(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    options = dict(value)
    if name := options.pop("name", None):
        return Call(f"initializers.{name.title().replace('_', '')}", options, ())
    return Call("regularizers.L1L2", options, ())


class Layer:
    """A layer that takes the node's arguments as they are, so the importer can read it backwards.

    `{}` in its name is the rank.
    """

    def __init__(self, name: str, **fixed: Any) -> None:
        self.name, self.fixed = name, fixed

    def __call__(self, node: Node, rank: int) -> Call:
        inputs = tuple(range(len(node.inputs)))
        return Call(f"layers.{self.name.format(rank)}", _options(node) | self.fixed, inputs)


class _Spatial(Layer):
    def __call__(self, node: Node, rank: int) -> Call:
        call = super().__call__(node, rank)
        if rank == 1 and node.op in ("pad", "crop", "upsample"):  # these take one bare value
            name, values = next(iter(call.options.items()))
            return Call(call.target, {name: values[0]})
        if rank == 3:
            call.options.pop("interpolation", None)
        if (rank, node.op) != (1, "spatial_dropout"):
            # Said outright, because keras.json can change the default.
            call.options["data_format"] = "channels_last"
        return call


def _layer_scale(node: Node, rank: int) -> Call:
    axes = "abcdef"[: len(node.shape)] + "z"  # with "...", Keras reports a wrong shape
    options = {
        "equation": f"{axes},z->{axes}",
        "output_shape": node.shape,
        "kernel_initializer": Call(
            "initializers.Constant", {"value": float(node.args["init"])}, ()
        ),
    }
    return Call("layers.EinsumDense", options)


def _drop_path(node: Node, rank: int) -> Call:
    return Call("layers.Dropout", _options(node) | {"noise_shape": (None, *(1,) * len(node.shape))})


def _per_channel(value: Any, node: Node) -> list[float]:
    values = value if isinstance(value, tuple) else (value,)
    return [float(item) for item in values] * (node.shape[-1] // len(values))


def _normalize(node: Node, rank: int) -> Call:
    variance = [std**2 for std in _per_channel(node.args["std"], node)]
    return Call(
        "layers.Normalization",
        {"mean": _per_channel(node.args["mean"], node), "variance": variance},
    )


def _rescale(node: Node, rank: int) -> Call:
    options = {
        name: _per_channel(value, node) if isinstance(value, tuple) else float(value)
        for name, value in node.args.items()
    }
    return Call("layers.Rescaling", options)


def _lrn(node: Node, rank: int) -> Call:
    radius, channels = node.args["radius"], node.shape[-1]
    x = Call("layers.Identity")  # under mixed precision, it is this layer that casts to float32
    margins = [[0, 0]] * len(node.shape) + [[radius, radius]]
    squares = Call("ops.pad", {"pad_width": margins}, (Call("ops.square", inputs=(x,)),))
    slices = [
        Call("ops.get_item", inputs=(squares, Constant((..., slice(start, start + channels)))))
        for start in range(2 * radius + 1)
    ]
    total = Call("layers.Add", inputs=tuple(slices)) if radius else slices[0]
    base = Call(
        "layers.Rescaling",
        {"scale": float(node.args["alpha"]), "offset": float(node.args["bias"])},
        (total,),
    )
    factor = Call("ops.power", inputs=(base, Constant(-float(node.args["beta"]))))
    return Call("layers.Multiply", inputs=(x, factor))


LOWERINGS: dict[str, Lowering] = {
    "conv": _Spatial("Conv{}D"),
    "separable_conv": _Spatial("SeparableConv{}D"),
    "depthwise_conv": _Spatial("DepthwiseConv{}D"),
    "conv_transpose": _Spatial("Conv{}DTranspose"),
    "dense": Layer("Dense"),
    "layer_scale": _layer_scale,
    "prelu": Layer("PReLU"),
    "batch_norm": Layer("BatchNormalization"),
    "layer_norm": Layer("LayerNormalization"),
    "group_norm": Layer("GroupNormalization"),
    "lrn": _lrn,
    "normalize": _normalize,
    "rescale": _rescale,
    "activation": Layer("Activation"),
    "relu": Layer("ReLU"),
    "leaky_relu": Layer("LeakyReLU"),
    "softmax": Layer("Softmax"),
    **{name: Layer("Activation", activation=name) for name in PLAIN_ACTIVATIONS},
    "max_pool": _Spatial("MaxPooling{}D"),
    "avg_pool": _Spatial("AveragePooling{}D"),
    "global_avg_pool": _Spatial("GlobalAveragePooling{}D"),
    "global_max_pool": _Spatial("GlobalMaxPooling{}D"),
    "dropout": Layer("Dropout"),
    "spatial_dropout": _Spatial("SpatialDropout{}D"),
    "drop_path": _drop_path,
    "identity": Layer("Identity"),
    "flatten": _Spatial("Flatten"),
    "reshape": lambda node, rank: Call("layers.Reshape", {"target_shape": node.shape}),
    "permute": Layer("Permute"),
    "pad": _Spatial("ZeroPadding{}D"),
    "crop": _Spatial("Cropping{}D"),
    "upsample": _Spatial("UpSampling{}D"),
    "concat": Layer("Concatenate"),
    "add": Layer("Add"),
    "multiply": Layer("Multiply"),
    "average": Layer("Average"),
    "maximum": Layer("Maximum"),
}


def lower(node: Node, graph: Graph) -> Call:
    return LOWERINGS[node.op](node, len(graph.nodes[node.inputs[0]].shape) - 1)


def frames_needed(layers: int) -> int:
    """Keras recurses once per layer of the longest path whenever it builds, saves or loads."""
    return 1000 + 12 * layers


def layer_name(text: str) -> str:
    """`text` in the letters that every backend takes in a name. `__` stands for `/`."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    name = re.sub(
        r"[^A-Za-z0-9_]",
        lambda c: f"u{ord(c[0]):x}" if c[0].isalnum() else "_",
        letters.replace("/", "__"),
    )
    return name if name[:1].isalnum() else f"n{name}"


def layer_names(graph: Graph) -> list[str]:
    """For each node, a unique name that shows its place in the spec."""
    names: dict[str, None] = {}
    for node in graph.nodes:
        name = layer_name(node.path)
        while name in names:
            name = f"{name}_{node.index}"
        names[name] = None
    return list(names)
