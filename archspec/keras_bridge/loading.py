"""Opens a saved model, without running any of its code."""

from __future__ import annotations

import inspect
import json
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import keras

from archspec.diagnostics import ArchspecError, suggest
from archspec.keras_bridge import keras2
from archspec.keras_bridge.builder import allow_depth
from archspec.keras_bridge.layer_readers import HELPER_LAYERS, is_readable, refusal
from archspec.keras_bridge.model_file import (
    CONTAINERS,
    UNREADABLE,
    layers_in,
    read_description,
    require_room_for,
)

APPLICATIONS = "keras.applications."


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


def load_model(path: Path) -> keras.Model:
    """One that archspec saved."""
    if not path.is_file():
        raise ArchspecError(
            f"there is no model at {path}", "a run has one once its first epoch has ended"
        )
    try:
        if path.suffix == ".keras":
            require_room_for(path)
            with ZipFile(path) as archive:
                allow_depth(len(list(layers_in(json.loads(archive.read("config.json"))))))
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except UNREADABLE as error:
        raise ArchspecError(f"cannot load {path}: {str(error).partition('. ')[0][:200]}") from None


def open_model(path: Path) -> keras.Model:
    """Somebody else's. Every layer is known before Keras makes any, so it can name no code."""
    config, version = read_description(path)
    layers = list(layers_in(config))
    allow_depth(len(layers))
    for layer in layers:
        kind, name = layer.get("class_name"), layer.get("name") or layer["config"].get("name")
        is_keras = str(layer.get("module") or "keras").split(".")[0] in ("keras", "tf_keras")
        if not is_keras or not (kind in CONTAINERS or is_readable(kind)):
            raise refusal(name, kind)
    try:
        if version.startswith("3"):
            return keras.saving.load_model(path, HELPER_LAYERS, compile=False, safe_mode=True)
        model = keras2.build(config)
        model.load_weights(path)
        return model
    except (*UNREADABLE, IndexError, AttributeError) as error:
        cause = str(error).rpartition("Exception encountered: ")[2].strip().partition("\n")[0]
        raise ArchspecError(f"Keras cannot load {path}: {cause[:300]}") from None
