"""Writes and runs each export format."""

from __future__ import annotations

import io
import logging
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from archspec.data.samples import Array
from archspec.keras_bridge.builder import save_model
from archspec.onnx_bridge.session import open_session
from archspec.onnx_bridge.translation import onnx_file, output_names
from archspec.runtime.noise import without_noise
from archspec.training.portable import portable

DESCRIPTION_FILE = "archspec.json"


class Converter(NamedTuple):
    write: Callable[[keras.Model, str, Path], None]  # given the description as JSON
    run: Callable[[Path, Array], list[Array]]


@contextmanager
def only_errors() -> Iterator[None]:
    """The converters narrate their work through every channel there is."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with (
            without_noise(),
            redirect_stdout(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        logging.disable(level)


def _signature(model: keras.Model) -> list[Any]:
    return [tf.TensorSpec(model.input_shape, tf.float32, "input")]


def _serving(model: keras.Model) -> Callable[[Any], dict[str, Any]]:
    def serve(input: Any) -> dict[str, Any]:
        outputs = tf.nest.flatten(model(input, training=False))
        return dict(zip(output_names(len(outputs)), outputs, strict=True))

    return serve


def _in_order(outputs: dict[str, Any]) -> list[Array]:
    return [keras.ops.convert_to_numpy(outputs[name]) for name in output_names(len(outputs))]


def _write_saved_model(model: keras.Model, description: str, path: Path) -> None:
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", _serving(model), _signature(model))
    archive.write_out(str(path), verbose=False)
    (path / "assets.extra").mkdir()
    (path / "assets.extra" / DESCRIPTION_FILE).write_text(description)


def _run_saved_model(path: Path, inputs: Array) -> list[Array]:
    loaded = tf.saved_model.load(str(path))
    return _in_order(loaded.signatures["serving_default"](input=inputs))


def _write_onnx(model: keras.Model, description: str, path: Path) -> None:
    save_model(model, saved := path.with_name("model.keras"))
    path.write_bytes(onnx_file(saved, {"archspec": description}))


def _run_onnx(path: Path, inputs: Array) -> list[Array]:
    session = open_session(path.read_bytes())
    return list(session.run(output_names(len(session.get_outputs())), {"input": inputs}))


def _write_litert(model: keras.Model, description: str, path: Path) -> None:
    saved_model = path.with_name("saved_model")
    _write_saved_model(portable(model), description, saved_model)
    converter = tf.lite.TFLiteConverter.from_saved_model(str(saved_model), ["serving_default"])
    path.write_bytes(converter.convert())
    # LiteRT's way to attach files is a zip archive at the model's end.
    with zipfile.ZipFile(path, "a") as attached:
        attached.writestr(DESCRIPTION_FILE, description)


def _run_litert(path: Path, inputs: Array) -> list[Array]:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=path.read_bytes())
    return _in_order(interpreter.get_signature_runner()(input=inputs))


CONVERTERS = {
    "onnx": Converter(_write_onnx, _run_onnx),
    "litert": Converter(_write_litert, _run_litert),
    "savedmodel": Converter(_write_saved_model, _run_saved_model),
}
