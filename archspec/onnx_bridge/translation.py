"""Writes a saved Keras model as an ONNX model with the same function."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onnx import ModelProto, TensorProto, helper, numpy_helper

from archspec.data.samples import Array
from archspec.onnx_bridge.layers import write_layer
from archspec.onnx_bridge.saved import open_saved
from archspec.onnx_bridge.session import open_session
from archspec.onnx_bridge.tensors import Tensor, Writer

_OPSET, _FILE_FORMAT = 17, 8
_LARGE_BYTES = 2**16


def output_names(count: int) -> list[str]:
    return ["output", *(f"aux_{number}" for number in range(1, count))]


def onnx_file(path: Path, metadata: Mapping[str, str]) -> bytes:
    model, constants = _translated(path)
    helper.set_model_props(model, dict(metadata))
    model.graph.initializer.extend(map(numpy_helper.from_array, constants.values(), constants))
    return bytes(model.SerializeToString())


def onnx_session(path: Path) -> Any:
    """Large weights are handed over as arrays, as protobuf would copy them several times."""
    model, constants = _translated(path)
    large = {name: value for name, value in constants.items() if value.nbytes >= _LARGE_BYTES}
    for name, value in constants.items():
        model.graph.initializer.append(
            TensorProto(
                name=name,
                dims=value.shape,
                data_type=helper.np_dtype_to_tensor_dtype(value.dtype),
                data_location=TensorProto.EXTERNAL,
                external_data=[{"key": "location", "value": "memory"}],
            )
            if name in large
            else numpy_helper.from_array(value, name)
        )
    return open_session(model.SerializeToString(), large)


def _translated(path: Path) -> tuple[Any, dict[str, Array]]:
    """The model without its constants, and those. Raises `Untranslatable`."""
    model = ModelProto(
        ir_version=_FILE_FORMAT,
        opset_import=[helper.make_opsetid("", _OPSET)],
        producer_name="archspec",
    )
    writer = Writer(graph := model.graph)
    with open_saved(path) as saved:
        graph.name, shape = saved.name, ["batch", *saved.input_shape]
        graph.input.append(helper.make_tensor_value_info("input", TensorProto.FLOAT, shape))
        tensors = {saved.input: Tensor(writer, "input", len(shape))}
        for layer in saved.layers:
            writer.scope = layer.name
            tensors[layer.name] = write_layer(layer, [tensors[name] for name in layer.sources])
    for name, source in zip(output_names(len(saved.outputs)), saved.outputs, strict=True):
        result = tensors[source].channels_last()
        graph.node.append(helper.make_node("Identity", [result.name], [name]))
        shape = ["batch", *[None] * (result.rank - 1)]
        graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
    return model, writer.constants
