"""Which Keras calls a node stands for, as data. Nothing here imports Keras."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from archspec.graph.ir import Graph, Node
from archspec.graph.ops.elementwise import PLAIN_ACTIVATIONS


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
    return {
        name: Call("regularizers.L1L2", value, ()) if isinstance(value, dict) else value
        for name, value in node.args.items()
        if value is not None
    }


def _layer(name: str, **fixed: Any) -> Lowering:
    """A layer that takes the node's arguments as they are. `{}` in its name is the rank."""

    def lowering(node: Node, rank: int) -> Call:
        return Call(f"layers.{name.format(rank)}", _options(node) | fixed)

    return lowering


def _spatial(name: str) -> Lowering:
    # Said outright, because keras.json can change the default.
    return _layer(name, data_format="channels_last")


def _resizing(name: str, argument: str) -> Lowering:
    def lowering(node: Node, rank: int) -> Call:
        if rank == 1:  # the 1D layers take a bare value, and nothing else
            return Call(f"layers.{name.format(1)}", {argument: node.args[argument][0]})
        call = _spatial(name)(node, rank)
        if rank == 3:
            call.options.pop("interpolation", None)
        return call

    return lowering


def _spatial_dropout(node: Node, rank: int) -> Call:
    return (_layer if rank == 1 else _spatial)("SpatialDropout{}D")(node, rank)


def _merge(name: str) -> Lowering:
    return lambda node, rank: Call(f"layers.{name}", inputs=tuple(range(len(node.inputs))))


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
    "conv": _spatial("Conv{}D"),
    "separable_conv": _spatial("SeparableConv{}D"),
    "depthwise_conv": _spatial("DepthwiseConv{}D"),
    "conv_transpose": _spatial("Conv{}DTranspose"),
    "dense": _layer("Dense"),
    "layer_scale": _layer_scale,
    "prelu": _layer("PReLU"),
    "batch_norm": _layer("BatchNormalization"),
    "layer_norm": _layer("LayerNormalization"),
    "group_norm": _layer("GroupNormalization"),
    "lrn": _lrn,
    "normalize": _normalize,
    "rescale": _rescale,
    "activation": _layer("Activation"),
    "relu": _layer("ReLU"),
    "leaky_relu": _layer("LeakyReLU"),
    "softmax": _layer("Softmax"),
    **{name: _layer("Activation", activation=name) for name in PLAIN_ACTIVATIONS},
    "max_pool": _spatial("MaxPooling{}D"),
    "avg_pool": _spatial("AveragePooling{}D"),
    "global_avg_pool": _spatial("GlobalAveragePooling{}D"),
    "global_max_pool": _spatial("GlobalMaxPooling{}D"),
    "dropout": _layer("Dropout"),
    "spatial_dropout": _spatial_dropout,
    "drop_path": _drop_path,
    "identity": _layer("Identity"),
    "flatten": _spatial("Flatten"),
    "reshape": lambda node, rank: Call("layers.Reshape", {"target_shape": node.shape}),
    "permute": _layer("Permute"),
    "pad": _resizing("ZeroPadding{}D", "padding"),
    "crop": _resizing("Cropping{}D", "cropping"),
    "upsample": _resizing("UpSampling{}D", "size"),
    "concat": _merge("Concatenate"),
    "add": _merge("Add"),
    "multiply": _merge("Multiply"),
    "average": _merge("Average"),
    "maximum": _merge("Maximum"),
}


def lower(node: Node, graph: Graph) -> Call:
    return LOWERINGS[node.op](node, len(graph.nodes[node.inputs[0]].shape) - 1)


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
