"""Opens a model that somebody else saved, without running any of its code."""

from __future__ import annotations

import inspect
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import keras

from archspec.diagnostics import ArchspecError, suggest
from archspec.keras_bridge import keras2
from archspec.keras_bridge.layer_readers import HELPER_LAYERS, is_readable, refusal
from archspec.runtime.hardware import require_memory

APPLICATIONS = "keras.applications."
MAX_CONFIG_BYTES = 2**26
_CONTAINERS = ("Functional", "Sequential", "Model", "InputLayer")


def application(name: str, **options: Any) -> keras.Model:
    makers = {n: f for n, f in vars(keras.applications).items() if inspect.isfunction(f)}
    if name not in makers:
        raise ArchspecError(f"keras.applications has no '{name}'", suggest(name, makers))
    size = {"input_shape": (224, 224, 3)} if name.startswith("MobileNetV3") else {}
    try:
        return makers[name](**size | options)
    except ValueError as error:
        raise ArchspecError(f"Keras cannot make this {name}: {error}") from None
    except Exception as error:  # Keras raises a bare Exception when a download fails
        if "URL fetch failure" not in str(error):
            raise
        raise ArchspecError(
            f"cannot download the weights of {name}: {error}",
            "connect to the internet, or put that file into ~/.keras/models",
        ) from None


def open_model(path: Path) -> keras.Model:
    """Every layer is known before Keras makes any, so a file cannot name code to import."""
    config, version = _description(path)
    for layer in _layers(config):
        kind, name = layer.get("class_name"), layer.get("name") or layer["config"].get("name")
        is_keras = str(layer.get("module") or "keras").split(".")[0] in ("keras", "tf_keras")
        if not is_keras or not (kind in _CONTAINERS or is_readable(kind)):
            raise refusal(name, kind)
    try:
        if version.startswith("3"):
            return keras.saving.load_model(path, HELPER_LAYERS, compile=False, safe_mode=True)
        model = keras2.build(config)
        model.load_weights(path)
        return model
    except (ValueError, TypeError, KeyError, OSError, IndexError, AttributeError) as error:
        cause = str(error).rpartition("Exception encountered: ")[2].strip().partition("\n")[0]
        raise ArchspecError(f"Keras cannot load {path}: {cause[:300]}") from None


def _description(path: Path) -> tuple[dict[str, Any], str]:
    """The model's config, and the version of Keras that saved it."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _check_size(path, sum(member.file_size for member in archive.infolist()))
                text, metadata = (
                    archive.open(name).read(MAX_CONFIG_BYTES)
                    for name in ("config.json", "metadata.json")
                )
                version = json.loads(metadata)["keras_version"]
        else:
            with h5py.File(path, "r") as file:
                text, version = file.attrs["model_config"], file.attrs["keras_version"]
        return dict(json.loads(text)), str(version)
    except (KeyError, ValueError, TypeError, zipfile.BadZipFile, RecursionError, OSError) as error:
        if not path.is_file():
            raise ArchspecError(f"there is no file '{path}'") from None
        hint = "a file of weights alone has no architecture: save the model with model.save"
        raise ArchspecError(
            f"{path} is not a whole Keras model", hint if isinstance(error, KeyError) else None
        ) from None


def _check_size(path: Path, size: int) -> None:
    require_memory(3 * size, f"importing {path}", "it is held three times over")


def _layers(config: Any) -> Iterator[dict[str, Any]]:
    pending = [config]
    while pending:
        layer = pending.pop()
        if not isinstance(layer, dict) or not isinstance(layer.get("config"), dict):
            raise ArchspecError("the model's description is damaged")
        yield layer
        inner = layer["config"].get("layers") if layer.get("class_name") in _CONTAINERS else None
        pending += reversed(inner or [])
