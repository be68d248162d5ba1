"""What a saved model's file says of itself. It is held to its limits before Keras is started."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py

from archspec.diagnostics import ArchspecError
from archspec.hardware import require_memory
from archspec.language.expansion import MAX_LAYERS

CONTAINERS = ("Functional", "Sequential", "Model", "InputLayer")
MAX_CONFIG_BYTES = 2**26
UNREADABLE = (KeyError, ValueError, TypeError, RuntimeError, OSError, zipfile.BadZipFile)


def read_description(path: Path) -> tuple[dict[str, Any], str]:
    """The model's config, and the version of Keras that saved it."""
    if not path.is_file():
        raise ArchspecError(f"there is no file '{path}'")
    try:
        text, version = _from_archive(path) if zipfile.is_zipfile(path) else _from_h5(path)
        config = dict(json.loads(text))
    except UNREADABLE as error:
        hint = "a file of weights alone has no architecture: save the model with model.save"
        raise ArchspecError(
            f"{path} is not a whole Keras model", hint if isinstance(error, KeyError) else None
        ) from None
    if sum(layer.get("class_name") not in CONTAINERS for layer in layers_in(config)) > MAX_LAYERS:
        raise ArchspecError(f"the model has over {MAX_LAYERS:,} layers")
    return config, str(version)


def _from_archive(path: Path) -> tuple[Any, Any]:
    require_room_for(path)
    with zipfile.ZipFile(path) as archive:
        texts = [archive.getinfo(name) for name in ("config.json", "metadata.json")]
        _check_config(path, sum(member.file_size for member in texts))
        config, metadata = map(archive.read, texts)
        return config, json.loads(metadata)["keras_version"]


def _from_h5(path: Path) -> tuple[Any, Any]:
    with h5py.File(path, "r") as file:
        sizes: list[int] = []
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
        _check_weights(path, sum(sizes))
        _check_config(path, len(config := file.attrs["model_config"]))
        return config, file.attrs["keras_version"]


def require_room_for(path: Path) -> None:
    """For a `.keras` file, once it is unpacked."""
    with zipfile.ZipFile(path) as archive:
        _check_weights(path, sum(member.file_size for member in archive.infolist()))


def _check_weights(path: Path, size: int) -> None:
    require_memory(3 * size, f"loading {path}", "it is held three times over")


def _check_config(path: Path, size: int) -> None:
    if size > MAX_CONFIG_BYTES:
        raise ArchspecError(f"{path} describes its layers in over {MAX_CONFIG_BYTES >> 20} MiB")


def layers_in(config: Any) -> Iterator[dict[str, Any]]:
    pending = [config]
    while pending:
        layer = pending.pop()
        if not isinstance(layer, dict) or not isinstance(layer.get("config"), dict):
            raise ArchspecError("the model's description is damaged")
        yield layer
        inner = layer["config"].get("layers") if layer.get("class_name") in CONTAINERS else None
        pending += reversed(inner) if isinstance(inner, list) else [inner] * bool(inner)
