"""Reads the layers of a `.keras` file, and refuses those that archspec would not have written."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import h5py

from archspec.data.samples import Array
from archspec.graph.ops import Shape
from archspec.keras_bridge.model_file import read_description

_WEIGHTS = "model.weights.h5"
# Options that change what a layer computes, and that no spec can set.
_FIXED = {
    "data_format": "channels_last",
    "bias_axes": None,
    "invert": False,
    "lora_rank": None,
    "mode": "constant",
    "quantization_config": None,
    "rms_scaling": False,
}


class Untranslatable(Exception):
    """The model has something that only Keras can run."""


class Layer(NamedTuple):
    kind: str
    name: str
    config: dict[str, Any]
    sources: list[str]
    shape: Shape  # of a sample of its first input
    constants: list[Any]  # its other arguments, if it is a function
    stored: Any  # its weights' group in the file

    def weights(self) -> list[Array]:
        return [self.stored[str(number)][()] for number in range(len(self.stored))]


class SavedModel(NamedTuple):
    name: str
    input: str
    input_shape: Shape
    layers: list[Layer]
    outputs: list[str]


@contextmanager
def open_saved(path: Path) -> Iterator[SavedModel]:
    description, _ = read_description(path)
    if description.get("class_name") != "Functional":
        raise Untranslatable("it is not a functional model")
    config = description["config"]
    first, *others = config["layers"]
    with zipfile.ZipFile(path) as archive:
        content = io.BytesIO(archive.read(_WEIGHTS))  # seeking inside an archive reads it anew
    with content, h5py.File(content, "r") as file:
        groups = (layer["vars"] for layer in file["layers"].values())
        stored = {group.attrs["name"]: group for group in groups}
        outputs = config["output_layers"]
        yield SavedModel(
            config["name"],
            first["name"],
            tuple(first["config"]["batch_shape"][1:]),
            [_layer(layer, stored) for layer in others],
            [name for name, *_ in ([outputs] if isinstance(outputs[0], str) else outputs)],
        )


def _layer(layer: dict[str, Any], stored: dict[str, Any]) -> Layer:
    config, calls = layer["config"], layer["inbound_nodes"]
    policy = config.get("dtype", "float32")
    is_plain = (
        str(layer["module"]).startswith("keras.")
        and len(calls) == 1
        and not any(_is_given(value) for value in calls[0]["kwargs"].values())
        and (policy["config"].get("name") if isinstance(policy, dict) else policy) == "float32"
        and all(config.get(option, value) == value for option, value in _FIXED.items())
    )
    if not is_plain:
        raise Untranslatable(f"its layer '{layer['name']}' is not one that a spec makes")
    inputs, *constants = calls[0]["args"]
    tensors = [tensor["config"] for tensor in (inputs if isinstance(inputs, list) else [inputs])]
    return Layer(
        layer["class_name"],
        layer["name"],
        config,
        [tensor["keras_history"][0] for tensor in tensors],
        tuple(tensors[0]["shape"][1:]),
        constants,
        stored.get(layer["name"]),
    )


def _is_given(argument: Any) -> bool:
    """Keras records `training=False`, and a mask of None for each input."""
    return any(argument) if isinstance(argument, list) else bool(argument)
