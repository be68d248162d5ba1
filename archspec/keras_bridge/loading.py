"""Opens a model that somebody else saved, without running any of its code."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import Any

import keras

from archspec.diagnostics import ArchspecError, suggest
from archspec.keras_bridge import keras2
from archspec.keras_bridge.layer_readers import HELPER_LAYERS, is_readable, refusal
from archspec.keras_bridge.model_file import CONTAINERS, layers_in, read_description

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


def open_model(path: Path) -> keras.Model:
    """Every layer is known before Keras makes any, so a file cannot name code to import."""
    config, version = read_description(path)
    for layer in layers_in(config):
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
    except (ValueError, TypeError, KeyError, OSError, IndexError, AttributeError) as error:
        cause = str(error).rpartition("Exception encountered: ")[2].strip().partition("\n")[0]
        raise ArchspecError(f"Keras cannot load {path}: {cause[:300]}") from None
